// Moves a copy's commits out of it as a git bundle.
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { flush } from '../../../system/durable.ts';
import { LfsStore, lfsBeside, oidsAddedBy } from '../plumbing/lfs.ts';
import { asLines } from '../plumbing/queries.ts';
import type { CopyRepository } from './copy-repository.ts';

const SHA1_DIGITS = 40;

/**
 * Writes `commits`, each given with its parents, and the refs that name one of them. `git bundle create`
 * would take only refs that exist, which a stash's older entries are not. Their Git LFS objects go beside the bundle.
 */
export async function writeBundle(
  { git, lfs }: CopyRepository,
  refs: Map<string, string>,
  commits: Map<string, string[]>,
  path: string,
): Promise<void> {
  const heads = [...refs].filter(([, commit]) => commits.has(commit));
  const prerequisites = [...new Set([...commits.values()].flat())].filter((commit) => !commits.has(commit));
  const isSha1 = heads.every(([, commit]) => commit.length === SHA1_DIGITS);
  const header = [
    ...(isSha1 ? ['# v2 git bundle'] : ['# v3 git bundle', '@object-format=sha256']),
    ...prerequisites.map((commit) => `-${commit}`),
    ...heads.map(([ref, commit]) => `${commit} ${ref}`),
    '',
  ];
  const bundle = createWriteStream(path, { mode: 0o600 });
  bundle.write(asLines(header), 'latin1');
  const input = asLines([...heads.map(([, commit]) => commit), ...prerequisites.map((commit) => `^${commit}`)]);
  await Promise.all([
    git(['pack-objects', '--quiet', '--revs', '--thin', '--missing=allow-promisor', '--stdout'], {
      input,
      into: bundle,
    }),
    once(bundle, 'close'),
  ]);
  await flush(path);
  const store = await lfs();
  if (store) await new LfsStore(lfsBeside(path)).add(store, await oidsAddedBy(git, input));
}
