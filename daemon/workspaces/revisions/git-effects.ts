// The part of an undo, a redo or a rewind that is in the person's repositories: the index, the stash and each `.git`.
import { join } from 'node:path';
import { AgtError, messageOf } from '../../../base/errors.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import type { GitChanges, IndexEntry, Stash } from '../../../storage/change-sets.ts';
import { type Name, textOf } from '../../../system/names.ts';
import { contentOf, type Git, modeOf, SUBMODULE, setEntries, type Version } from '../plumbing/git.ts';
import { intendToAdd } from '../plumbing/intent-to-add.ts';
import { openRepository, resolveRef, withoutFilters } from '../plumbing/repository-git.ts';
import type { Folder } from '../snapshots/folder.ts';
import { readRefs, stagedIn, untouchedAmong } from '../snapshots/repository-state.ts';
import type { Change, Delta } from '../snapshots/snapshot.ts';
import { indexLocksOf, Locked, requireUnlocked, stashLocksOf } from './git-locks.ts';
import { describeUnstaged, followFiles } from './nested-repositories.ts';

export type GitOutcome = Pick<Revised, 'index' | 'stashes' | 'warnings'>;

/** What is to be done, in order. `reversals` are the changes to files that are being taken back. */
export interface GitWork {
  changes: GitChanges[];
  reversals: Change[];
}

/** Leaves out the changes that are only to an index, where that has been committed since. */
export async function stillRelevant({ project }: Folder, changes: GitChanges[]): Promise<GitChanges[]> {
  const heads = new Map<Name, string | null | undefined>();
  for (const top of new Set(changes.map(({ top }) => top))) {
    const repository = await openRepository(project, 'read', join(project.root, textOf(top)));
    // A git that fails is reported when the changes are made.
    heads.set(top, repository && (await resolveRef(repository.git, 'HEAD').catch(() => undefined)));
  }
  return changes.filter(
    ({ top, head, movedFrom, index, pushed, dropped }) =>
      movedFrom || pushed.length + dropped.length > 0 || (index.length > 0 && (heads.get(top) ?? head) === head),
  );
}

/**
 * Looks at the repositories before `deltas` change any file, and rejects only if one stays locked. The function that it
 * returns updates them afterwards, given the paths of the files that did change, and a test for those that were spared.
 */
export async function prepareGit(folder: Folder, { changes, reversals }: GitWork, deltas: Delta[]) {
  const tops = new Set(['', ...(folder.latest?.repositories ?? []), ...changes.map(({ top }) => top)]);
  const prepared = [...tops].map((top) => {
    const work = {
      changes: changes.filter((each) => each.top === top),
      reversals: reversals.flatMap((each) =>
        each.name.startsWith(top) ? { ...each, name: each.name.slice(top.length) } : [],
      ),
    };
    return { top, update: prepareRepository(folder, top, work) };
  });
  for (const result of await Promise.allSettled(prepared.map(({ update }) => update))) {
    if (result.status === 'fulfilled' || !(result.reason instanceof Locked)) continue;
    throw new AgtError(
      `Nothing was changed: ${result.reason.message}. Let the git that is running finish, or delete that file if none is, and try again.`,
    );
  }

  return async (changed: string[], isSpared: (name: Name) => boolean): Promise<GitOutcome> => {
    const paths = new Set(changed);
    const { warnings, vacated, moves } = await followFiles(folder, deltas, paths);
    const outcome: Required<GitOutcome> = { index: [], stashes: [], warnings };
    for (const { top, update } of prepared.filter(({ top }) => !vacated.has(top))) {
      try {
        const done = await (await update)?.({
          hasChanged: (name) => paths.has(textOf(top + name)),
          isSpared: (name) => isSpared(top + name),
        });
        outcome.index = outcome.index.concat(done?.index.map((name) => textOf(top + name)) ?? []);
        outcome.stashes.push(...(done?.stashes.map(({ message }) => message) ?? []));
      } catch (error) {
        const where = join(folder.root, textOf(top));
        outcome.warnings.push(
          `The index and stash of ${where} may be as they were: ${messageOf(error)}. \`git status\` shows what is staged.`,
        );
      }
    }
    warnings.push(...(await describeUnstaged(folder, moves).catch((error) => [messageOf(error)])));
    return Object.fromEntries(Object.entries(outcome).filter(([, list]) => list.length > 0));
  };
}

type Tests = Record<'hasChanged' | 'isSpared', (name: Name) => boolean>;

