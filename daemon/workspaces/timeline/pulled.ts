// Finds the files in which taking changes back would go against other people's commits that have arrived since.
import { join } from 'node:path';
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Store } from '../../../storage/store.ts';
import { type Name, parentsOf, textOf } from '../../../system/names.ts';
import { headline } from '../../core/headline.ts';
import { type Git, modeOf, SUBMODULE, splitRecords, type Version } from '../plumbing/git.ts';
import { asLines, commitsBetween } from '../plumbing/queries.ts';
import { originOf, type ReflogEntry, reflogOf } from '../plumbing/reflog.ts';
import { openRepository, resolveRef } from '../plumbing/repository-git.ts';
import { filesIn } from '../snapshots/delta.ts';
import { dotGitsOf } from '../snapshots/dot-gits.ts';
import type { Folder } from '../snapshots/folder.ts';
import { CONFLICT, mergeFile } from '../snapshots/merge.ts';
import { changesBetween } from '../snapshots/repository-state.ts';
import type { Change, Delta, Snapshot } from '../snapshots/snapshot.ts';
import { GitCommands } from './git-commands.ts';
import { importBlob, MAX_REFLOG_ENTRIES } from './head-moves.ts';

/** Each commit takes a git process to compare, so only the newest are. The files of the rest count as clashes. */
const MAX_COMMITS = 100;

interface Work {
  changeSets: ChangeSet[];
  /** What takes them back. */
  reversals: Delta[];
}

/** What other people's commits did to each file. Null stands for a commit that was not compared. */
type Pulled = Map<Name, (Change | null)[]>;

/**
 * For each such file, the change that takes the work back regardless. Either the reversals would also remove what a
 * commit brought, or a commit changed the same lines.
 */
export async function clashesWithPulled(
  store: Store,
  folder: Folder,
  work: Work,
  scan: (include: Name[]) => Promise<Snapshot>,
): Promise<Change[]> {
  const { archive } = folder;
  const reversals = work.reversals.flatMap(({ changes }) => changes);
  const pulled = await pulledChanges(store, folder, work);
  if (pulled.size === 0) return [];
  const now = await scan([...pulled.keys()]);
  const files = await filesIn(archive.git, now.tree);
  const holds = async (version: Version | undefined, change: Change) =>
    (await mergeFile(archive, version, change)) === version;

  const clashes: Change[] = [];
  for (const [name, commits] of pulled) {
    const theirs = commits.filter((change) => change !== null);
    const own = reversals.filter((each) => each.name === name);
    const current = files.get(name);
    let result = current;
    let isClash = commits.includes(null);
    for (const reversal of own) {
      let merged = await mergeFile(archive, result, reversal);
      if (merged === CONFLICT) {
        for (const { to } of theirs) isClash ||= (await mergeFile(archive, to, reversal)) === CONFLICT;
        merged = await mergeFile(archive, result, reversal, { changeWins: true });
      }
      result = merged === CONFLICT ? reversal.to : merged;
    }
    for (const change of theirs) isClash ||= (await holds(current, change)) && !(await holds(result, change));
    if (isClash)
      clashes.push({ name, from: current, to: result, fromMode: own[0]?.fromMode, toMode: own.at(-1)?.toMode });
  }
  return clashes;
}

