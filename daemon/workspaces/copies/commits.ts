import { chmod } from 'node:fs/promises';
import type { Copy } from '../../../storage/workspaces.ts';
import { flush } from '../../../system/durable.ts';
import { isWithin } from '../../../system/paths.ts';
import { gitWith } from '../plumbing/git.ts';
import { repositoryAt } from '../plumbing/repository.ts';

/** The commits in a copy that the person's repository does not have, on any of the copy's branches. */
export interface Commits {
  count: number;
  writeBundle(path: string): Promise<void>;
}

/** Undefined if there are none. Nothing here runs a program that a repository's config names. */
export async function commitsIn({ home, root, head }: Copy): Promise<Commits | undefined> {
  const [original, copied] = await Promise.all([repositoryAt(home), repositoryAt(root)]);
  // An agent can write a `.git` file that names any repository.
  if (!copied || !isWithin(root, copied.common)) return undefined;
  const gitIn = (GIT_DIR: string) => gitWith({ GIT_DIR, GIT_ALLOW_PROTOCOL: '' });
  const known = original && (await gitIn(original.own)(['for-each-ref', '--format=^%(objectname)'], { mayFail: true }));
  const input = `${known?.output ?? ''}${head ? `^${head}\n` : ''}`;
  const revisions = ['--ignore-missing', 'HEAD', '--branches', '--stdin'];
  const git = gitIn(copied.own);
  const count = Number((await git(['rev-list', '--count', ...revisions], { input, mayFail: true })).output);
  if (!count) return undefined;
  return {
    count,
    async writeBundle(path) {
      await git(['bundle', 'create', '--quiet', path, ...revisions], { input });
      await chmod(path, 0o600);
      await flush(path);
    },
  };
}
