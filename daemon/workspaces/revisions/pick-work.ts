// Reads from a winner's copy what a pick merges, and what the person should know about its commits.

import { join } from 'node:path';
import { AgtError, messageOf } from '../../../base/errors.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Store } from '../../../storage/store.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import { coveredBy, listNames, type Name, textOf } from '../../../system/names.ts';
import { Checkouts } from '../copies/checkouts.ts';
import { describeLeftBranches, newCommitsIn } from '../copies/commits.ts';
import { type CopyRepository, openInCopy } from '../copies/copy-repository.ts';
import { changedInCopy, writtenByFileTools } from '../copies/ignored-work.ts';
import { type OwnWork, ownWork } from '../copies/own-work.ts';
import type { Git } from '../plumbing/git.ts';
import { commitsBetween, existing, indexOf, operationIn } from '../plumbing/queries.ts';
import { openRepository, resolveRef, withoutFilters } from '../plumbing/repository-git.ts';
import type { Archive } from '../snapshots/archive.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import { filesIn } from '../snapshots/delta.ts';
import type { Delta, Snapshot } from '../snapshots/snapshot.ts';
import { type GitProgress, requireFinished } from './mid-conflict.ts';

export interface PickedWork extends Pick<Revised, 'commits' | 'built_on' | 'warnings'> {
  delta: Delta;
}

type AskedWork = PickedWork & { progress: GitProgress | undefined };

/** With `force`, it takes the files as they are in the middle of a conflict, or where git cannot read the copy. */
export async function workToPick(
  store: Store,
  { archive, folder }: ArchiveHandle,
  winner: Conversation,
  copy: Copy,
  force: boolean,
): Promise<PickedWork> {
  const [base, files] = await Promise.all([archive.load(copy.base), folder(copy.root).snapshot()]);
  const { progress, ...work }: AskedWork = await askGit(archive, copy, base, files).catch(async (error) => {
    if (force) return { delta: await archive.delta(base, files), commits: 0, progress: undefined };
    throw new AgtError(
      `Nothing was changed, because git cannot tell what ${copy.conversation} pulled or stashed. ${messageOf(error)}. --force takes every file that changed in its copy.`,
    );
  });
  if (progress && !force) await requireFinished(archive, copy.conversation, progress, files);
  const written = writtenByFileTools(store, winner, copy).filter(coveredBy(files.ignored));
  const ignored = await changedInCopy(copy, winner, written);
  if (ignored.length === 0) return work;
  const warning = `It wrote ignored files, which no pick takes: ${listNames(ignored)}. They are in ${copy.root}.`;
  return { ...work, warnings: [...(work.warnings ?? []), warning] };
}

async function askGit(archive: Archive, copy: Copy, base: Snapshot, files: Snapshot) {
  const [{ delta, builtOn, spared }, repository] = await Promise.all([
    ownWork(archive, copy, base, files),
    openInCopy(copy),
  ]);
  if (!repository) return { delta, commits: 0, progress: undefined };
  const [commits, operation, { unmerged }, built_on, discarded, leftBranches] = await Promise.all([
    newCommitsIn(copy, repository, /^HEAD$/),
    operationIn(repository.own),
    indexOf(repository.git),
    notInHead(copy.home, builtOn),
    discardedIn(archive, repository, delta, base, files),
    describeLeftBranches(repository),
  ]);
  // A merge that the person began is theirs to finish, and so are the conflicts that the contestant did not touch.
  const changed = new Set(delta.changes.map(({ name }) => name));
  const isPersons = operation === repository.start.operation;
  const progress = {
    operation: isPersons ? undefined : operation,
    unmerged: unmerged.filter((name) => changed.has(name)),
  };
  const warnings = [
    discarded.length > 0 && `It discarded your uncommitted work in ${listNames(discarded)}, and so does the pick.`,
    spared.length > 0 &&
      `It stashed, reset or left on a branch your work in ${listNames(spared)}. The pick keeps that work.`,
    leftBranches,
  ].flatMap((text) => text || []);
  return { delta, commits: commits?.count ?? 0, built_on, progress, ...(warnings.length > 0 && { warnings }) };
}

/** The files that `delta` changes back to how the person last committed them, as `git reset --hard` and `git clean` do. */
async function discardedIn(
  archive: Archive,
  repository: CopyRepository,
  delta: Delta,
  base: Snapshot,
  files: Snapshot,
): Promise<Name[]> {
  const { git, start } = repository;
  const [head] = await existing(git, start.head ? [start.head] : []);
  if (!head) return [];
  const [before, after] = await Promise.all([filesIn(archive.git, base.tree), filesIn(archive.git, files.tree)]);
  const checkouts = new Checkouts(archive, { ...repository, git: await withoutFilters(git) }, after);
  const isNested = coveredBy(base.repositories);
  const discarded: Name[] = [];
  for (const { name, to } of delta.changes) {
    if (before.get(name) !== to && !isNested(name) && (await checkouts.isAsIn(head, name))) discarded.push(name);
  }
  return discarded;
}

/** The commits that the HEAD of the person's repository at the same place does not hold. */
async function notInHead(home: string, builtOn: OwnWork['builtOn']): Promise<Revised['built_on']> {
  const lacking = [];
  for (const { prefix, commit } of builtOn) {
    const repository = await openRepository({ home, root: home }, 'read', join(home, textOf(prefix)));
    if (!repository || !(await headHolds(repository.git, commit))) lacking.push({ commit, repository: textOf(prefix) });
  }
  return lacking.length > 0 ? lacking : undefined;
}

async function headHolds(git: Git, commit: string): Promise<boolean> {
  const [head, [present]] = await Promise.all([resolveRef(git, 'HEAD'), existing(git, [commit])]);
  return head !== undefined && present !== undefined && (await commitsBetween(git, [head], [commit])).size === 0;
}
