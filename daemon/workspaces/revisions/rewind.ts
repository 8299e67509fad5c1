import { AgtError } from '../../../base/errors.ts';
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Store } from '../../../storage/store.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import type { Project } from '../snapshots/project.ts';
import { historyOf, idsOf } from '../timeline/history.ts';
import { isEmptyReplay, planReplay, replay } from './replay.ts';
import {
  type Leeway,
  markPutBack,
  markTakenBack,
  type Outcome,
  type RevisionContext,
  requireIdle,
  UNCHANGED,
} from './revision.ts';
import { requirePresent } from './set-aside.ts';
import { requireRecorded } from './undo.ts';

export interface FileRewind extends Leeway {
  what: string;
  /** Takes back what the conversation changed from this entry on. */
  from?: number;
  /** Then puts back these change sets, which an earlier rewind took. */
  restore?: number[];
  /** Runs in the transaction that makes the rewind final, with the ids of the change sets that were taken back. */
  commit(takenBack: number[]): void;
}

/** The files' part of a rewind, or of its redo. */
export function rewindFiles(
  context: RevisionContext,
  { folder }: ArchiveHandle,
  project: Project,
  conversation: Conversation,
  { what, from, restore = [], force = false, ask, except, commit }: FileRewind,
): Promise<Outcome> {
  const { store } = context;
  return folder(project.root).exclusively(async () => {
    requireIdle(context, [conversation.id]);
    const own = historyOf(store, conversation.id).filter((changeSet) => changeSet.conversation === conversation.id);
    const history = own.filter(({ root }) => root === project.root);
    const later = from === undefined ? [] : changeSetsFrom(store, own, project, from);
    const wanted = new Set(restore);
    const restored = own.filter(({ id, state }) => wanted.has(id) && state === 'rewound');
    const plan = await planReplay(context, folder(project.root), {
      takeBack: later,
      putBack: restored,
      force,
      history,
    });
    const record = (spared = new Set<string>()) => {
      requireIdle(context, [conversation.id]);
      markPutBack(store, idsOf(restored), store.workspaces.familyOf(conversation.id));
      commit(markTakenBack(store, later, 'rewound', { force, spared }));
    };
    if (!isEmptyReplay(plan)) {
      const revision = { project, what, workspace: conversation.workspace, commit: record };
      const isVetted = force !== true && restored.length === 0;
      const vet = isVetted ? requirePresent(folder(project.root), later, 'the conversation', 'rewind') : undefined;
      return replay(context, folder(project.root), plan, { ...revision, force, ask, except, vet });
    }
    store.transaction(record);
    return UNCHANGED;
  });
}

/** The applied change sets since the entry `from`. Throws if taking them back would not restore the files of that time. */
function changeSetsFrom(store: Store, own: ChangeSet[], { root }: Project, from: number): ChangeSet[] {
  const refusal = (why: string, advice: string) =>
    new AgtError(`Nothing was changed: ${why}. ${advice}, or add \`--only conversation\`.`);
  const standing = own.filter(({ state }) => state === 'applied' || state === 'unrecorded');
  const later = standing.filter(({ entry, message }) => (entry ?? message ?? 0) >= from);
  const { conversation = '' } = own[0] ?? {};
  if (from <= (store.workspaces.copyOf(conversation)?.entry ?? 0)) {
    throw refusal('that is from before this fork had files of its own', 'Start another there with `agt fork --at`');
  }
  if (later.some((changeSet) => changeSet.root !== root)) {
    throw refusal('some of that work was done on the other side of a pick', 'Take the pick back with `agt undo`');
  }
  const { message } = store.runs.of(conversation).findLast((run) => (run.message ?? Infinity) <= from) ?? {};
  if (message !== from && standing.some((each) => each.message === message && each.entry === null)) {
    throw refusal(
      'an earlier version of agt recorded that run only as a whole',
      `Go back to its start with \`--to ${message}\``,
    );
  }
  requireRecorded(store, later);
  return later;
}
