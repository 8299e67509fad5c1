import type { Folder } from '../snapshots/folder.ts';
import type { Delta, Snapshot } from '../snapshots/snapshot.ts';

/** The delta that gives a copy the files of `target` again, and its present snapshot. Call it `exclusively`. */
export async function deltaBackTo(folder: Folder, target: Snapshot): Promise<Delta & { now: Snapshot }> {
  const now = await folder.scan();
  const delta = await folder.archive.delta(now, target);
  return { ...delta, changes: delta.changes.filter(({ blind }) => !blind), now };
}
