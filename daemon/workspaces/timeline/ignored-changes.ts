import type { IgnoredChange } from '../../../storage/change-sets.ts';
import { inBatches, inspect, type Name, pathOf } from '../../../system/names.ts';
import { databaseOf, databasesAmong } from '../snapshots/databases.ts';
import type { IgnoredState } from '../snapshots/ignored-files.ts';
import type { Change } from '../snapshots/snapshot.ts';

export interface IgnoredChanges {
  changes: IgnoredChange[];
  /** What was deleted, and no checkpoint holds: directories first. */
  lost: Name[];
  /** Files that changed, and are not held on both sides. */
  altered: Name[];
}

/** How the ignored files differ between two checkpoints. */
export async function ignoredChangesBetween(
  root: string,
  before: IgnoredState,
  after: IgnoredState,
): Promise<IgnoredChanges> {
  if (before === after) return { changes: [], lost: [], altered: [] };
  const earlier = new Map(before.files.map(({ name, ...file }) => [name, file]));
  const later = new Map(after.files.map(({ name, ...file }) => [name, file]));
  const stillThere = new Set([...after.unheld, ...later.keys()]);
  const missing = [...before.unheld, ...earlier.keys()].filter((name) => !stillThere.has(name));
  // A name also leaves the list when the ignore rules change.
  const found = await inBatches(missing, (name) => inspect(pathOf(root, name)).catch(() => true));
  const deleted = new Set(missing.filter((_, at) => !found[at]));
  const wasUnheld = new Set(before.unheld);

  const [stampsBefore, stampsAfter] = [before, after].map(stampsOf);
  const altered = [...(before.stamps ?? []), ...(after.stamps ?? [])].flatMap(([name]) => {
    const [from, to] = [stampsBefore?.get(name), stampsAfter?.get(name)];
    return from && to && from !== to ? name : [];
  });
  // Half of a database must not go back.
  const partlyHeld = new Set([...before.unheld, ...after.unheld].map(databaseOf));

  const changes = [...new Set([...earlier.keys(), ...later.keys()])]
    .map((name) => ({ name, from: earlier.get(name), to: later.get(name) }))
    .filter(({ name, from, to }) => (to ? from || !wasUnheld.has(name) : deleted.has(name)))
    .filter(({ name }) => !partlyHeld.has(databaseOf(name)))
    .filter(({ from, to }) => from?.version !== to?.version || from?.mode !== to?.mode);
  const lost = before.unheld.filter((name) => deleted.has(name));
  lost.sort((a, b) => Number(b.endsWith('/')) - Number(a.endsWith('/')));
  return { changes, lost, altered: [...new Set(altered)] };
}

const stampsOf = ({ files, stamps = [] }: IgnoredState): Map<Name, string> =>
  new Map([...files.map(({ name, version }): [Name, string] => [name, version]), ...stamps]);

/** Adds the unchanged files of each database that changed, so that undo knows its whole state on either side. */
export function withWholeDatabases(
  changes: IgnoredChange[],
  before: IgnoredState,
  after: IgnoredState,
): IgnoredChange[] {
  const changed = new Set(changes.map(({ name }) => name));
  const touched = new Set([...changed].map(databaseOf));
  const databases = databasesAmong([...before.files, ...after.files].map(({ name }) => name));
  const unchanged = before.files.filter(
    ({ name }) => !changed.has(name) && touched.has(databaseOf(name)) && databases.has(databaseOf(name)),
  );
  return [...changes, ...unchanged.map(({ name, ...file }) => ({ name, from: file, to: file }))];
}

export const asChange = ({ name, from, to }: IgnoredChange): Change => ({
  name,
  from: from?.version,
  to: to?.version,
  fromMode: from?.mode,
  toMode: to?.mode,
  toMtime: to?.mtime,
});
