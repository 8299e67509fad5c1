import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import type { Copy } from '../../../storage/workspaces.ts';
import { flush } from '../../../system/durable.ts';
import { confinedGit } from '../plumbing/confined-git.ts';
import { gitWith } from '../plumbing/git.ts';
import { repositoryAt } from '../plumbing/repository.ts';

/** The commits in a copy that the person's repository does not have, on any of the copy's branches. */
export interface Commits {
  count: number;
  writeBundle(path: string): Promise<void>;
}

/** Undefined if there are none. */
export async function commitsIn({ home, root, head }: Copy): Promise<Commits | undefined> {
  const [original, copied] = await Promise.all([repositoryAt(home), repositoryAt(root)]);
  if (!copied) return undefined;
  const envOf = (GIT_DIR: string) => ({ GIT_DIR, GIT_ALLOW_PROTOCOL: '' });
  const known =
    original && (await gitWith(envOf(original.own))(['for-each-ref', '--format=^%(objectname)'], { mayFail: true }));
  const input = `${known?.output ?? ''}${head ? `^${head}\n` : ''}`;
  const revisions = ['--ignore-missing', 'HEAD', '--branches', '--stdin'];
  const git = gitWith(envOf(copied.own), await confinedGit(root, home, 'read'));
  const count = Number((await git(['rev-list', '--count', ...revisions], { input, mayFail: true })).output);
  if (!count) return undefined;
  return {
    count,
    async writeBundle(path) {
      const bundle = createWriteStream(path, { mode: 0o600 });
      await Promise.all([
        git(['bundle', 'create', '--quiet', '-', ...revisions], { input, into: bundle }),
        once(bundle, 'close'),
      ]);
      await flush(path);
    },
  };
}
