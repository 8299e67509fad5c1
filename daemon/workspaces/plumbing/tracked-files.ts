import type { Name } from '../../../system/names.ts';
import { splitRecords } from './git.ts';
import { openRepository } from './repository-git.ts';

/** The files that the repository at `root` and its submodules track. `root` is the person's `home`, or a copy of it. */
export async function trackedFiles(home: string, root = home): Promise<Name[]> {
  const repository = await openRepository({ home, root });
  return repository ? splitRecords((await repository.git(['ls-files', '-z', '--recurse-submodules'])).output) : [];
}
