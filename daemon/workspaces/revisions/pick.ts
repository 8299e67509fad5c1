import { AgtError } from '../../../base/errors.ts';
import { describeBuiltOn } from '../../../protocol/built-on.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import type { ChangeSet, PickDetails } from '../../../storage/change-sets.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import { listNames, nameOf } from '../../../system/names.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import { type Delta, NO_DELTA } from '../snapshots/snapshot.ts';
import { asMerge, forwards, gitBackwards, idsOf } from '../timeline/history.ts';
import { Conflict } from '../writing/apply.ts';
import { type Choice, doubtsIn, leftAlone, requireChosenAmong } from './doubts.ts';
import { prepareGit } from './git-effects.ts';
import { withoutLinks } from './nested-repositories.ts';
import { pickAgain } from './pick-again.ts';
import { type PickedWork, workToPick } from './pick-work.ts';
import { planReversal } from './reversal.ts';
import {
  commitDraft,
  draftFor,
  markPutBack,
  markTakenBack,
  type RevisionContext,
  requireIdle,
  requireNoConflict,
  UNCHANGED,
  undecided,
} from './revision.ts';
import { Sparing } from './sparing.ts';

const NO_WORK: PickedWork = { delta: NO_DELTA, commits: 0 };

export interface Picking extends Choice {
  /** Only finds out whether it would be refused. */
  trial?: boolean;
  /** The undone pick that this one makes again. */
  redoing?: ChangeSet;
}

/**
 * Merges the winner's changes into the person's directory, and takes back the rest of its family's, except those the
 * winner started from. All other changes there are the person's, and are kept.
 */
export async function pick(
  context: RevisionContext,
  handle: ArchiveHandle,
  home: string,
  winner: Conversation,
  picking: Picking,
): Promise<Revised> {
  const { store, conversations } = context;
  const { archive, folder } = handle;
  const { force = false, ask, trial, redoing } = picking;
  const family = store.workspaces.familyOf(winner.id);
  const copy = store.workspaces.copyOf(winner.id);
  const moved = winner.origin !== null;
  if (moved) requireIdle(context, [winner.id]);
  const { delta: work, ...history } =
    copy && moved ? await workToPick(store, handle, winner, copy, force === true) : NO_WORK;
  const unchanged = { ...UNCHANGED, conversation: winner.id, what: 'the pick', ...history };

  return folder(home).exclusively(async () => {
    // Another pick of the same winner may have got here first.
    if (moved && conversations.get(winner.id).origin === null) return unchanged;
    const { withdrawn, inherited, own, lifted, undone, deposed } = classify(context, home, winner);
    const reinstated = idsOf([...inherited, ...own]);
    if (
      !moved &&
      withdrawn.every(({ details }) => details.passed && !force) &&
      reinstated.length + deposed.length === 0
    ) {
      return trial ? unchanged : { ...unchanged, ...(await pickAgain(context, folder(home), winner)) };
    }
    const takeBack = inStackOrder([...withdrawn, ...lifted]);
    const { deltas: reversal, pulled } = await planReversal(context, folder(home), takeBack, force);
    requireChosenAmong(reversal, force);
    const doubts = doubtsIn(store, [leftAlone(pulled, 'pulled'), ...reversal]);
    if (ask && doubts.length > 0) return { ...unchanged, ...undecided(doubts) };
    const sparing = new Sparing(home, reversal, (name) => pulled.includes(name));
    const groundwork = await forwards(archive, inStackOrder(inherited));
    const later = await forwards(
      archive,
      inStackOrder([...lifted.filter(({ details }) => force || !details.uncertain), ...own]),
    );

    const reversals = reversal.flatMap(({ changes }) => changes);
    const updateGit = trial
      ? undefined
      : await prepareGit(folder(home), { changes: gitBackwards(withdrawn), reversals }, [
          ...reversal,
          ...groundwork,
          withoutLinks(work),
          ...later,
        ]);
    const merging = sparing.attempt(async () => {
      const started = Date.now();
      const first = [...sparing.remaining, ...groundwork];
      const draft = await draftFor(folder(home), [...first, work, ...later]);
      const mergeAll = async (deltas: Delta[]) => (await (await draft.merge(deltas)).save()).id;
      const merged: PickDetails['merged'] = [await mergeAll(first), await mergeAll([work])];
      const after = later.length > 0 ? await mergeAll(later) : merged[1];
      if (trial) return requireNoConflict(draft, home).then(() => UNCHANGED);

      return commitDraft(context, folder(home), draft, {
        project: { home, root: home },
        what: `pick of ${winner.id}`,
        workspace: winner.origin ?? winner.workspace,
        moves: [...deposed, ...(moved ? [winner.id] : [])],
        commit() {
          const withdrew = markTakenBack(store, withdrawn, 'withdrawn', { force, spared: sparing.names });
          markPutBack(store, reinstated, family);
          store.changeSets.setState(idsOf(redoing ? [redoing] : undone), 'dropped');
          store.changeSets.add({
            ...{ conversation: winner.id, family, home, root: home, run: null, message: null, entry: null },
            ...{ state: 'applied', started, before: draft.start.id, after },
            details: { pick: { merged, withdrew, reinstated, deposed, moved } },
          });
        },
      });
    });
    const outcome = await merging.catch(explainConflict(winner, history.built_on));
    if (!trial) tellModels(context, winner, withdrawn, outcome.skipped);
    const inGit = await updateGit?.(outcome.files, () => false);
    const warnings = [...(history.warnings ?? []), ...(inGit?.warnings ?? [])];
    return { ...unchanged, ...outcome, ...inGit, doubts, ...(warnings.length > 0 && { warnings }) };
  });
}

