// Reads change sets as the deltas that they stand for.
import { clipEnd } from '../../../base/clip.ts';
import type { ChangeSet, Details, GitChanges } from '../../../storage/change-sets.ts';
import type { Store } from '../../../storage/store.ts';
import { type Name, textOf, withoutParents } from '../../../system/names.ts';
import type { Archive } from '../snapshots/archive.ts';
import { type Delta, filterDelta, NO_DELTA, namesIn, scopeOf } from '../snapshots/snapshot.ts';
import { asChange } from './ignored-changes.ts';

/** Enough of a message to tell which run is meant. */
const QUOTED_LENGTH = 60;

/** Which uncertain changes are taken back too: all, none, or those to the paths that the person chose. */
export type Force = boolean | ReadonlySet<string>;

export const isForced = (force: Force, name: Name): boolean =>
  typeof force === 'boolean' ? force : force.has(textOf(name));

/** Whether a file was among those taken back with a change set. */
export const takenBackWith = ({ taken, spared }: Details): ((name: Name) => boolean) =>
  scopeOf({ only: taken, except: spared });

/** The changes in these change sets, oldest first. Of a change set that was taken back in part, only that part. */
export function forwards(archive: Archive, changeSets: ChangeSet[]): Promise<Delta[]> {
  return inTurn(coalesce(changeSets), async (changeSet) => {
    const { details } = changeSet;
    const delta = await ownDelta(archive, changeSet, changeSet.before, changeSet.after);
    return leaveOut(filterDelta(delta, takenBackWith(details)), details.foreign ?? []);
  });
}

/** The deltas that reverse these change sets, newest first. They leave out and name uncertain changes that are not forced. */
export function backwards(archive: Archive, changeSets: ChangeSet[], force: Force): Promise<Delta[]> {
  return inTurn(coalesce(changeSets).reverse(), async (changeSet) => {
    return reversalOf(changeSet, await ownDelta(archive, changeSet, changeSet.after, changeSet.before), force);
  });
}

/** As `forwards`, for ignored files. They are kept apart, since only undo, redo and rewind may touch them. */
export const ignoredForwards = (changeSets: ChangeSet[]): Delta[] =>
  changeSets.map(({ details }) =>
    filterDelta({ ...NO_DELTA, changes: details.ignored?.map(asChange) ?? [] }, takenBackWith(details)),
  );

/** As `backwards`, for ignored files. */
export const ignoredBackwards = (changeSets: ChangeSet[], force: Force): Delta[] =>
  changeSets.toReversed().map((changeSet) => {
    const changes = changeSet.details.ignored?.map(reversed).map(asChange) ?? [];
    const skipped = (changeSet.state === 'applied' && changeSet.details.altered) || [];
    return reversalOf(changeSet, { ...NO_DELTA, changes, skipped }, force);
  });

/** What reverses the changes to repositories in the applied ones among these change sets, newest first. */
export const gitBackwards = (changeSets: ChangeSet[]): GitChanges[] =>
  changeSets
    .flatMap(({ state, details }) => (state === 'applied' && details.repositories) || [])
    .map((each) => ({ ...each, index: each.index.map(reversed), pushed: each.dropped, dropped: each.pushed }))
    .reverse();

export const reversed = <T extends { from?: unknown; to?: unknown }>(change: T): T => ({
  ...change,
  from: change.to,
  to: change.from,
});

/** Narrows the reverse of a change set to what is still applied, and leaves out what is uncertain and not forced. */
function reversalOf({ state, entry, details }: ChangeSet, whole: Delta, force: Force): Delta {
  const { foreign = [], uncertain, job = null } = details;
  const wasTakenBack = takenBackWith(details);
  const delta = state === 'undone' ? filterDelta(whole, (name) => !wasTakenBack(name)) : whole;
  const kept = (uncertain ? namesIn(delta) : foreign).filter((name) => !isForced(force, name));
  return { ...leaveOut(delta, kept), doubt: { reason: uncertain ?? 'gap', call: uncertain === 'job' ? job : entry } };
}

/** For a pick: only the merging of the winner's copy, without what it took back of others'. */
export function asMerge(changeSet: ChangeSet): ChangeSet {
  const [before, after] = changeSet.details.pick?.merged ?? [changeSet.before, changeSet.after];
  return { ...changeSet, before, after };
}

export const idsOf = (changeSets: ChangeSet[]): number[] => changeSets.map(({ id }) => id);

/** The change sets of a conversation's family, less those of deleted conversations, which only a pick takes back. */
export const historyOf = (store: Store, conversation: string): ChangeSet[] =>
  store.changeSets
    .ofFamily(store.workspaces.familyOf(conversation))
    .filter((changeSet) => store.conversations.get(changeSet.conversation));

/** The change sets of each run together, and each pick alone. */
export function byRun(changeSets: ChangeSet[]): [ChangeSet, ...ChangeSet[]][] {
  const groups = new Map<number, [ChangeSet, ...ChangeSet[]]>();
  for (const changeSet of changeSets) {
    const key = changeSet.run ?? -changeSet.id;
    const group = groups.get(key);
    if (group) group.push(changeSet);
    else groups.set(key, [changeSet]);
  }
  return [...groups.values()];
}

export function describe(store: Store, { message, conversation, details }: ChangeSet): string {
  if (message === null) return `the ${details.pick ? 'pick' : 'work'} of ${conversation}`;
  return `the run ${quote(store.entries.get(message)?.text ?? '')}`;
}

export function quote(message: string): string {
  const text = message
    .trim()
    .slice(0, 10 * QUOTED_LENGTH)
    .replace(/\s+/g, ' ');
  return `"${clipEnd(text, QUOTED_LENGTH)}"`;
}

/** Joins change sets that follow on from each other, so that a run of a thousand steps is compared once. */
function coalesce(changeSets: ChangeSet[]): ChangeSet[] {
  const isPlain = ({ details: { only, except, uncertain, spared, foreign } }: ChangeSet) =>
    !(only || except || uncertain || spared || foreign?.length);
  const joined: ChangeSet[] = [];
  for (const changeSet of changeSets.filter(({ before, after }) => before !== after)) {
    const last = joined.at(-1);
    const follows = last?.after === changeSet.before && isPlain(last) && isPlain(changeSet);
    if (follows) last.after = changeSet.after;
    else joined.push({ ...changeSet });
  }
  return joined;
}

const ownDelta = async (archive: Archive, { details }: ChangeSet, from: string | null, to: string | null) =>
  filterDelta(await archive.deltaBetween(from, to), scopeOf(details));

const leaveOut = (delta: Delta, names: Name[]): Delta => ({
  ...filterDelta(delta, scopeOf({ except: names })),
  uncertain: withoutParents(names),
});

async function inTurn<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (const item of items) results.push(await work(item));
  return results;
}
