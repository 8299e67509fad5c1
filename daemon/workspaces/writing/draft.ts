import { directoryOf, type Name, parentsOf } from '../../../system/names.ts';
import { modeOf, SYMLINK, type Version } from '../plumbing/git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { filesIn } from '../snapshots/delta.ts';
import { CONFLICT, mergeFile } from '../snapshots/merge.ts';
import { Modes, withExecutable } from '../snapshots/modes.ts';
import { type Change, type Delta, type DirectoryChange, type Snapshot, unseenIn } from '../snapshots/snapshot.ts';

/** What a directory would hold after some deltas were merged into it. Nothing on disk changes. */
export class Draft {
  /** Files that the deltas change, or may, in a way that no snapshot holds. */
  readonly skipped = new Set<Name>();
  /** Files whose changes the deltas leave out, because they may be somebody else's. */
  readonly uncertain = new Set<Name>();
  readonly #conflicts = new Set<Name>();
  readonly #changes = new Map<Name, Change>();
  readonly #directories = new Map<Name, DirectoryChange>();
  readonly #modes: Modes;
  readonly #isUnseen: (name: Name) => boolean;

  private constructor(
    private readonly archive: Archive,
    readonly start: Snapshot,
    private readonly files: Map<Name, Version>,
  ) {
    this.#modes = new Modes(start);
    // Ignored files that a delta touches were taken into `start`, so one that it lacks is absent.
    this.#isUnseen = unseenIn({ ...start, ignored: [] });
  }

  static async of(archive: Archive, start: Snapshot): Promise<Draft> {
    return new Draft(archive, start, await filesIn(archive.git, start.tree));
  }

  async merge(deltas: Delta[]): Promise<this> {
    for (const { changes, directories, skipped, uncertain = [] } of deltas) {
      for (const name of skipped) this.skipped.add(name);
      for (const name of uncertain) this.uncertain.add(name);
      for (const change of changes) await this.#mergeFile(change);
      for (const change of directories) {
        this.#directories.set(change.name, { ...(this.#directories.get(change.name) ?? change), to: change.to });
      }
    }
    return this;
  }

  get changes(): Change[] {
    return [...this.#changes.values()].filter(({ from, to, fromMode, toMode }) => from !== to || fromMode !== toMode);
  }

  /** What the deltas ask for. A directory that holds other files, or has been changed since, stays as it is. */
  get directories(): DirectoryChange[] {
    return [...this.#directories.values()].filter(({ from, to }) => from !== to);
  }

  /** Files that cannot be merged, and those that would have to be a file and a directory at once. */
  get conflicts(): Name[] {
    const added = this.changes.filter(({ from, to }) => to && !from);
    const clashes = added.flatMap(({ name }) => parentsOf(name).filter((parent) => this.files.has(parent)));
    return [...this.#conflicts, ...clashes];
  }

  async save(): Promise<Snapshot> {
    const { changes, directories, start, archive } = this;
    if (changes.length + directories.length === 0) return start;
    const modes = new Modes(this.#modes.facts);
    for (const { name, to } of directories) if (to !== undefined) modes.note(name, to);
    const entries = changes.map(({ name, to }): [Name, Version | undefined] => [name, to]);
    const tree = await archive.buildTree(entries, start.tree);
    return archive.save({ ...start, ...modes.facts, tree, empty: this.#emptyDirectories() });
  }

  async #mergeFile(change: Change): Promise<void> {
    const { name } = change;
    const current = this.files.get(name);
    const isHidden = !current && this.#isUnseen(name);
    if (change.blind && (isHidden || (current && current !== change.to))) return void this.skipped.add(name);
    const to = isHidden ? CONFLICT : await mergeFile(this.archive, current, change);
    if (to === CONFLICT) return void this.#conflicts.add(name);

    const mode = this.#modes.ofFile(name, current);
    const wanted = mode === undefined || mode === change.fromMode ? change.toMode : mode;
    const isFile = to !== undefined && modeOf(to) !== SYMLINK;
    const toMode = isFile && wanted !== undefined ? withExecutable(wanted, modeOf(to) === '100755') : undefined;
    this.#changes.set(name, { ...(this.#changes.get(name) ?? { name, from: current, fromMode: mode }), to, toMode });
    this.#modes.note(name, toMode);
    if (to) this.files.set(name, to);
    else this.files.delete(name);
  }

  #emptyDirectories(): Name[] {
    const withParents = (names: Iterable<Name>) =>
      new Set([...names].flatMap((name) => parentsOf(name).map((parent) => `${parent}/`)));
    const filled = withParents(new Set([...this.files.keys()].map(directoryOf)));
    const emptied = this.changes.flatMap(({ name, to }) => (to ? [] : name));
    const made = this.directories.flatMap(({ name, from }) => (from === undefined ? name : []));
    const removed = new Set(this.directories.flatMap(({ name, to }) => (to === undefined ? name : [])));
    const remaining = [...withParents([...this.start.empty, ...emptied, ...made])].filter((name) => !removed.has(name));
    const isBlocked = (name: Name) => parentsOf(name).some((parent) => this.files.has(parent));
    return [...withParents(remaining)].filter((name) => !filled.has(name) && !isBlocked(name)).sort();
  }
}
