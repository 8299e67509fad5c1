import { inBatches, inspect, type Name, pathOf } from '../../../system/names.ts';
import type { Git } from './git.ts';

/** Makes the entries of `git add -N` for names that the index lacks. git can do so only for files that exist. */
export async function intendToAdd(git: Git, directory: string, names: Name[]): Promise<void> {
  const found = await inBatches(names, (name) => inspect(pathOf(directory, name)));
  const input = names.flatMap((name, at) => (found[at]?.isDirectory() === false ? `${name}\0` : [])).join('');
  const add = ['add', '--intent-to-add', '--force', '--pathspec-from-file=-', '--pathspec-file-nul'];
  if (input) await git(['--literal-pathspecs', ...add], { input });
}
