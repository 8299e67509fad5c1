import type { Recall } from '../../../storage/recalls.ts';
import type { Archive } from '../snapshots/archive.ts';
import type { Change, Snapshot } from '../snapshots/snapshot.ts';

/**
 * Saves one side of some changes for a recall, and the other as its base. `whole` has the modes of the kept side.
 * Only these files are held, so that deleting a conversation still frees the rest of its snapshots.
 */
export async function keep(
  archive: Archive,
  whole: Snapshot,
  changes: Change[],
  side: 'from' | 'to',
): Promise<Pick<Recall, 'files' | 'kept' | 'base'>> {
  const save = (which: typeof side) =>
    archive.saveSome(
      whole,
      changes.map((change) => [change.name, change[which]]),
    );
  const [kept, base] = await Promise.all([save(side), save(side === 'to' ? 'from' : 'to')]);
  return { files: changes.length, kept: kept.id, base: base.id };
}
