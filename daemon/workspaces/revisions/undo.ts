import { AgtError } from '../../../base/errors.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import { DOUBTS } from '../../../protocol/shapes/doubt.ts';
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Store } from '../../../storage/store.ts';
import { listNames, type Name, nameOf } from '../../../system/names.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import type { Project } from '../snapshots/project.ts';
import { byRun, describe, historyOf } from '../timeline/history.ts';
import { isEmptyReplay, planReplay, replay } from './replay.ts';
import { exceptedIn, type Leeway, markPutBack, markTakenBack, type RevisionContext, requireIdle } from './revision.ts';
import { branchWithWorkOf, requirePresent } from './set-aside.ts';

/** Takes back the last run or pick that changed files where the conversation works. Its family shares that history. */
export function undo(
  context: RevisionContext,
  { folder }: ArchiveHandle,
  project: Project,
  conversation: Conversation,
  { force = false, ask, except }: Leeway,
): Promise<Revised> {
  const { store } = context;
  return folder(project.root).exclusively(async () => {
    const history = historyOf(store, conversation.id).filter(({ root }) => root === project.root);
    requireIdle(context, [conversation.id, ...workersIn(store, conversation, project)]);
    // With `force`, what an earlier undo of a run left alone is taken back too.
    const isStanding = ({ state, details }: ChangeSet) =>
      state === 'unrecorded' ||
      (state === 'applied' && (force === true || !details.passed)) ||
      (state === 'undone' && force === true && (details.spared ?? details.taken) !== undefined);

    for (const newestFirst of byRun(history.filter(isStanding).reverse())) {
      const [last] = newestFirst;
      const changeSets = newestFirst.toReversed();
      requireRecorded(store, changeSets);
      const plan = await planReplay(context, folder(project.root), { takeBack: changeSets, force, history });
      const { pick } = last.details;
      if (!pick && isEmptyReplay(plan) && !(await branchWithWorkOf(folder(project.root), changeSets))) continue;

      const what = describe(store, last);
      const isExcepted = exceptedIn(project, except);
      const pulled = plan.pulled.filter((name) => !isExcepted(name));
      const outcome = await replay(context, folder(project.root), plan, {
        project,
        what: `undo of ${what}`,
        workspace: conversation.workspace,
        force,
        ask,
        except,
        async vet(draft, merged) {
          if (force === true) return;
          if (draft.changes.length === 0 && pulled.length > 0) throw onlyPulled(what, pulled);
          await requirePresent(folder(project.root), changeSets, what, 'undo')(draft, merged);
        },
        moves: pick && [
          ...pick.deposed.filter((id) => store.workspaces.copyOf(id)),
          ...(pick.moved ? [last.conversation] : []),
        ],
        commit(spared) {
          markTakenBack(store, changeSets, 'undone', { force, spared });
          markPutBack(store, pick?.withdrew ?? [], last.family);
          store.changeSets.setState(pick?.reinstated ?? [], 'withdrawn');
        },
      });
      if (!outcome.undecided) tellModels(context, history, last, outcome.files);
      return { ...outcome, conversation: last.conversation, what };
    }
    throw new AgtError(
      `Nothing to undo: no run or pick of ${conversation.name ?? conversation.id} has changes left in ${project.root}.`,
    );
  });
}

/** The run stays, or else a second try would take back the one before it. */
const onlyPulled = (what: string, names: Name[]) =>
  new AgtError(
    `Nothing was changed: ${what} changed ${listNames(names)}, and ${DOUBTS.pulled}. \`agt undo --force\` reverses that commit in those lines. \`agt undo --except PATH\` keeps a file as it is, and counts the rest as undone.`,
  );

export function requireRecorded(store: Store, changeSets: ChangeSet[]): void {
  const missing = changeSets.find(({ state }) => state === 'unrecorded');
  if (!missing) return;
  throw new AgtError(
    `There are no snapshots of ${describe(store, missing)}, so it cannot be undone. \`agt log ${missing.conversation}\` shows what it did.`,
  );
}

/** The members of a conversation's family that work in the person's directory, if that is where `project` is. */
export function workersIn(store: Store, { id }: Conversation, { home, root }: Project): string[] {
  const family = store.workspaces.familyOf(id);
  const members = [family, ...store.workspaces.copiesOf(family).map(({ conversation }) => conversation)];
  return root === home ? members.filter((member) => store.conversations.get(member)?.origin === null) : [];
}

function tellModels(
  { store, conversations }: RevisionContext,
  history: ChangeSet[],
  undone: ChangeSet,
  files: string[],
) {
  const { pick } = undone.details;
  const withdrawn = history.filter(({ id }) => pick?.withdrew.includes(id));
  for (const rival of new Set(withdrawn.map(({ conversation }) => conversation))) {
    const news = 'The person undid their pick, so your changes are in their directory again.';
    conversations.tellModel(rival, 'workspace', news);
  }
  // The winner has gone back to its copy. Touch the family's row, so that a command without an ID still means it.
  if (pick?.moved && pick.deposed.length === 0) store.conversations.update(undone.family, {});
  const news = pick?.moved
    ? 'The person undid their pick. You work in your own copy again.'
    : `The person took back the file changes of ${describe(store, undone)}: ${listNames(files.map(nameOf)) || 'none'}.`;
  conversations.tellModel(undone.conversation, 'workspace', news);
}
