// Finds the changes to files that came with other people's commits: by a pull, a checkout, a merge, a rebase or a reset.
import type { Name } from '../../../system/names.ts';
import { contentOf, type Git, modeOf, SUBMODULE, type Version } from '../plumbing/git.ts';
import { namesChangedBy } from '../plumbing/queries.ts';
import { originOf, type ReflogEntry, reflogOf } from '../plumbing/reflog.ts';
import { outputIfAny, resolveRef } from '../plumbing/repository-git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { CONFLICT, mergeFile } from '../snapshots/merge.ts';
import { changesBetween, type RepositoryState, untouchedAmong } from '../snapshots/repository-state.ts';
import type { Change } from '../snapshots/snapshot.ts';
import type { OwnCommits } from './own-commits.ts';

/** Room for the rebase of a long branch. With more, the commits' dates decide. */
export const MAX_REFLOG_ENTRIES = 2_000;
/** Merging one file takes several git processes. Further files that need it count as wholly git's doing. */
const MAX_MERGED_FILES = 200;

/** HEAD's way from one commit to another, without a commit of the call's own in between. */
export interface HeadMove {
  from: string | null;
  to: string;
  /** Whether the files may not have followed. Only a hard reset changes them, and the reflog does not say which kind it was. */
  isReset: boolean;
  /** A reset or a checkout can overwrite what was uncommitted as the call began. A pull, a merge or a rebase refuses to. */
  mayOverwrite: boolean;
}

export interface HeadHistory {
  /** The moves to others' commits, oldest first. */
  moves: HeadMove[];
  /** The files of own commits that were made, left or returned to, each with the time in the reflog. */
  committed: Map<Name, number>;
  /** The files of own commits that were left together with others' commits. */
  entangled: Name[];
  /** The newest own commit of each series that HEAD left behind. */
  left: string[];
}

export interface Period {
  /** The time of the earlier state. */
  since: number;
  /** Whether a call of the conversation's that commits was under way in some second. */
  wasCommitting(second: number): boolean;
  /** Whether nobody else is likely to have committed meanwhile, whatever the command says. */
  ownsEveryCommit: boolean;
  /** The revisions that the call may have squashed. */
  squashed(): string[];
}

/** What HEAD did between two states. */
export async function headHistoryBetween(
  git: Git,
  { before, after }: Record<'before' | 'after', RepositoryState>,
  { since, wasCommitting, ownsEveryCommit }: Period,
  own: OwnCommits,
): Promise<HeadHistory> {
  const history: HeadHistory = { moves: [], committed: new Map(), entangled: [], left: [] };
  if (!after.commit || (before.commit === after.commit && before.reflog === after.reflog)) return history;
  const reflog = await reflogOf(git, 'HEAD', MAX_REFLOG_ENTRIES);
  const newest = reflog.findIndex(({ line }) => line === after.reflog);
  const oldest = before.commit ? reflog.findIndex(({ line }) => line === before.reflog) : reflog.length;
  const entries = newest < 0 || oldest < 0 ? [] : reflog.slice(newest, oldest).reverse();
  if (entries.at(-1)?.commit !== after.commit || entries.every(({ message }) => message === '')) {
    return { ...history, moves: await movesByDate(git, before.commit, after.commit, since) };
  }
  const isUnknown = (entry: ReflogEntry) => originOf(entry) !== undefined && !own.has(entry.commit);
  // Commits from before the daemon's memory are found again by their times.
  const earlier = reflog.slice(oldest).filter((entry) => isUnknown(entry) && wasCommitting(entry.time));
  const doubtful = ownsEveryCommit ? [] : entries.filter((entry) => isUnknown(entry) && !wasCommitting(entry.time));
  own.note([...earlier.reverse(), ...entries]);

  for (const { isCommit, time, ...move } of stepsOf(entries, before)) {
    if (move.from === move.to) continue;
    let names: Name[];
    if (isCommit) names = (await changesBetween(git, move.from, move.to)).map(({ name }) => name);
    else {
      const [left, reached] = await Promise.all([
        own.splitAtTip(git, move.from, move.to),
        own.splitAtTip(git, move.to, move.from),
      ]);
      names = await namesChangedBy(git, new Map([...left.atTip, ...reached.atTip]));
      history.entangled = history.entangled.concat(await namesChangedBy(git, left.deeper));
      history.left.push(...[...left.atTip.keys()].slice(0, 1));
      const mayOverwrite = move.mayOverwrite && (move.from === before.commit || left.atTip.size > 0);
      if (reached.base && reached.base !== left.base) {
        history.moves.push({ from: left.base, to: reached.base, isReset: move.isReset, mayOverwrite });
      }
    }
    for (const name of names) history.committed.set(name, time);
  }
  // A script may have made them, so this call's evidence weighs their files. To a later call they are other people's.
  own.forget(doubtful);
  return history;
}

