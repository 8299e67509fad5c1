// Takes change sets back and puts them back, with all that they hold: files, ignored files, the index and the stash.
import type { ChangeSet, GitChanges } from '../../../storage/change-sets.ts';
import { inBatches, inspect, type Name, pathOf, textOf } from '../../../system/names.ts';
import type { Folder } from '../snapshots/folder.ts';
import { type Delta, isEmpty } from '../snapshots/snapshot.ts';
import { type Force, forwards, gitBackwards, ignoredBackwards, ignoredForwards } from '../timeline/history.ts';
import { doubtsIn, leftAlone, requireChosenAmong } from './doubts.ts';
import { type GitWork, prepareGit, stillRelevant } from './git-effects.ts';
import { prepareIgnored, restoreTimes } from './ignored-effects.ts';
import { planReversal } from './reversal.ts';
import {
  exceptedIn,
  type Leeway,
  type Outcome,
  type RevisionContext,
  type RevisionOfDeltas,
  revise,
  undecided,
} from './revision.ts';

/** Each list is in the order in which it is to be applied. */
export interface Replay {
  files: Delta[];
  ignored: Delta[];
  git: GitWork;
  head: Outcome['head'];
  /** Ignored files and directories that were deleted, and that no checkpoint holds. */
  lost: Name[];
  /** Files that stay as they are, since other people's commits have changed the same lines. */
  pulled: Name[];
}

interface Wanted {
  takeBack?: ChangeSet[];
  putBack?: ChangeSet[];
  force?: Force;
  /** The change sets among which some that lie under `takeBack` may have been taken back already. */
  history?: ChangeSet[];
}

export async function planReplay(
  context: RevisionContext,
  folder: Folder,
  { takeBack = [], putBack = [], force = false, history = [] }: Wanted,
): Promise<Replay> {
  const { archive } = folder;
  const { deltas: takenBack, pulled } = await planReversal(context, folder, takeBack, force, history);
  // A redo drops no stash entry, and has no need to make one again.
  const gitForwards = putBack
    .flatMap(({ details }) => details.repositories ?? [])
    .map((each) => ({ ...each, movedFrom: undefined, pushed: [] }));
  const changes = await stillRelevant(folder, [...gitBackwards(takeBack), ...gitForwards]);
  return {
    files: [...takenBack, ...(await forwards(archive, putBack))],
    ignored: [...ignoredBackwards(takeBack, force), ...ignoredForwards(putBack)],
    git: { changes, reversals: takenBack.flatMap((delta) => delta.changes) },
    head: headMoveIn(changes),
    pulled,
    lost: takeBack.flatMap(({ state, details }) => (state === 'applied' && !details.uncertain && details.lost) || []),
  };
}

export const isEmptyReplay = ({ files, ignored, git, head, lost }: Replay): boolean =>
  [...files, ...ignored].every(isEmpty) && git.changes.length + lost.length === 0 && !head;

/** Carries out a plan. The caller holds the folder `exclusively`. */
export async function replay(
  context: RevisionContext,
  folder: Folder,
  plan: Replay,
  { force = false, ask, ...revision }: RevisionOfDeltas & Leeway,
): Promise<Outcome> {
  const { files } = plan;
  requireChosenAmong([...files, ...plan.ignored], force);
  const ignored = await prepareIgnored(folder, plan.ignored, force);
  const spared = new Map([...ignored.spared, ...plan.pulled.map((name) => [name, 'pulled'] as const)]);
  const blocked = [...spared].map(([name, reason]) => leftAlone([name], reason));
  const isExcepted = exceptedIn(revision.project, revision.except);
  const doubts = doubtsIn(context.store, [...blocked, ...files, ...plan.ignored], isExcepted);
  // No answer would get a file back while a program has it open.
  const questions = doubts.filter(({ reason }) => reason !== 'open');
  if (ask && questions.length > 0) return undecided(questions);

  const updateGit = await prepareGit(folder, plan.git, files);
  const outcome = await revise(context, folder, [...files, ...ignored.deltas], {
    ...revision,
    spare: [...spared.keys()],
  });
  await restoreTimes(folder.root, plan.ignored, outcome.files);
  const lost = await stillMissing(folder.root, plan.lost);
  return {
    ...outcome,
    ...(await updateGit(outcome.files, isExcepted)),
    ...(lost.length > 0 && { lost, skipped: [...outcome.skipped, ...lost] }),
    doubts,
    head: plan.head,
  };
}

async function stillMissing(root: string, names: Name[]): Promise<string[]> {
  const missing = await inBatches([...new Set(names)], async (name) =>
    (await inspect(pathOf(root, name))) ? [] : [textOf(name)],
  );
  return missing.flat();
}

function headMoveIn(newestFirst: GitChanges[]): Outcome['head'] {
  const moves = newestFirst.filter(({ top, movedFrom }) => top === '' && movedFrom);
  const from = moves.at(-1)?.movedFrom;
  const to = moves[0]?.head;
  return from && to && from !== to ? { from, to } : undefined;
}
