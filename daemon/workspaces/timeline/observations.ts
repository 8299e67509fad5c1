import type { Stats } from 'node:fs';
import { directoryOf, inBatches, inspect, type Name, parentsOf, pathOf } from '../../../system/names.ts';
import { contentOf, EMPTY_FILE, modeOf } from '../plumbing/git.ts';
import type { Folder } from '../snapshots/folder.ts';
import type { Change, Delta } from '../snapshots/snapshot.ts';
import { CLOCK_LAG_MS, type Observation } from './evidence.ts';

export interface Observed extends Observation {
  /** Undefined for a directory, and for a file that no snapshot holds. */
  change?: Change;
  file?: Stats;
}

/** Looks on disk at what a delta changes. A file's times say nothing if it has changed again since `checkpointAt`. */
export function observe(
  root: string,
  { changes, directories, skipped }: Delta,
  checkpointAt: number,
): Promise<Observed[]> {
  const deleted = new Set(changes.flatMap(({ from, to }) => (from && !to ? contentOf(from) : [])));
  const made = new Set(directories.flatMap(({ name, from }) => (from === undefined ? name : [])));
  const look = (name: Name) => inspect(pathOf(root, name)).catch(() => undefined);
  const kindOf = ({ from, to }: Change): Observation['kind'] => {
    if (!to || modeOf(to) === '120000' || contentOf(to) === contentOf(EMPTY_FILE)) return 'structural';
    if (from) return contentOf(from) === contentOf(to) ? 'structural' : 'edited';
    return modeOf(to) === '100755' || deleted.has(contentOf(to)) ? 'structural' : 'created';
  };
  const changed: Observed[] = [
    ...skipped.map((name) => ({ name, kind: 'structural' as const })),
    ...directories.map(({ name }) => ({ name, kind: 'structural' as const })),
    ...changes.map((change) => ({ name: change.name, kind: kindOf(change), change })),
  ];
  return inBatches(changed, async (each) => {
    const file = await look(each.name);
    const { ctimeMs = Infinity } = file ?? (await look(directoryOf(each.name))) ?? {};
    const times = ctimeMs <= checkpointAt + 1 && { changedAt: ctimeMs, writtenAt: file?.mtimeMs };
    const newDirectory = parentsOf(each.name).find((parent) => made.has(`${parent}/`));
    return { ...each, ...times, file, newDirectory };
  });
}

/** New files that were born before the call began, and are no known file renamed. Each may be the only copy. */
export async function movedIn(folder: Folder, observed: Observed[], callBegan: number): Promise<Name[]> {
  const changes = observed.flatMap(({ change }) => change ?? []);
  const known = new Set(changes.flatMap(({ from }) => (from ? contentOf(from) : [])));
  const older = observed.filter(({ change, file }) => {
    const isStranger = change?.to && !change.from && !change.blind && !known.has(contentOf(change.to));
    return isStranger && file?.birthtimeMs && file.birthtimeMs < callBegan - CLOCK_LAG_MS;
  });
  const renamed = older.length > 0 && changes.some(({ to }) => !to) ? await folder.missingInodes() : undefined;
  return older.filter(({ file }) => !renamed?.has((file?.ino ?? 0) % 2 ** 32)).map(({ name }) => name);
}
