// Finds the changes to files that came with other people's commits: by a pull, a checkout, a merge, a rebase or a reset.
import type { Name } from '../../../system/names.ts';
import { contentOf, type Git, modeOf, type Version } from '../plumbing/git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { CONFLICT, mergeFile } from '../snapshots/merge.ts';
import { changesBetween, type RepositoryState, reflogOf, untouchedAmong } from '../snapshots/repository-state.ts';
import type { Change } from '../snapshots/snapshot.ts';

/** Room for the rebase of a long branch. With more, the commits' dates decide. */
const MAX_REFLOG_ENTRIES = 2_000;
/** Merging one file takes several git processes. Further files that need it count as wholly git's doing. */
const MAX_MERGED_FILES = 200;
const SUBMODULE = '160000';

/** The actions in a reflog that move HEAD to a commit made from the working tree, or that give no reason. */
const OWN_COMMIT = /^(commit(?! \(merge\))|revert|$)/;

/** HEAD's way from one commit to another, without a commit of the call's own in between. */
export interface HeadMove {
  from: string | null;
  to: string;
  /** Only a hard reset changes files, and the reflog does not say which kind it was. */
  isReset: boolean;
  /** A reset or a checkout can overwrite uncommitted changes. A pull, a merge or a rebase refuses to. */
  mayOverwrite: boolean;
}

/** The moves to others' commits between two states, oldest first. `since` is the time of the earlier state. */
export async function headMovesBetween(
  git: Git,
  { before, after }: Record<'before' | 'after', RepositoryState>,
  since: number,
): Promise<HeadMove[]> {
  if (!after.commit || (before.commit === after.commit && before.reflog === after.reflog)) return [];
  const reflog = await reflogOf(git, 'HEAD', MAX_REFLOG_ENTRIES);
  const newest = reflog.findIndex(({ line }) => line === after.reflog);
  const oldest = before.commit ? reflog.findIndex(({ line }) => line === before.reflog) : reflog.length;
  const entries = newest < 0 || oldest < 0 ? [] : reflog.slice(newest, oldest);
  if (entries[0]?.commit !== after.commit || entries.every(({ message }) => message === '')) {
    return movesByDate(git, before.commit, after.commit, since);
  }

  const moves: HeadMove[] = [];
  let from = before.commit;
  let current: HeadMove | undefined;
  for (const { commit, message } of entries.reverse()) {
    const isReset = message.startsWith('reset');
    const mayOverwrite = isReset || message.startsWith('checkout');
    if (OWN_COMMIT.test(message) || (before.isPending && message.startsWith('commit'))) current = undefined;
    else if (current) {
      current.to = commit;
      current.isReset &&= isReset;
      current.mayOverwrite ||= mayOverwrite;
    } else {
      current = { from, to: commit, isReset, mayOverwrite };
      moves.push(current);
    }
    from = commit;
  }
  return moves.filter((move) => move.from !== move.to);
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

export interface Discount {
  /** What each file would hold if git alone had changed it. The rest of its change is the call's. */
  versions: Map<Name, Version | undefined>;
  /** Files in which git overwrote uncommitted changes to the same lines. */
  overwritten: Name[];
}

/** Works out git's share of `changes`, whose names start at `directory`, the top of the repository. */
export async function discountMoves(
  { archive, git, directory }: { archive: Archive; git: Git; directory: string },
  moves: HeadMove[],
  changes: Change[],
  { before, after }: Record<'before' | 'after', RepositoryState>,
): Promise<Discount> {
  const changed = new Map(changes.map((change) => [change.name, change]));
  const discount: Discount = { versions: new Map(), overwritten: [] };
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
      const current = discount.versions.has(name) ? discount.versions.get(name) : start;
      const isWhollyGits = current === each.from && end === each.to;
      if (isWhollyGits || mergesLeft-- <= 0) {
        discount.versions.set(name, end);
        continue;
      }
      const [from, to] = await Promise.all([each.from, each.to].map((version) => importBlob(archive, git, version)));
      // git wrote it through a filter, such as LFS or a change of line endings, so it differs from the commit.
      const isFiltered = end !== to && untouched.has(name) && !staged.has(name);
      if (move.isReset && !isFiltered && (await mergeFile(archive, end, { from, to })) !== end) continue;
      const merged = isFiltered ? end : await mergeFile(archive, current, { from, to });
      if (merged !== CONFLICT) discount.versions.set(name, merged);
      else if (move.mayOverwrite && end === to && move.from === before.commit) discount.overwritten.push(name);
      else discount.versions.set(name, end);
    }
  }
  return discount;
}

/** Copies a blob of the repository's into the archive, whose id for it differs if the repository uses SHA-256. */
async function importBlob(archive: Archive, git: Git, version: Version | undefined): Promise<Version | undefined> {
  if (!version) return undefined;
  const { output } = await git(['cat-file', 'blob', contentOf(version)]);
  return `${modeOf(version)} ${await archive.saveBlob(output)}`;
}
