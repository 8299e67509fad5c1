import type { IgnoredChange } from '../../../storage/change-sets.ts';
import { inBatches, inspect, type Name, pathOf } from '../../../system/names.ts';
import type { IgnoredState } from '../snapshots/ignored-files.ts';
import type { Change } from '../snapshots/snapshot.ts';

/** How the ignored files differ between two checkpoints. `lost` were deleted, and no checkpoint holds them: directories first. */
export async function ignoredChangesBetween(
  root: string,
  before: IgnoredState,
  after: IgnoredState,
): Promise<{ changes: IgnoredChange[]; lost: Name[] }> {
  if (before === after) return { changes: [], lost: [] };
  const earlier = new Map(before.files.map(({ name, ...file }) => [name, file]));
  const later = new Map(after.files.map(({ name, ...file }) => [name, file]));
  const stillThere = new Set([...after.unheld, ...later.keys()]);
  const missing = [...before.unheld, ...earlier.keys()].filter((name) => !stillThere.has(name));
  // A name also leaves the list when the ignore rules change.
  const found = await inBatches(missing, (name) => inspect(pathOf(root, name)).catch(() => true));
  const deleted = new Set(missing.filter((_, at) => !found[at]));
  const wasUnheld = new Set(before.unheld);

  const changes = [...new Set([...earlier.keys(), ...later.keys()])]
    .map((name) => ({ name, from: earlier.get(name), to: later.get(name) }))
    .filter(({ name, from, to }) => (to ? from || !wasUnheld.has(name) : deleted.has(name)))
    .filter(({ from, to }) => from?.version !== to?.version || from?.mode !== to?.mode);
  const lost = before.unheld.filter((name) => deleted.has(name));
  return { changes, lost: lost.sort((a, b) => Number(b.endsWith('/')) - Number(a.endsWith('/'))) };
}

export const asChange = ({ name, from, to }: IgnoredChange): Change => ({
  name,
  from: from?.version,
  to: to?.version,
  fromMode: from?.mode,
  toMode: to?.mode,
  toMtime: to?.mtime,
});
