import { AgtError } from '../../../base/errors.ts';
import type { Doubt } from '../../../protocol/shapes/doubt.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Store } from '../../../storage/store.ts';
import { textOf } from '../../../system/names.ts';
import type { Archive } from '../snapshots/archive.ts';
import { Patch } from '../snapshots/patch.ts';
import type { Delta } from '../snapshots/snapshot.ts';
import { forwards } from './history.ts';

/** What a conversation has changed and not had taken back. */
export interface Changes {
  patch: Patch;
  /** False if some of its runs have no snapshots. */
  isWhole: boolean;
  /** Files of the patch whose changes may be somebody else's, and why. */
  uncertain: Map<string, Doubt>;
}

/** `inCopy` is what it changed in its copy, if it has one. The change sets in `except` are left out. */
export async function changesOf(
  store: Store,
  archive: Archive,
  { id, name }: Conversation,
  { home, inCopy, except }: { home: string; inCopy: Delta[]; except: Set<number> },
): Promise<Changes> {
  const changeSets = store.changeSets
    .ofFamily(store.workspaces.familyOf(id))
    .filter(({ conversation, root, details }) => conversation === id && root === home && !details.pick)
    .filter((each) => !except.has(each.id) && ['applied', 'withdrawn', 'unrecorded'].includes(each.state));
  const recorded = changeSets.filter(({ state }) => state !== 'unrecorded');
  if (inCopy.length + recorded.length === 0 && changeSets.length > 0) {
    throw new AgtError(`There are no snapshots of ${name ?? id}'s runs. \`agt log ${id}\` shows what it did.`);
  }
  const uncertain = new Map<string, Doubt>();
  for (const changeSet of recorded) {
    const doubt = changeSet.details.uncertain;
    const [delta] = doubt ? await forwards(archive, [changeSet]) : [];
    for (const change of delta?.changes ?? []) if (doubt) uncertain.set(textOf(change.name), doubt);
  }
  const whole = recorded.map((each) => ({
    ...each,
    details: { ...each.details, spared: undefined, taken: undefined },
  }));
  const patch = await Patch.of(archive, [...inCopy, ...(await forwards(archive, whole))]);
  return { patch, isWhole: recorded.length === changeSets.length, uncertain };
}
