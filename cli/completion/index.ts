import type { Command } from '../command.ts';

export async function complete(_commands: Command[], _words: string[]): Promise<number> {
  return 0;
}