/** What other people's commits did to the work's files, in the project's repository and in those inside it. */
async function pulledChanges(store: Store, { archive, project, root }: Folder, work: Work): Promise<Pulled> {
  const pulled: Pulled = new Map();
  const names = new Set(work.reversals.flatMap(({ changes }) => changes.map(({ name }) => name)));
  if (names.size === 0) return pulled;
  const since = work.changeSets.reduce((earliest, { started }) => Math.min(earliest, started), Infinity);
  const didPick = work.changeSets.some((changeSet) => copiesCommits(store, changeSet));
  // A repository that the work itself made, as by a clone, goes with all its commits.
  const made = new Set(
    work.reversals.flatMap(({ directories }) => directories.flatMap(({ name, to }) => (to === undefined ? name : []))),
  );
  const parents = [...new Set([...names].flatMap(parentsOf))].map((parent) => `${parent}/`);
  const nested = await dotGitsOf(
    root,
    parents.filter((parent) => !made.has(parent)),
  );

  const addFrom = async (top: Name) => {
    const repository = await openRepository(project, 'read', join(root, textOf(top.slice(0, -1))));
    if (!repository) return;
    const { git } = repository;
    const isWanted = (name: Name) => names.has(top + name);
    const add = (name: Name, change: Change | null) =>
      pulled.set(top + name, [...(pulled.get(top + name) ?? []), change]);
    const touching = [...(await touchedBy(git, await othersCommits(git, since, didPick), isWanted))];
    for (const name of new Set(touching.slice(0, -MAX_COMMITS).flatMap(([, touched]) => touched))) add(name, null);
    for (const [commit] of touching.slice(-MAX_COMMITS)) {
      for (const { name, ...sides } of await changesBetween(git, `${commit}^`, commit)) {
        const versions = [sides.from, sides.to];
        if (!isWanted(name) || versions.some((each) => each && modeOf(each) === SUBMODULE)) continue;
        const [from, to] = await Promise.all(versions.map((version) => importBlob(archive, git, version)));
        add(name, { name: top + name, from, to });
      }
    }
  };
  // A broken repository must not block an undo, which keeps whatever it overwrites.
  for (const top of ['', ...nested.map(({ top }) => top)]) await addFrom(top).catch(() => undefined);
  return pulled;
}

/** Whether a change set's call ran `git cherry-pick` or `git am`. A reflog does not say who did. */
function copiesCommits(store: Store, { entry }: ChangeSet): boolean {
  const call = entry === null ? undefined : store.entries.get(entry);
  return call?.type === 'tool_call' && new GitCommands(headline(call.input)).picks;
}

/**
 * The commits that HEAD has gained since some time, and that were not written here since, oldest first. The copy of
 * another author's commit is theirs, unless `didPick`: then it may be the work's.
 */
async function othersCommits(git: Git, since: number, didPick: boolean): Promise<string[]> {
  const head = await resolveRef(git, 'HEAD');
  const reflog = head ? await reflogOf(git, 'HEAD', MAX_REFLOG_ENTRIES) : [];
  const start = reflog.find(({ time }) => time + 1000 <= since) ?? reflog.at(-1);
  if (!head || !start || start.commit === head || reflog[0]?.commit !== head) return [];
  const isMadeHere = (entry: ReflogEntry) => entry.message === '' || originOf(entry) !== undefined;
  const isCopy = (entry: ReflogEntry) =>
    originOf(entry) === 'copy' || /^(cherry-pick|am|commit \(cherry-pick\)):/.test(entry.message);
  const madeHere = reflog.slice(0, reflog.indexOf(start)).filter(isMadeHere);
  const borrowed = await byOtherAuthors(git, didPick ? [] : madeHere.filter(isCopy).map(({ commit }) => commit));
  const local = new Set(madeHere.map(({ commit }) => commit).filter((commit) => !borrowed.has(commit)));
  const gained = [...(await commitsBetween(git, [start.commit], [head]))];
  return gained.flatMap(([commit, parents]) => (!local.has(commit) && parents.length === 1 ? commit : []));
}

/** The commits among these whose author is not their committer. */
async function byOtherAuthors(git: Git, commits: string[]): Promise<Set<string>> {
  if (commits.length === 0) return new Set();
  const args = ['log', '--no-walk', '--no-show-signature', '--format=%H%x00%ae%x00%ce', '--stdin'];
  const lines = (await git(args, { input: asLines(commits) })).output.split('\n').map((line) => line.split('\0'));
  return new Set(lines.flatMap(([commit = '', author, committer]) => (author === committer ? [] : commit)));
}

/** The commits that change wanted files, in the order given, each with those files. */
async function touchedBy(git: Git, commits: string[], isWanted: (name: Name) => boolean) {
  const touched = new Map<string, Name[]>();
  if (commits.length === 0) return touched;
  const args = ['diff-tree', '-r', '-z', '--name-only', '--no-renames', '--stdin'];
  const headings = new Set(commits);
  let commit = '';
  for (const record of splitRecords((await git(args, { input: asLines(commits) })).output)) {
    if (headings.has(record)) commit = record;
    else if (isWanted(record)) touched.set(commit, [...(touched.get(commit) ?? []), record]);
  }
  return touched;
}
