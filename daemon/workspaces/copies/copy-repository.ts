// A git repository in a copy, and what it held when the copy was made.

import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { AgtError, attempt, messageOf } from '../../../base/errors.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import { inspect, type Name, textOf } from '../../../system/names.ts';
import { isWithin } from '../../../system/paths.ts';
import { splitRecords } from '../plumbing/git.ts';
import { LfsStore } from '../plumbing/lfs.ts';
import { writePrivateFile } from '../plumbing/private.ts';
import { idsIn, operationIn, refsOf } from '../plumbing/queries.ts';
import { leftDetached } from '../plumbing/reflog.ts';
import { readText } from '../plumbing/repository.ts';
import { type OpenRepository, openRepository } from '../plumbing/repository-git.ts';

/** It lies in the git directory, so that a fork of the copy has it too. The agent can write it, as it can any ref. */
const START_FILE = 'agt-start.json';

const ObjectId = z.string().regex(/^[\da-f]{40,64}$/);
const Start = z.object({
  head: ObjectId.optional(),
  /** The commits of all its refs and stashes, and those that were left on a detached HEAD. */
  tips: z.array(ObjectId),
  /** The merge or rebase that the person was in the middle of, and the commits that they were merging. */
  operation: z.string().optional(),
  merging: z.array(ObjectId),
  /** Files that the person had taken out of the index. */
  untracked: z.array(z.string()),
});

export interface CopyRepository extends OpenRepository {
  /** Empty for the top of the copy. That of a nested repository ends in a slash. */
  prefix: Name;
  start: z.infer<typeof Start>;
  /** See `refsOf`. */
  refs: Map<string, string>;
  /** Its Git LFS store, if it has one inside the copy. */
  lfs(): Promise<LfsStore | undefined>;
}

/** Throws if there is a repository that git cannot read. */
export async function openInCopy(copy: Copy, prefix: Name = ''): Promise<CopyRepository | undefined> {
  const directory = join(copy.root, textOf(prefix));
  const unreadable = (why: string) => new AgtError(`The repository in ${directory} cannot be read: ${why}`);
  const repository = await openRepository(copy, 'read', directory);
  if (!repository && (await inspect(join(directory, '.git', START_FILE)))) throw unreadable('it has lost its HEAD');
  if (!repository) return undefined;
  const refs = await refsOf(repository.git).catch((error) => Promise.reject(unreadable(messageOf(error))));
  const text = (await readText(join(repository.own, START_FILE))) ?? '';
  const start = attempt(() => Start.parse(JSON.parse(text))) ?? { tips: [], merging: [], untracked: [] };
  const head = prefix ? start.head : (copy.head ?? undefined);
  const lfs = async () => {
    const store = await LfsStore.of(repository);
    return isWithin(copy.root, store.directory) && (await inspect(store.directory)) ? store : undefined;
  };
  return { ...repository, prefix, refs, lfs, start: { ...start, head } };
}

/** Records what a repository holds, in a new copy of the person's directory. */
export async function recordStart({ git, own }: OpenRepository): Promise<void> {
  const path = join(own, START_FILE);
  await rm(path, { force: true });
  const refs = await refsOf(git);
  const head = refs.get('HEAD');
  const removed = head && (await git(['diff-index', '--cached', '--name-only', '-z', '--diff-filter=D', head, '--']));
  const start: z.infer<typeof Start> = {
    head,
    tips: [...new Set([...refs.values(), ...(head ? await leftDetached(git) : [])])],
    operation: await operationIn(own),
    merging: idsIn(await readText(join(own, 'MERGE_HEAD'))),
    untracked: removed ? splitRecords(removed.output) : [],
  };
  await writePrivateFile(path, JSON.stringify(start));
}
