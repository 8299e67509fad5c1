// What undo, rewind and pick take out of the files, short of other people's work.
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Name } from '../../../system/names.ts';
import type { Folder } from '../snapshots/folder.ts';
import { type Delta, filterDelta, NO_DELTA, scopeOf } from '../snapshots/snapshot.ts';
import { type Force, isForced } from '../timeline/history.ts';
import { clashesWithPulled } from '../timeline/pulled.ts';
import { backwardsPast, withoutReverted } from '../timeline/reverted.ts';
import { explainScanOf, type RevisionContext } from './revision.ts';

interface Reversal {
  deltas: Delta[];
  /** Files that the caller must spare, since other people's commits have changed the same lines. */
  pulled: Name[];
}

/** Change sets in `history` may lie under these, and be taken back already. The caller holds the folder `exclusively`. */
export async function planReversal(
  { store }: RevisionContext,
  folder: Folder,
  changeSets: ChangeSet[],
  force: Force,
  history: ChangeSet[] = [],
): Promise<Reversal> {
  const { archive } = folder;
  const standing = force === true ? changeSets : await withoutReverted(archive, changeSets, () => folder.scan());
  const reversals = await backwardsPast(archive, standing, force, force ? history : []);
  const now = (include: Name[]) => folder.scan({ include }).catch(explainScanOf(folder.root));
  const clashes = await clashesWithPulled(store, folder, { changeSets, reversals }, now);
  const forced = clashes.filter(({ name }) => isForced(force, name));
  const isMerged = scopeOf({ except: forced.map(({ name }) => name) });
  return {
    deltas: [...reversals.map((delta) => filterDelta(delta, isMerged)), { ...NO_DELTA, changes: forced }],
    pulled: clashes.map(({ name }) => name).filter(isMerged),
  };
}
