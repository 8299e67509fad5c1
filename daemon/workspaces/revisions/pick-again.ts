import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Store } from '../../../storage/store.ts';
import type { Name } from '../../../system/names.ts';
import type { Folder } from '../snapshots/folder.ts';
import { filterDelta, scopeOf } from '../snapshots/snapshot.ts';
import { asMerge, forwards } from '../timeline/history.ts';
import { Conflict } from '../writing/apply.ts';
import { Draft } from '../writing/draft.ts';
import { type Outcome, type RevisionContext, revise, UNCHANGED } from './revision.ts';

/**
 * Brings back a winner's work where the person has since discarded it, or switched away from it. The history says
 * already that it is applied, and so gains nothing. Call it `exclusively`.
 */
export async function pickAgain(context: RevisionContext, folder: Folder, winner: Conversation): Promise<Outcome> {
  const { archive, root } = folder;
  const changeSets = appliedWorkOf(context.store, winner, root);
  const [first] = changeSets;
  if (!first || context.recorder.isRecording(winner.id)) return UNCHANGED;
  // Joined into one delta, since a later change to the same lines would conflict with an earlier one that is still there.
  const whole = await Draft.of(archive, await archive.load(first.before));
  await whole.merge(await forwards(archive, changeSets));
  const delta = await archive.delta(whole.start, await whole.save());
  const revision = {
    project: { home: root, root },
    what: `pick of ${winner.id}`,
    workspace: winner.workspace,
    commit() {},
  };
  const mergeExcept = (except: Name[]) =>
    revise(context, folder, [{ ...filterDelta(delta, scopeOf({ except })), uncertain: except }], revision);
  return mergeExcept(whole.conflicts).catch((error) => {
    // The original's work was there from the start, so edits on top of it are no reason to refuse it.
    if (!(error instanceof Conflict) || first.details.pick) throw error;
    return mergeExcept([...whole.conflicts, ...error.names]);
  });
}

/** A fork's pick and its runs since. For the original, its runs since the latest fork. */
function appliedWorkOf({ workspaces, changeSets }: Store, { id }: Conversation, home: string): ChangeSet[] {
  const family = workspaces.familyOf(id);
  const shared = new Set(family === id && !workspaces.copyOf(id) ? workspaces.copiesOf(family).at(-1)?.inherits : []);
  const own = changeSets
    .ofFamily(family)
    .filter((each) => each.conversation === id && each.root === home && each.state === 'applied')
    .filter((each) => !shared.has(each.id) && !each.details.uncertain);
  const pick = own.findLast(({ details }) => details.pick?.moved);
  return [...(pick ? [asMerge(pick)] : []), ...own.filter(({ details }) => !details.pick)];
}
