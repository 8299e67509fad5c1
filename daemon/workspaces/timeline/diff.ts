import { AgtError } from '../../../base/errors.ts';
import type { Doubt } from '../../../protocol/shapes/doubt.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Store } from '../../../storage/store.ts';
import { textOf } from '../../../system/names.ts';
import type { Folder } from '../snapshots/folder.ts';
import { Patch } from '../snapshots/patch.ts';
import { type Delta, filterDelta, isEmpty, NO_DELTA, type Snapshot, scopeOf } from '../snapshots/snapshot.ts';
import { globallyIgnored } from './global-ignores.ts';
import { backwards, forwards } from './history.ts';
import { clashesWithPulled } from './pulled.ts';
import { withoutReverted } from './reverted.ts';

/** What a conversation has changed and not had taken back. */
export interface ConversationDiff {
  patch: Patch;
  /** False if some of the conversation's runs have no snapshots. */
  isWhole: boolean;
  /** Files of the patch whose changes may be somebody else's, and why. */
  uncertain: Map<string, Doubt>;
}

interface Sources {
  /** What the conversation changed in its copy, if it has one. */
  inCopy: Delta[];
  /** The ids of change sets to leave out. */
  except: Set<number>;
  /** The person's directory as it is now. If that fails, the diff is of the files as the conversation left them. */
  now(): Promise<Snapshot>;
}

/** `folder` is the person's directory. */
export async function diffOf(
  store: Store,
  folder: Folder,
  { id, name }: Conversation,
  { inCopy, except, now }: Sources,
): Promise<ConversationDiff> {
  const { archive, root: home } = folder;
  const changeSets = store.changeSets
    .ofFamily(store.workspaces.familyOf(id))
    .filter(({ conversation, root, details }) => conversation === id && root === home && !details.pick)
    .filter((each) => !except.has(each.id) && ['applied', 'withdrawn', 'unrecorded'].includes(each.state));
  const recorded = changeSets.filter(({ state }) => state !== 'unrecorded');
  if (inCopy.length + recorded.length === 0 && changeSets.length > 0) {
    throw new AgtError(`There are no snapshots of ${name ?? id}'s runs. \`agt log ${id}\` shows what it did.`);
  }
  // Work that a pick took back, or that is in a copy, is not to be found in the person's directory.
  const isAllAtHome = inCopy.length === 0 && recorded.every(({ state }) => state === 'applied');
  const standing = isAllAtHome ? await withoutReverted(archive, recorded, now) : recorded;
  const uncertain = new Map<string, Doubt>();
  for (const changeSet of standing) {
    const doubt = changeSet.details.uncertain;
    const [delta] = doubt ? await forwards(archive, [changeSet]) : [];
    for (const change of delta?.changes ?? []) if (doubt) uncertain.set(textOf(change.name), doubt);
  }
  const whole = standing.map((each) => ({
    ...each,
    details: { ...each.details, spared: undefined, taken: undefined },
  }));
  const all = [...inCopy, ...(await forwards(archive, whole))];
  const changed = all.flatMap(({ changes }) => changes.map(({ name }) => name));
  const ignored = await globallyIgnored(home, [...new Set(changed)]);
  const isShown = scopeOf({ except: ignored });
  const deltas = [...all.map((delta) => filterDelta(delta, isShown)), { ...NO_DELTA, skipped: ignored }];
  const present = isAllAtHome && !deltas.every(isEmpty) ? await now().catch(() => undefined) : undefined;
  if (present) {
    const work = { changeSets: standing, reversals: await backwards(archive, standing, false) };
    for (const clash of await clashesWithPulled(store, folder, work, async () => present))
      uncertain.set(textOf(clash.name), 'pulled');
  }
  const patch = await Patch.of(archive, deltas, present);
  return { patch, isWhole: recorded.length === changeSets.length, uncertain };
}
