// The commits in a copy that the person's repository lacks.
import { join } from 'node:path';
import type { Copy } from '../../../storage/workspaces.ts';
import { textOf } from '../../../system/names.ts';
import { commitsBetween, commitsOfRefs, refsOf } from '../plumbing/queries.ts';
import { openRepository } from '../plumbing/repository-git.ts';
import { writeBundle } from './bundles.ts';
import type { CopyRepository } from './copy-repository.ts';

export interface NewCommits {
  count: number;
  /** The bundle has all that the person lacks below those refs, and so also what the contestant fetched. */
  writeBundle(path: string): Promise<void>;
}

/** The commits on the refs that match `pattern`, less those that a remote has. Undefined if the bundle would be empty. */
export async function newCommitsIn(
  { home }: Copy,
  { git, refs, start, prefix }: CopyRepository,
  pattern: RegExp,
): Promise<NewCommits | undefined> {
  const atStart = new Set([...start.tips, ...(start.head ? [start.head] : [])]);
  const moved = new Map([...refs].filter(([ref, commit]) => pattern.test(ref) && !atStart.has(commit)));
  if (moved.size === 0) return undefined;
  const original = await openRepository({ home, root: home }, 'read', join(home, textOf(prefix)));
  const persons = original ? [...(await refsOf(original.git)).values(), ...(start.head ? [start.head] : [])] : [];
  const lacking = await commitsBetween(git, persons, [...moved.values()]);
  if (lacking.size === 0) return undefined;
  const elsewhere = [...persons, ...atStart, ...commitsOfRefs(refs, /^refs\/remotes\//)];
  return {
    count: (await commitsBetween(git, elsewhere, [...moved.values()])).size,
    writeBundle: (path) => writeBundle(git, moved, lacking, path),
  };
}
