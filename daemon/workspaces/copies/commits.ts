// The commits in a copy that the person's repository lacks.
import { join } from 'node:path';
import type { Copy } from '../../../storage/workspaces.ts';
import { listNames, textOf } from '../../../system/names.ts';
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

/** A sentence that names the branches with new commits that HEAD lacks, if there are any. */
export async function describeLeftBranches({ git, refs, start }: CopyRepository): Promise<string | undefined> {
  const tips = commitsOfRefs(refs, /^refs\/heads\//).filter((commit) => !start.tips.includes(commit));
  const left = await commitsBetween(git, [...start.tips, ...commitsOfRefs(refs, /^(HEAD$|refs\/remotes\/)/)], tips);
  const names = [...refs].flatMap(([ref, commit]) => (left.has(commit) && ref.match(/^refs\/heads\/(.+)/)?.[1]) || []);
  if (names.length === 0) return undefined;
  return `It has commits on ${listNames(names)}, which it does not have checked out, so no pick takes them. \`agt rm\` keeps them for \`agt recall\`.`;
}
