import type { Doubt } from '../../../protocol/shapes/doubt.ts';
import { coveredBy, type Name } from '../../../system/names.ts';
import type { Version } from '../plumbing/git.ts';

/** The `.git` of a nested repository. That of a submodule or a worktree is a file, whose text is `link`. */
export interface DotGit {
  top: Name;
  link?: string;
}

/** What a git tree cannot say of a directory. Names of directories end in a slash. */
export interface Facts {
  ignored: Name[];
  /** Files that are too big or cannot be read, each with a stamp that changes when it does. */
  uncaptured: [Name, string][];
  /** Nested repositories. */
  repositories: Name[];
  /** Those of them that still have a `.git`, if any do. */
  dotGits?: DotGit[];
  /** Directories with no file of the tree below them. */
  empty: Name[];
  /** The mask that most of the snapshot's modes follow. A snapshot of format 1 has none, and knows only which files are private. */
  umask: number | null;
  /** Files and directories whose permissions do not follow `umask`. */
  modes: [Name, number][];
  /** Whether the directory itself was missing. */
  gone?: true;
}

/** A directory at one moment. It also says what it did not see, since only the rest is proved to have been absent. */
export interface Snapshot extends Facts {
  id: string;
  /** A git tree, in which the files of nested repositories are like any others. */
  tree: string;
}

export const NO_FACTS: Facts = { ignored: [], uncaptured: [], repositories: [], empty: [], umask: 0o022, modes: [] };

export interface Change {
  name: Name;
  from: Version | undefined;
  to: Version | undefined;
  /** The permissions on either side. A symlink has none. */
  fromMode?: number;
  toMode?: number;
  /** For an ignored file: when its `to` version was written. */
  toMtime?: number;
  /** Whether the file seems new, but may have existed where the earlier snapshot did not look. */
  blind?: boolean;
}

/** A directory's permissions on either side, where it exists. */
export interface DirectoryChange {
  name: Name;
  from: number | undefined;
  to: number | undefined;
}

export interface Delta {
  changes: Change[];
  directories: DirectoryChange[];
  /** Files that changed, or may have, in a way that the snapshots do not hold. */
  skipped: Name[];
  /** Files whose changes are left out, because they may be somebody else's. */
  uncertain?: Name[];
  /** Why the changes are uncertain, and the entry of the call that was running. */
  doubt?: { reason: Doubt; call: number | null };
  /** The nested repositories that only its later side has. */
  dotGits?: DotGit[];
  /** Whether the delta brings back a project that was deleted whole. */
  remakesRoot?: boolean;
}

export const NO_DELTA: Delta = { changes: [], directories: [], skipped: [] };

export const isEmpty = ({ changes, directories, skipped, uncertain = [] }: Delta): boolean =>
  changes.length + directories.length + skipped.length + uncertain.length === 0;

/** Every file and directory that a delta changes. */
export const namesIn = ({ changes, directories }: Delta): Name[] =>
  [...changes, ...directories].map(({ name }) => name);

/** Whether a name is among `only`, if that is given, and not among `except`. */
export function scopeOf({ only, except }: { only?: Name[]; except?: Name[] }): (name: Name) => boolean {
  const included = only && new Set(only);
  const excluded = new Set(except);
  return (name) => (included?.has(name) ?? true) && !excluded.has(name);
}

export function filterDelta(delta: Delta, keeps: (name: Name) => boolean): Delta {
  return {
    ...delta,
    changes: delta.changes.filter(({ name }) => keeps(name)),
    directories: delta.directories.filter(({ name }) => keeps(name)),
    skipped: delta.skipped.filter(keeps),
  };
}

export const unseenIn = ({ ignored, uncaptured }: Pick<Facts, 'ignored' | 'uncaptured'>): ((name: Name) => boolean) =>
  coveredBy([...ignored, ...uncaptured.map(([name]) => name)]);

/** Files that are not held in at least one of the two, and differ. */
export function uncapturedChanges(from: Snapshot, to: Snapshot): Name[] {
  return differingNames(from.uncaptured, to.uncaptured);
}

export function differingNames<Value>(from: Iterable<[Name, Value]>, to: Iterable<[Name, Value]>): Name[] {
  const before = new Map(from);
  const after = new Map(to);
  return [...new Set([...before.keys(), ...after.keys()])].filter((name) => before.get(name) !== after.get(name));
}
