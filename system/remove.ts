import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const run = (program: string, ...args: string[]) => promisify(execFile)(program, args, { cwd: '/' });

/** Deletes a directory that agt made, also if it holds read-only ones, as Go's module cache does. */
export async function removeDirectory(path: string): Promise<void> {
  const remove = () => run('rm', '-rf', path);
  await remove().catch(() => run('chmod', '-R', 'u+rwX', path).then(remove, remove));
}
