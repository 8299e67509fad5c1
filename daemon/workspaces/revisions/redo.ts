import { AgtError } from '../../../base/errors.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Store } from '../../../storage/store.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import type { Project } from '../snapshots/project.ts';
import { byRun, describe, historyOf, idsOf } from '../timeline/history.ts';
import { pick } from './pick.ts';
import { planReplay, replay } from './replay.ts';
import { markPutBack, type RevisionContext, requireIdle } from './revision.ts';
import { workersIn } from './undo.ts';

/** The change sets of the run or pick that was last undone where the conversation works. */
export function lastUndone(store: Store, { id }: Conversation, project: Project) {
  const undone = historyOf(store, id)
    .filter(({ root, details, conversation }) => root === project.root || (details.pick && conversation === id))
    .filter(({ state }) => state === 'undone')
    .sort((a, b) => (b.undone ?? 0) - (a.undone ?? 0) || a.id - b.id);
  return byRun(undone)[0];
}

/** Puts back what was last undone. */
export async function redo(
  context: RevisionContext,
  handle: ArchiveHandle,
  project: Project,
  conversation: Conversation,
): Promise<Revised> {
  const { store, conversations } = context;
  const latest = () => {
    const changeSets = lastUndone(store, conversation, project);
    if (changeSets) return changeSets;
    throw new AgtError(`Nothing to redo: nothing of ${conversation.name ?? conversation.id} is undone.`);
  };
  const [redoing] = latest();
  if (redoing.details.pick) {
    // Merged afresh, since the winner may have gone on in its copy.
    requireIdle(context, workersIn(store, conversation, redoing));
    return pick(context, handle, redoing.home, conversations.get(redoing.conversation), { redoing });
  }
  const folder = handle.folder(project.root);
  return folder.exclusively(async () => {
    const undone = latest();
    const [{ conversation: owner, family }] = undone;
    const changeSets = undone.toSorted((a, b) => a.id - b.id);
    const what = describe(store, undone[0]);
    requireIdle(context, [conversation.id, owner]);
    const plan = await planReplay(context, folder, { putBack: changeSets });
    const outcome = await replay(context, folder, plan, {
      project,
      what: `redo of ${what}`,
      workspace: conversation.workspace,
      commit: () => markPutBack(store, idsOf(changeSets), family),
    });
    conversations.tellModel(owner, 'workspace', `The person put back the file changes of ${what}.`);
    return { ...outcome, conversation: owner, what };
  });
}