/** The likely cause of a conflict is not the person's edits, if the winner built on a commit that they lack. */
const explainConflict =
  ({ id }: Conversation, builtOn: Revised['built_on']) =>
  (error: unknown) => {
    if (!(error instanceof Conflict) || !builtOn) throw error;
    throw new AgtError(
      `${error.message} ${describeBuiltOn(builtOn)} Pull or check that out, and pick again, or make a branch with \`agt pick ${id} --branch NAME\`.`,
    );
  };

/** What a pick does with each of the family's change sets in the person's directory, and with its earlier winners. */
function classify({ store, conversations }: RevisionContext, home: string, winner: Conversation) {
  const family = store.workspaces.familyOf(winner.id);
  const inherits = new Set(store.workspaces.copyOf(winner.id)?.inherits);
  const moved = winner.origin !== null;
  const changeSets = store.changeSets.ofFamily(family).filter(({ root }) => root === home);
  const inState = (wanted: ChangeSet['state']) => changeSets.filter(({ state }) => state === wanted);
  // A winner that a later pick replaced has its copy merged again, in place of its earlier pick.
  const isOwn = ({ conversation, details }: ChangeSet) => conversation === winner.id && !(details.pick && moved);
  return {
    withdrawn: inState('applied').filter((changeSet) => !inherits.has(changeSet.id) && !isOwn(changeSet)),
    inherited: inState('withdrawn').filter(({ id }) => inherits.has(id)),
    own: inState('withdrawn').filter((changeSet) => isOwn(changeSet) && !changeSet.details.pick),
    // The winner's changes here since its earlier pick sit on top of that pick, so revert and reapply them.
    lifted: moved ? inState('applied').filter(isOwn) : [],
    undone: inState('undone'),
    deposed: store.workspaces
      .copiesOf(family)
      .map(({ conversation }) => conversation)
      .filter((id) => id !== winner.id && conversations.get(id).origin === null),
  };
}

function tellModels(
  { store, conversations }: RevisionContext,
  winner: Conversation,
  withdrawn: ChangeSet[],
  skipped: string[],
) {
  for (const rival of new Set(withdrawn.map(({ conversation }) => conversation))) {
    if (rival === winner.id || !store.conversations.get(rival)) continue;
    conversations.tellModel(
      rival,
      'workspace',
      `The person picked the work of ${winner.id}, so your changes to their directory since the fork were taken back.`,
    );
  }
  const left = skipped.length > 0 ? ` These were left as they were: ${listNames(skipped.map(nameOf))}.` : '';
  conversations.tellModel(
    winner.id,
    'workspace',
    `The person picked your work, and it is merged into ${winner.origin ?? winner.workspace}, where you now work. Ignored files and commits were not carried over.${left}`,
  );
}

/** Sorts into the order in which the changes stack: by age, but a winner's runs after its latest pick. */
function inStackOrder(changeSets: ChangeSet[]): ChangeSet[] {
  const picks = changeSets.filter(({ details }) => details.pick?.moved);
  const levelOf = ({ id, conversation }: ChangeSet) =>
    Math.max(id, ...picks.filter((each) => each.conversation === conversation).map((each) => each.id));
  const isRun = ({ details }: ChangeSet) => Number(!details.pick);
  return changeSets.map(asMerge).sort((a, b) => levelOf(a) - levelOf(b) || isRun(a) - isRun(b) || a.id - b.id);
}
