// What undo, redo, rewind, pick and recall share: merging deltas into a directory, all or nothing.
import { mkdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { AgtError, messageOf } from '../../../base/errors.ts';
import type { Revised, UncertainFile } from '../../../protocol/methods/workspaces.ts';
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Store } from '../../../storage/store.ts';
import { coveredBy, inspect, type Name, nameOf, textOf } from '../../../system/names.ts';
import type { Core } from '../../core/core.ts';
import { OverLimit } from '../plumbing/limits.ts';
import type { Folder } from '../snapshots/folder.ts';
import type { Project } from '../snapshots/project.ts';
import type { Delta } from '../snapshots/snapshot.ts';
import { type Force, idsOf, isForced, takenBackWith } from '../timeline/history.ts';
import type { Recorder } from '../timeline/recorder.ts';
import { apply, Conflict, planOf } from '../writing/apply.ts';
import { Draft } from '../writing/draft.ts';
import { keep } from '../writing/keep.ts';
import type { Choice } from './doubts.ts';
import { Sparing } from './sparing.ts';

export interface RevisionContext extends Pick<Core, 'store' | 'conversations'> {
  recorder: Recorder;
  /** Ends the shells of a conversation that is about to work in another directory. */
  closeShells(conversation: string): Promise<void>;
}

/** What a revision did to the files. */
export type Outcome = Omit<Revised, 'conversation' | 'what'>;

export const UNCHANGED: Outcome = { files: [], directories: [], skipped: [], uncertain: [], recall: null };

/** The answer to `ask` while there are uncertain files. */
export function undecided(doubts: UncertainFile[]): Outcome {
  const uncertain = doubts.map(({ path }) => path);
  return { ...UNCHANGED, skipped: uncertain, uncertain, doubts, undecided: true };
}

export interface Revision {
  project: Project;
  /** The revision in words, for the list of what can be recalled. */
  what: string;
  /** A directory that stays in any case. */
  workspace: string;
  /** Conversations that leave their copy for the person's directory, or go back to it. */
  moves?: string[];
  commit(): void;
}

export interface Leeway extends Choice {
  /** Absolute paths of files and directories to leave alone, as the person sees them. */
  except?: string[];
}

export interface RevisionOfDeltas extends Omit<Revision, 'commit'>, Pick<Leeway, 'except'> {
  /** Further files to leave alone. */
  spare?: Name[];
  /** May refuse the draft, by throwing, before anything is written. */
  vet?(draft: Draft, merged: Delta[]): Promise<void>;
  /** Is told which files had to be spared. */
  commit(spared: Set<Name>): void;
}

/** Whether a name is one of the paths in `except`, or lies below one. */
export function exceptedIn({ home }: Project, except: string[] = []): (name: Name) => boolean {
  const names = except.map((path) => nameOf(relative(home, path)));
  return coveredBy(names.flatMap((name) => [name, `${name}/`]));
}

/** Merges deltas into a directory. Call it `exclusively`. */
export function revise(
  context: RevisionContext,
  folder: Folder,
  deltas: Delta[],
  revision: RevisionOfDeltas,
): Promise<Outcome> {
  const isExcepted = exceptedIn(revision.project, revision.except);
  const spare = new Set(revision.spare);
  const sparing = new Sparing(folder.root, deltas, (name) => isExcepted(name) || spare.has(name));
  return sparing.attempt(async () => {
    const draft = await (await draftFor(folder, sparing.remaining)).merge(sparing.remaining);
    if (draft.conflicts.length === 0) await revision.vet?.(draft, sparing.remaining);
    return commitDraft(context, folder, draft, { ...revision, commit: () => revision.commit(sparing.names) });
  });
}

/** A draft of the directory as it is now, with every file that the deltas touch. Call it `exclusively`. */
export async function draftFor(folder: Folder, deltas: Delta[]): Promise<Draft> {
  if (deltas.some(({ remakesRoot, changes }) => remakesRoot && changes.length > 0)) {
    await mkdir(folder.root, { recursive: true });
  }
  if (!(await inspect(folder.root))) {
    throw new AgtError(`Nothing was changed: ${folder.root} is gone. If it was moved, move it back and try again.`);
  }
  const include = deltas.flatMap(({ changes }) => changes.map(({ name }) => name));
  return Draft.of(folder.archive, await folder.scan({ include }).catch(explainScanOf(folder.root)));
}

