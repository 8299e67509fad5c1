import { UsageError } from '../../protocol/errors.ts';

export async function runRemotely(_hosts: string[], _args: string[]): Promise<number> {
  throw new UsageError('--host is not available yet.');
}
