import type { Name } from '../../../system/names.ts';
import { type Git, splitRecords, type Version } from '../plumbing/git.ts';
import { Modes } from './modes.ts';
import {
  type Change,
  type Delta,
  type DirectoryChange,
  differingNames,
  type Snapshot,
  uncapturedChanges,
  unseenIn,
} from './snapshot.ts';

const TREE = '040000';

/** What changed from one snapshot to another, corrected for what each did not see. */
export async function deltaOf(git: Git, from: Snapshot, to: Snapshot): Promise<Delta> {
  const { files, trees } = await differences(git, from.tree, to.tree);
  const before = new Modes(from);
  const after = new Modes(to);
  const unseenBefore = unseenIn(from);
  const unseenAfter = unseenIn(to);
  const remoded = remodedIn(from, to);

  const untouched = remoded.filter((name) => !name.endsWith('/') && !files.has(name));
  for (const [name, version] of untouched.length > 0 ? await filesIn(git, to.tree) : []) {
    const differs = !files.has(name) && before.ofFile(name, version) !== after.ofFile(name, version);
    if (differs) files.set(name, [version, version]);
  }

  const changes: Change[] = [];
  const skipped = uncapturedChanges(from, to);
  for (const [name, [old, now]] of files) {
    const modes = { fromMode: before.ofFile(name, old), toMode: after.ofFile(name, now) };
    if (!now && unseenAfter(name)) skipped.push(name);
    else changes.push({ name, from: old, to: now, ...modes, blind: !old && unseenBefore(name) });
  }

  const emptyBefore = new Set(from.empty);
  const emptyAfter = new Set(to.empty);
  const candidates = [...trees.keys(), ...from.empty, ...to.empty, ...remoded.filter((name) => name.endsWith('/'))];
  const directories = [...new Set(candidates)].flatMap((name): DirectoryChange[] => {
    const isInBoth = !emptyBefore.has(name) && !emptyAfter.has(name);
    const [wasInTree, isInTree] = trees.get(name) ?? [isInBoth, isInBoth];
    const old = wasInTree || emptyBefore.has(name) ? before.ofDirectory(name) : undefined;
    const now = isInTree || emptyAfter.has(name) ? after.ofDirectory(name) : undefined;
    const isHidden = (old === undefined && unseenBefore(name)) || (now === undefined && unseenAfter(name));
    return old === now || isHidden ? [] : [{ name, from: old, to: now }];
  });
  const earlier = new Set(from.dotGits?.map(({ top }) => top));
  const dotGits = to.dotGits?.filter(({ top }) => !earlier.has(top) || trees.get(top)?.[1]);
  return { changes, directories, skipped, dotGits, remakesRoot: from.gone && !to.gone };
}

export async function filesIn(git: Git, tree: string): Promise<Map<Name, Version>> {
  const { output } = await git(['ls-tree', '-r', '-z', tree]);
  // Each record is `100644 blob <40 digits>\t<name>`.
  return new Map(splitRecords(output).map((record) => [record.slice(53), record.slice(0, 7) + record.slice(12, 52)]));
}

/** The files that differ between the two trees, and the directories that only one of them has. */
export async function differences(git: Git, from: string, to: string) {
  const files = new Map<Name, [Version | undefined, Version | undefined]>();
  const trees = new Map<Name, [boolean, boolean]>();
  if (from === to) return { files, trees };
  const { output } = await git(['diff-tree', '-r', '-t', '-z', '--no-renames', from, to]);
  const version = (mode?: string, content?: string) => (mode === '000000' ? undefined : `${mode} ${content}`);
  for (const [, a, b, x, y, name = ''] of output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)) {
    if (a !== TREE && b !== TREE) files.set(name, [version(a, x), version(b, y)]);
    else if (a !== b) trees.set(`${name}/`, [a === TREE, b === TREE]);
  }
  return { files, trees };
}

/** Names whose permissions may differ. A snapshot without a umask does not know its permissions. */
function remodedIn(from: Snapshot, to: Snapshot): Name[] {
  return from.umask === null || to.umask === null ? [] : differingNames(from.modes, to.modes);
}