export const explainScanOf = (root: string) => (error: unknown) => {
  const advice = error instanceof OverLimit ? 'Delete or ignore the excess' : 'Mend that';
  throw new AgtError(
    `Nothing was changed, for want of a snapshot of ${root}: ${messageOf(error)}. ${advice}, and try again.`,
  );
};

/** Writes a draft to disk, keeps what it displaces, and commits the rows that record it. */
export async function commitDraft(
  context: RevisionContext,
  folder: Folder,
  draft: Draft,
  { project, what, workspace, moves = [], commit }: Revision,
): Promise<Outcome> {
  const { store, recorder, conversations } = context;
  const { changes } = draft;
  await requireNoConflict(draft, folder.root);
  requireIdle(context, moves);
  const displaced = changes.filter(({ from, to }) => from && from !== to);
  const kept = displaced.length > 0 && (await keep(folder.archive, draft.start, displaced, 'from'));
  for (const id of moves) await context.closeShells(id);
  if (changes.length > 0) recorder.noteRevision(project);

  let recall: number | null = null;
  const workedIn = `${nameOf(relative(folder.root, workspace))}/`;
  const directories = await apply(store, folder, {
    changes,
    directories: draft.directories.filter(({ name, to }) => to !== undefined || name !== workedIn),
    commit() {
      requireIdle(context, moves);
      for (const id of moves) move(context, id);
      if (kept) recall = store.recalls.add({ ...project, ...kept, what, removed: null, commits: 0, bundle: null });
      commit();
    },
  });
  for (const id of moves) conversations.changed(id);
  const shown = (names: Iterable<Name>) => [...new Set(names)].map(textOf).sort();
  return {
    files: shown(changes.map(({ name }) => name)),
    directories: shown(directories),
    skipped: shown([...draft.skipped, ...draft.uncertain]),
    uncertain: shown(draft.uncertain),
    recall,
  };
}

/** Records that change sets were taken back. Without `force`, the uncertain ones stay. Returns the ids of the others. */
export function markTakenBack(
  { changeSets: table }: Store,
  changeSets: ChangeSet[],
  state: 'undone' | 'rewound' | 'withdrawn',
  { force, spared }: { force: Force; spared: Set<Name> },
): number[] {
  const stays = ({ details }: ChangeSet) => !force && details.uncertain !== undefined;
  const taken = changeSets.filter((changeSet) => !stays(changeSet));
  for (const { id, details } of changeSets.filter(stays)) table.setDetails(id, { ...details, passed: true });
  const chosen = typeof force === 'boolean' ? undefined : [...force].map(nameOf);
  for (const { id, state, details } of taken) {
    const wasTakenBack = takenBackWith(details);
    const stillSpared = [...spared].filter((name) => state !== 'undone' || !wasTakenBack(name));
    table.setDetails(id, {
      ...details,
      foreign: details.foreign?.filter((name) => !isForced(force, name)),
      taken: details.uncertain && chosen,
      spared: stillSpared.length > 0 ? stillSpared : undefined,
    });
  }
  table.setState(idsOf(taken), state);
  return idsOf(taken);
}

/** Records that change sets are applied again. The next undo then names their runs' uncertain changes again too. */
export function markPutBack({ changeSets: table }: Store, ids: number[], family: string): void {
  const all = table.ofFamily(family);
  const putBack = new Set(ids);
  const runs = new Set(all.filter(({ id }) => putBack.has(id)).map(({ run }) => run));
  const passed = all.filter(({ run, state, details }) => state === 'applied' && details.passed && runs.has(run));
  table.setState([...ids, ...idsOf(passed)], 'applied');
}

export async function requireNoConflict({ changes, conflicts }: Draft, root: string): Promise<void> {
  if (conflicts.length > 0) throw new Conflict(conflicts);
  await planOf(root, changes);
}

export function requireIdle({ recorder }: RevisionContext, ids: string[]): void {
  const live = ids.find((id) => recorder.isRecording(id));
  if (!live) return;
  throw new AgtError(`${live} is still running. Wait with \`agt wait ${live}\`, or end it with \`agt stop ${live}\`.`);
}

function move({ store }: RevisionContext, id: string): void {
  const conversation = store.conversations.get(id);
  const copy = store.workspaces.copyOf(id);
  if (!conversation || !copy) return;
  const { workspace, origin } = conversation;
  const where = origin
    ? { workspace: origin, origin: null }
    : { workspace: join(copy.root, relative(copy.home, workspace)), origin: workspace };
  for (const each of store.conversations.withDelegates(id)) store.conversations.update(each, where);
}
