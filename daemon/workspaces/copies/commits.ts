// The commits in a copy that the person's repository lacks.

import { join } from 'node:path';
import type { Copy } from '../../../storage/workspaces.ts';
import { listNames, textOf } from '../../../system/names.ts';
import { commitsBetween, commitsOfRefs, refsOf } from '../plumbing/queries.ts';
import { leftDetached } from '../plumbing/reflog.ts';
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
  repository: CopyRepository,
  pattern: RegExp,
): Promise<NewCommits | undefined> {
  const { git, refs, start, prefix } = repository;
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
    writeBundle: (path) => writeBundle(repository, moved, lacking, path),
  };
}

/** The contestant's commits on a detached HEAD that it left, and that no ref reaches, as `refs/detached-0` and so on. */
export async function detachedRefs({ git, refs, start }: CopyRepository): Promise<[string, string][]> {
  const left = refs.has('HEAD') ? await leftDetached(git) : [];
  const unreached = await commitsBetween(git, [...start.tips, ...refs.values()], left);
  const parents = new Set([...unreached.values()].flat());
  const tips = left.filter((commit) => unreached.has(commit) && !parents.has(commit));
  return tips.map((commit, at) => [`refs/detached-${at}`, commit]);
}

/** A sentence that names the branches and detached HEADs with new commits that HEAD lacks, if there are any. */
export async function describeLeftBranches(repository: CopyRepository): Promise<string | undefined> {
  const { git, refs, start } = repository;
  const tips = commitsOfRefs(refs, /^refs\/heads\//).filter((commit) => !start.tips.includes(commit));
  const left = await commitsBetween(git, [...start.tips, ...commitsOfRefs(refs, /^(HEAD$|refs\/remotes\/)/)], tips);
  const names = [...refs].flatMap(([ref, commit]) => (left.has(commit) && ref.match(/^refs\/heads\/(.+)/)?.[1]) || []);
  for (const [, commit] of await detachedRefs(repository)) names.push(`a detached HEAD at ${commit.slice(0, 7)}`);
  if (names.length === 0) return undefined;
  return `It has commits on ${listNames(names)}, which it does not have checked out, so no pick takes them. \`agt rm\` keeps them for \`agt recall\`.`;
}