async function prepareRepository({ project }: Folder, top: Name, { changes, reversals }: GitWork) {
  const directory = join(project.root, textOf(top));
  const repository = changes.length + reversals.length > 0 && (await openRepository(project, 'write', directory));
  if (!repository) return undefined;
  const { git } = repository;
  const refs = await readRefs(git);
  const staged = await stagedIn(git, refs.commit);
  const entries = new Map(staged.map(({ name, entry }) => [name, entry]));
  // An entry that holds the work being taken back is unstaged, even if the person staged it.
  const candidates = reversals.filter(({ name }) => entries.has(name) && entries.get(name) !== 'unmerged');
  const holdsWork = await untouchedAmong(
    git,
    directory,
    candidates.map(({ name }) => name),
  );
  for (const { name, from = 'deleted', to } of candidates) {
    if (entries.get(name) === from || (entries.get(name) === 'intended' && !to)) holdsWork.add(name);
  }
  const restaged = changes.flatMap(({ head, index }) => (head === refs.commit ? index : []));
  const locks = [
    ...(restaged.length + holdsWork.size > 0 ? indexLocksOf(repository) : []),
    ...(changes.some(({ pushed }) => pushed.length > 0) ? stashLocksOf(repository) : []),
  ];
  await requireUnlocked(locks);

  return async ({ hasChanged, isSpared }: Tests) => {
    await requireUnlocked(locks);
    const wanted = new Map<Name, IndexEntry | undefined>();
    for (const { name, from, to } of restaged) {
      if (!isSpared(name) && (wanted.has(name) ? wanted : entries).get(name) === from) wanted.set(name, to);
    }
    for (const name of holdsWork) if (hasChanged(name) && !wanted.has(name)) wanted.set(name, undefined);
    const committed = new Map(staged.map(({ name, committed }) => [name, committed]));
    const differing = [...wanted].filter(([name, entry]) => entry !== entries.get(name));
    const index = await writeIndex(
      git,
      directory,
      differing.map(([name, entry]) => [name, entry ?? committed.get(name) ?? 'deleted']),
    );
    return { index, stashes: await putBackStashes(git, changes, refs.stashes) };
  };
}

/** Returns the names that it set. An entry whose content git has pruned is left as it is. */
async function writeIndex(reader: Git, directory: string, entries: [Name, IndexEntry][]): Promise<Name[]> {
  if (entries.length === 0) return [];
  const git = await withoutFilters(reader);
  const isAbsent = (entry: IndexEntry) => entry === 'deleted' || entry === 'intended';
  // A submodule's commit is in the submodule, so it would seem pruned.
  const versions = entries.filter(
    ([, entry]) => !isAbsent(entry) && entry !== 'unmerged' && modeOf(entry) !== SUBMODULE,
  );
  const input = versions.map(([, version]) => `${contentOf(version)}\n`).join('');
  const { output } = await git(['cat-file', '--batch-check'], { input });
  const pruned = new Set(output.match(/^\w+(?= missing$)/gm));
  const settable = entries.filter(([, entry]) => entry !== 'unmerged' && !pruned.has(contentOf(entry)));
  const digits = (await git(['hash-object', '--stdin'], { input: '' })).output.trim().length;
  await setEntries(
    git,
    settable.map(([name, entry]): [Name, Version | undefined] => [name, isAbsent(entry) ? undefined : entry]),
    digits,
  );
  await intendToAdd(
    git,
    directory,
    entries.flatMap(([name, entry]) => (entry === 'intended' ? name : [])),
  );
  const unmerged = entries.flatMap(([name, entry]) => (entry === 'unmerged' ? name : []));
  if (unmerged.length > 0) await git(['update-index', '--unresolve', ...unmerged.map(textOf)]);
  return [...settable.map(([name]) => name), ...unmerged];
}

/** Stores again the entries that the work had dropped, unless it had made them too. No entry is ever removed. */
async function putBackStashes(git: Git, changes: GitChanges[], present: Stash[]): Promise<Stash[]> {
  const unwanted = new Set([...present, ...changes.flatMap(({ dropped }) => dropped)].map(({ commit }) => commit));
  const stored: Stash[] = [];
  for (const stash of changes.flatMap(({ pushed }) => pushed.toReversed())) {
    if (unwanted.has(stash.commit) || !(await resolveRef(git, `${stash.commit}^{commit}`))) continue;
    await git(['update-ref', '--create-reflog', '-m', stash.message || 'stash', 'refs/stash', stash.commit]);
    stored.push(stash);
  }
  return stored;
}
