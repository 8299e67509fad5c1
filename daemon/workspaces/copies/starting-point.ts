// What a new copy starts from, and what a pick of it will be measured against.
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import type { Name } from '../../../system/names.ts';
import type { Core } from '../../core/core.ts';
import type { Archive } from '../snapshots/archive.ts';
import type { Project } from '../snapshots/project.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';
import { unfinishedChangeSets, withoutChanges } from './unfinished-runs.ts';
import { ignoring, untrackedSecrets } from './without-secrets.ts';

export interface Original extends Project {
  /** The conversation that is copied, and an agent that asked for the copy. The copy gets their unfinished work. */
  conversation: string;
  askedBy: string | undefined;
  /** For a copy of the past: the first change set of the run whose start is meant. */
  moment: ChangeSet | undefined;
  /** Its files, now or at that moment. */
  snapshot: Snapshot;
  forContainer: boolean;
}

export interface StartingPoint extends Pick<Copy, 'family' | 'inherits'> {
  snapshot: Snapshot;
  /** The files in which `snapshot` leaves out the unfinished work of other runs. */
  leftOut: Name[];
  /** The copy that the files come from, unless they are the person's own. */
  parent: Copy | undefined;
  /** The person's files that a copy descends from, given those that it has when it is made. */
  baseOf(start: Snapshot): Promise<Snapshot>;
}

export async function startingPointOf(
  { store, conversations }: Core,
  archive: Archive,
  original: Original,
): Promise<StartingPoint> {
  const { home, conversation, askedBy = conversation, moment } = original;
  const ownerOf = (id: string) => conversations.delegationChain(id).at(-1)?.id ?? id;
  const family = store.workspaces.familyOf(ownerOf(conversation));
  const parent = store.workspaces.copiesOf(family).find(({ root }) => root === (moment ?? original).root);

  const ofOthers = parent ? [] : unfinishedChangeSets(store, home, [conversation, askedBy].map(ownerOf));
  const unfinished = ofOthers.filter(({ id }) => !moment || id < moment.id);
  const { snapshot, names: leftOut } = await withoutChanges(archive, home, original.snapshot, unfinished);
  const applied = parent?.inherits ?? appliedAt(store.changeSets.ofFamily(family), home, moment);

  const parentBase = parent && (await archive.load(parent.base));
  const secrets = original.forContainer ? await untrackedSecrets(archive, home, parentBase ?? snapshot) : [];
  return {
    family,
    parent,
    leftOut,
    inherits: applied.filter((id) => !unfinished.some((each) => each.id === id)),
    snapshot: await ignoring(archive, snapshot, secrets),
    baseOf: (start) => ignoring(archive, parentBase ?? start, secrets),
  };
}

/** The change sets whose changes were in `home` as `moment` began, or are there now. */
function appliedAt(changeSets: ChangeSet[], home: string, moment: ChangeSet | undefined): number[] {
  const { id: limit, started } = moment ?? { id: Infinity, started: Infinity };
  const atHome = changeSets.filter(({ root }) => root === home);
  const applied = new Set(
    atHome
      .filter((changeSet) => changeSet.state === 'applied' || (changeSet.undone ?? 0) > started)
      .map(({ id }) => id),
  );
  for (const { id, state, details } of atHome.toReversed()) {
    if (id < limit || state === 'undone' || state === 'dropped') continue;
    for (const each of details.pick?.withdrew ?? []) applied.add(each);
    for (const each of details.pick?.reinstated ?? []) applied.delete(each);
  }
  return [...applied].filter((id) => id < limit);
}