/** A squash brings others' changes as a merge does. As with a reset, only those that the files show are counted. */
export async function squashesOnto(
  git: Git,
  head: string | null,
  revisions: string[],
  own: OwnCommits,
): Promise<HeadMove[]> {
  const moves: HeadMove[] = [];
  for (const revision of revisions) {
    const tip = await resolveRef(git, `${revision}^{commit}`);
    if (!head || !tip) continue;
    const { base: to } = await own.splitAtTip(git, tip, head);
    const from = to && (await outputIfAny(git, ['merge-base', head, to]));
    if (to && from && from !== to) moves.push({ from, to, isReset: true, mayOverwrite: false });
  }
  return moves;
}

/** Each new commit is a step, and so is each unbroken series of other entries. An entry with no reason is a commit, unless it starts a worktree. */
function stepsOf(entries: ReflogEntry[], before: RepositoryState) {
  const steps: (HeadMove & { isCommit: boolean; time: number })[] = [];
  for (const entry of entries) {
    const { commit: to, message, time } = entry;
    const last = steps.at(-1);
    const from = last?.to ?? before.commit;
    const isCommit =
      originOf(entry) === 'new' ||
      (message === '' && from !== null) ||
      (before.isPending && message.startsWith('commit'));
    const isReset = message.startsWith('reset');
    const mayOverwrite = isReset || message.startsWith('checkout');
    if (last && !last.isCommit && !isCommit) {
      last.to = to;
      last.isReset &&= isReset;
      last.mayOverwrite ||= mayOverwrite;
    } else steps.push({ from, to, isReset, mayOverwrite, isCommit, time });
  }
  return steps;
}

/** For when there is no reflog, or it gives no reasons: the call's own commits are the new ones at the tip. */
async function movesByDate(git: Git, from: string | null, tip: string, since: number): Promise<HeadMove[]> {
  const { output } = await git([
    'rev-list',
    '--first-parent',
    `--max-count=${MAX_REFLOG_ENTRIES}`,
    '--format=%H %at %P',
    tip,
    '--',
  ]);
  const commits = [...output.matchAll(/^(\w+) (\d+) (.*)$/gm)];
  const [, to] =
    commits.find(
      ([, commit, authored, parents]) =>
        commit === from || Number(authored) < Math.floor(since / 1000) || parents?.includes(' '),
    ) ?? [];
  return to && to !== from ? [{ from, to, isReset: true, mayOverwrite: true }] : [];
}

export interface GitShare {
  /** What each file would hold if git alone had changed it. The rest of its change is the call's. */
  versions: Map<Name, Version | undefined>;
  /** Files in which git overwrote uncommitted changes to the same lines. */
  overwritten: Name[];
}

/** Works out git's share of `changes`, whose names start at `directory`, the top of the repository. */
export async function gitShareOf(
  { archive, git, directory }: { archive: Archive; git: Git; directory: string },
  moves: HeadMove[],
  changes: Change[],
  after: RepositoryState,
): Promise<GitShare> {
  const changed = new Map(changes.map((change) => [change.name, change]));
  const share: GitShare = { versions: new Map(), overwritten: [] };
  const staged = new Map(after.staged);
  let mergesLeft = MAX_MERGED_FILES;

  for (const move of moves) {
    const moved = (await changesBetween(git, move.from, move.to)).filter(
      ({ name, from, to }) => changed.has(name) && [from, to].every((each) => !each || modeOf(each) !== SUBMODULE),
    );
    const differing = moved.filter(({ name, to }) => changed.get(name)?.to !== to).map(({ name }) => name);
    const untouched = await untouchedAmong(git, directory, move.to === after.commit ? differing : []);
    for (const each of moved) {
      const { name } = each;
      const { from: start, to: end } = changed.get(name) ?? each;
      const current = share.versions.has(name) ? share.versions.get(name) : start;
      const isWhollyGits = current === each.from && end === each.to;
      if (isWhollyGits || mergesLeft-- <= 0) {
        share.versions.set(name, end);
        continue;
      }
      const [from, to] = await Promise.all([each.from, each.to].map((version) => importBlob(archive, git, version)));
      // git wrote it through a filter, such as LFS or a change of line endings, so it differs from the commit.
      const isFiltered = end !== to && untouched.has(name) && !staged.has(name);
      if (move.isReset && !isFiltered && (await mergeFile(archive, end, { from, to })) !== end) continue;
      const merged = isFiltered ? end : await mergeFile(archive, current, { from, to });
      if (merged !== CONFLICT) share.versions.set(name, merged);
      else if (move.mayOverwrite && end === to) share.overwritten.push(name);
      else share.versions.set(name, end);
    }
  }
  return share;
}

/** Copies a blob of the repository's into the archive, whose id for it differs if the repository uses SHA-256. */
export async function importBlob(
  archive: Archive,
  git: Git,
  version: Version | undefined,
): Promise<Version | undefined> {
  if (!version) return undefined;
  const { output } = await git(['cat-file', 'blob', contentOf(version)]);
  return `${modeOf(version)} ${await archive.saveBlob(output)}`;
}
