// A contestant's work is what changed in its copy, less what git did there: pulls, checkouts and stashes.

import type { Copy } from '../../../storage/workspaces.ts';
import type { Name } from '../../../system/names.ts';
import type { Version } from '../plumbing/git.ts';
import { indexOf } from '../plumbing/queries.ts';
import { withoutFilters } from '../plumbing/repository-git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { differences, filesIn } from '../snapshots/delta.ts';
import { CONFLICT, mergeFile } from '../snapshots/merge.ts';
import { Modes } from '../snapshots/modes.ts';
import { type Delta, filterDelta, namesIn, type Snapshot, scopeOf, unseenIn } from '../snapshots/snapshot.ts';
import { type Ancestry, ancestryOf } from './ancestry.ts';
import { Checkouts } from './checkouts.ts';
import { type CopyRepository, openInCopy } from './copy-repository.ts';
import { survives } from './survival.ts';

/** Bounds the search for what a reset left in place. */
const MAX_COMPARED = 100;

export interface OwnWork {
  delta: Delta;
  /** The commits that it pulled or checked out, whose changes `delta` leaves out. */
  builtOn: { prefix: Name; commit: string }[];
  /** Files in which the copy lacks work of the person's that it stashed, reset or left on a branch. `delta` keeps that. */
  spared: Name[];
}

/** What the contestant itself changed between two snapshots of its copy. `end` has the files as they are now. */
export async function ownWork(archive: Archive, copy: Copy, start: Snapshot, end: Snapshot): Promise<OwnWork> {
  const whole = await archive.delta(start, end);
  const baseline = new Baseline(archive, start, end);
  const builtOn: OwnWork['builtOn'] = [];
  const nested = end.repositories.filter((prefix) => whole.changes.some(({ name }) => name.startsWith(prefix)));
  for (const prefix of ['', ...nested]) {
    const repository = await openInCopy(copy, prefix);
    if (!repository) continue;
    const ancestry = await ancestryOf(repository);
    const { bases, setAside } = ancestry;
    const moves = await baseline.movesMade(repository, ancestry);
    for (const commit of bases) if (moves.some(([, to]) => to === commit)) builtOn.push({ prefix, commit });
    const deleted = whole.changes.filter(({ name, to }) => !to && name.startsWith(prefix));
    if (moves.length + setAside.length + deleted.length === 0) continue;
    const { overlooked } = await indexOf(repository.git);
    if (moves.length + setAside.length > 0) await baseline.follow(repository, { moves, setAside }, overlooked);
    for (const { name } of deleted) if (overlooked.has(name.slice(prefix.length))) baseline.remove(name);
  }
  const moved = await baseline.save();
  return { delta: moved === start ? whole : await archive.delta(moved, end), builtOn, spared: baseline.spared };
}

/** The delta of `ownWork`, or every change if git cannot tell. For callers to whom too much is safer than too little. */
export const ownChanges = (archive: Archive, copy: Copy, start: Snapshot, end: Snapshot): Promise<Delta> =>
  ownWork(archive, copy, start, end).then(
    ({ delta }) => delta,
    () => archive.delta(start, end),
  );

/** For a diff: the contestant's own changes since its copy was made. */
export async function changesInCopy(archive: Archive, copy: Copy, end: Snapshot): Promise<Delta> {
  const start = await archive.load(copy.start);
  const own = await ownChanges(archive, copy, start, end);
  if (copy.start === copy.base) return own;
  // In the copy of a copy, git's moves may lie before the fork.
  const whole = await archive.delta(start, end);
  return filterDelta(own, scopeOf({ only: [...namesIn(whole), ...whole.skipped] }));
}

/** The files that a copy would have now if only git had touched them. */
class Baseline {
  readonly spared: Name[] = [];
  readonly #changed = new Map<Name, Version | undefined>();

  constructor(
    private readonly archive: Archive,
    private readonly start: Snapshot,
    private readonly end: Snapshot,
  ) {}

  remove(name: Name): void {
    this.#changed.set(name, undefined);
  }

  /** A reset kept the files if any of the changes that it took off the branch is still in them. */
  async movesMade(repository: CopyRepository, { moves, movesIfSoft }: Ancestry): Promise<Ancestry['moves']> {
    const [reset] = moves;
    if (!reset || !movesIfSoft) return moves;
    const [head, target] = reset;
    const { git, prefix } = repository;
    const after = await filesIn(this.archive.git, this.end.tree);
    const checkouts = await this.#checkoutsOf(repository, after);
    const paths = [...(await differences(git, target, head)).files.keys()];
    for (const path of paths.slice(0, MAX_COMPARED)) {
      const from = await checkouts.versionOf(target, path);
      const to = await checkouts.versionOf(head, path);
      if (await survives(this.archive, from, to, after.get(prefix + path))) return movesIfSoft;
    }
    for (const path of paths) this.spared.push(prefix + path);
    return moves;
  }

  /** Drops the uncommitted changes to files that were set aside and not brought back, and then makes the moves. */
  async follow(
    repository: CopyRepository,
    { moves, setAside }: Pick<Ancestry, 'moves' | 'setAside'>,
    overlooked: Set<Name>,
  ): Promise<void> {
    const { archive, start, end } = this;
    const { git, prefix } = repository;
    const [before, after] = await Promise.all([filesIn(archive.git, start.tree), filesIn(archive.git, end.tree)]);
    const isUnseen = unseenIn(end);
    const checkouts = await this.#checkoutsOf(repository, after);
    const { head } = repository.start;
    for (const path of setAside) {
      const name = prefix + path;
      if (!head || before.get(name) === after.get(name)) continue;
      const committed = await checkouts.versionOf(head, path);
      if (await survives(archive, committed, before.get(name), after.get(name))) continue;
      this.#changed.set(name, committed);
      if (committed !== before.get(name)) this.spared.push(name);
    }
    for (const [from, to] of moves) {
      for (const path of (await differences(git, from, to)).files.keys()) {
        const name = prefix + path;
        const isOutsideCheckout = overlooked.has(path) && !after.has(name);
        if (isUnseen(name) || isOutsideCheckout) continue;
        const arrived = await checkouts.versionOf(to, path);
        const current = this.#changed.has(name) ? this.#changed.get(name) : before.get(name);
        const merged =
          arrived === after.get(name)
            ? arrived
            : await mergeFile(archive, current, { from: await checkouts.versionOf(from, path), to: arrived });
        this.#changed.set(name, merged === CONFLICT ? arrived : merged);
      }
    }
  }

  async #checkoutsOf(repository: CopyRepository, onDisk: Map<Name, Version>): Promise<Checkouts> {
    // A filter may be a script that the contestant has edited.
    return new Checkouts(this.archive, { ...repository, git: await withoutFilters(repository.git) }, onDisk);
  }

  async save(): Promise<Snapshot> {
    const { archive, start, end } = this;
    if (this.#changed.size === 0) return start;
    // git writes a file anew, so a change of its permissions is not the contestant's either.
    const modes = new Modes(start);
    const now = new Modes(end);
    for (const [name, version] of this.#changed) modes.note(name, now.ofFile(name, version));
    // Deletions go first: they make way for a file where a directory was, and the reverse.
    const entries = [...this.#changed].sort(([, a], [, b]) => Number(!!a) - Number(!!b));
    return archive.save({ ...start, ...modes.facts, tree: await archive.buildTree(entries, start.tree) });
  }
}
