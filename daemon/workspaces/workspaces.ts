import { AgtError } from '../../base/errors.ts';
import type { Recalled, Revised } from '../../protocol/methods/workspaces.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Run } from '../../storage/runs.ts';
import type { Copy } from '../../storage/workspaces.ts';
import { inspect, textOf } from '../../system/names.ts';
import { isWithin } from '../../system/paths.ts';
import type { Whereabouts } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import type { Synced } from '../core/synced.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { Copies, type Progress } from './copies/copies.ts';
import { type CopyRequest, NewCopies, type PendingCopy } from './copies/new-copies.ts';
import { changesInCopy } from './copies/own-work.ts';
import { Checks, type CheckWork } from './revisions/checks.ts';
import { hasUnpickedChanges, keepLeftovers } from './revisions/leftovers.ts';
import { type Picking, pick } from './revisions/pick.ts';
import { type BranchRequest, pickBranch } from './revisions/pick-branch.ts';
import { type Destination, recall, requireRecall } from './revisions/recalls.ts';
import { lastUndone, redo } from './revisions/redo.ts';
import { explainScanOf, type Leeway, type Outcome, type RevisionContext } from './revisions/revision.ts';
import { type FileRewind, rewindFiles } from './revisions/rewind.ts';
import { undo } from './revisions/undo.ts';
import { type ArchiveHandle, Archives } from './snapshots/archives.ts';
import { findProject } from './snapshots/find-project.ts';
import type { Project } from './snapshots/project.ts';
import { type ConversationDiff, diffOf } from './timeline/diff.ts';
import { Recorder, type Sync } from './timeline/recorder.ts';
import type { JobsOf } from './timeline/recovery.ts';
import type { TraceOf } from './timeline/witness.ts';
import { recoverJournals } from './writing/journal.ts';
import { type Overwrite, overwrite } from './writing/overwrite.ts';

/** What workspaces need of terminals and machines, which lie in layers above. */
export interface Shells extends Pick<RevisionContext, 'closeShells'> {
  jobsOf: JobsOf;
  traceOf: TraceOf;
  sync: Sync;
  /** As a `sync` both ways, for a command that a person waits for. */
  catchUp(conversation: Whereabouts): Promise<Synced>;
}

type Work<T> = (handle: ArchiveHandle, project: Project, synced: Synced) => Promise<T>;

/** Checkpoints and copies of the directories that conversations work in. */
export class Workspaces {
  readonly recorder: Recorder;
  readonly #archives: Archives;
  readonly #copies: Copies;
  readonly #checks: Checks;
  readonly #newCopies: NewCopies;
  readonly #context: RevisionContext;

  constructor(
    private readonly core: Core,
    private readonly shells: Shells,
  ) {
    const { jobsOf, closeShells, sync } = shells;
    recoverJournals(core);
    this.#archives = new Archives(core);
    this.#copies = new Copies(core, this.#archives);
    this.#copies.sweep().catch(core.log);
    this.recorder = new Recorder(core, this.#archives, shells, sync);
    this.#newCopies = new NewCopies(core, this.#archives, this.recorder, this.#copies);
    this.#context = { ...core, recorder: this.recorder, closeShells };
    this.#checks = new Checks(core, this.#context, this.#archives, jobsOf);
    this.#archives.keepExpiring();
  }

  /** Takes the checkpoint that a run starts from, also when it is resumed. Never rejects. */
  beginRun(conversation: Conversation, run: Run | undefined, machineReady?: Promise<void>): Promise<void> {
    return this.recorder.begin(conversation, run, Promise.all([this.#filesReady(conversation), machineReady]));
  }

  /** The conversation's copy, while it is still being made. */
  unfinishedCopyOf({ id }: Conversation): PendingCopy | undefined {
    return this.#newCopies.pending.get(id);
  }

  /** Gives each of several conversations the same files in a copy of its own. */
  async makeCopies(request: CopyRequest): Promise<void> {
    await this.#checks.recovered;
    const parent = this.core.store.conversations.get(request.from.id);
    if (parent) await this.shells.catchUp(parent);
    return this.#newCopies.make(request);
  }

  /** Moves a new conversation into a copy of its workspace. */
  async moveToCopy(from: Conversation, progress: Progress, askedBy?: string): Promise<void> {
    const place: CopyRequest['place'] = (id, where) => this.core.conversations.update(id, where);
    await this.makeCopies({
      from,
      ids: [from.id],
      forContainer: from.machine !== null,
      entry: null,
      progress,
      place,
      askedBy,
    });
    this.warnIfUnmounted(from.id);
  }

  /** Without bubblewrap a copy has a path of its own, and the original is within reach. */
  warnIfUnmounted(id: string): void {
    const conversation = this.core.conversations.get(id);
    const { workspace, origin } = conversation;
    if (shownWorkspace(conversation) !== workspace) return;
    const text = `Without bubblewrap, this copy cannot be mounted over ${origin}. It is at ${workspace}: work there, since paths that name the original still reach the person's own files.`;
    this.core.conversations.append(id, [
      { type: 'notice', kind: 'workspace', level: 'warning', for_model: true, text },
    ]);
  }

  /** What a conversation has changed and not had undone, less the change sets in `except`. */
  changes<T>(
    conversation: Conversation,
    read: (diff: ConversationDiff, warnings: string[]) => Promise<T>,
    except: number[] = [],
  ): Promise<T> {
    const { store } = this.core;
    return this.#at(conversation, async (handle, { home, root }, synced) => {
      const { archive } = handle;
      const catchingUp = root === home ? this.recorder.catchUp({ home, root }, { isProvisional: true }) : undefined;
      const [caughtUp] = await Promise.allSettled([catchingUp]);
      const isCurrent = caughtUp.status === 'fulfilled';
      const now = async () => (await catchingUp) ?? handle.folder(home).snapshot();
      const copy = store.workspaces.copyOf(conversation.id);
      const inCopy = copy ? [await changesInCopy(archive, copy, await this.#checks.filesOf(handle, copy))] : [];
      const diff = await diffOf(store, handle.folder(home), conversation, { inCopy, except: new Set(except), now });
      return read({ ...diff, isWhole: diff.isWhole && isCurrent }, warningsOf(synced));
    });
  }

  pick(winner: Conversation, picking: Picking): Promise<Revised> {
    return this.#at(winner, async (handle, { home }, synced) => {
      await this.#catchUp({ home, root: home });
      return withUnfetched(await pick(this.#context, handle, home, winner, picking), synced);
    });
  }

  pickBranch(winner: Conversation, request: BranchRequest): Promise<Revised> {
    return this.#revise(winner, (handle, { home }) => pickBranch(this.#context, handle, home, winner, request));
  }

  undo(conversation: Conversation, leeway: Leeway): Promise<Revised> {
    return this.#reviseCurrent(conversation, (handle, project) =>
      undo(this.#context, handle, project, conversation, leeway),
    );
  }

  redo(conversation: Conversation): Promise<Revised> {
    return this.#reviseCurrent(conversation, (handle, project) => redo(this.#context, handle, project, conversation));
  }

  /** When the run or pick that `redo` would put back was undone. */
  lastUndoneAt(conversation: Conversation): Promise<number | undefined> {
    return this.#at(
      conversation,
      async (_, at) => lastUndone(this.core.store, conversation, at)?.[0].undone ?? undefined,
    );
  }

  rewind(conversation: Conversation, rewind: FileRewind): Promise<Outcome> {
    return this.#reviseCurrent(conversation, (handle, at) =>
      rewindFiles(this.#context, handle, at, conversation, rewind),
    );
  }

  recall(id: number, destination: Destination): Promise<Recalled> {
    const kept = requireRecall(this.core.store, id);
    return this.#archives.use(kept.home, (handle) => recall(this.#context, handle, kept, destination));
  }

  async forget(id: number): Promise<{ what: string }> {
    const { home, what } = requireRecall(this.core.store, id);
    this.core.store.recalls.delete(id);
    await this.#archives.free(home);
    return { what };
  }

  /** Has files of a copy overwritten, and keeps them for a recall. */
  overwriteInCopy<T>(copy: Project, overwriting: Overwrite<T>): Promise<{ result: T; recall: number }> {
    return this.#archives.use(copy.home, ({ archive }) => overwrite(this.core.store, archive, copy, overwriting));
  }

  /** The id of the tree that its files now make. */
  treeOf(conversation: Conversation): Promise<string> {
    return this.#at(conversation, async (handle, { home, root }) => {
      const copy = root === home ? undefined : this.core.store.workspaces.copyOf(conversation.id);
      return (await (copy ? this.#checks.filesOf(handle, copy) : handle.folder(root).snapshot())).tree;
    });
  }

  /** Runs `work`, then takes back what it did to the conversation's files, if they are a copy. `what` names it. */
  async runAndTakeBack<T>(conversation: Conversation, what: 'check' | 'setup', work: CheckWork<T>): Promise<T> {
    await this.#filesReady(conversation);
    return this.#checks.run(conversation, what, work);
  }

  /** Aborts the checks of these conversations, and starts no others while `remove` deletes them. */
  abortChecksFor<T>(ids: string[], remove: () => Promise<T>): Promise<T> {
    return this.#checks.abortFor(ids, remove);
  }

  /** Whether deleting it would lose changes that were never picked. It would, if its files cannot be read. */
  async hasUnpickedChanges(conversation: Conversation, isLoser: boolean): Promise<boolean> {
    const copy = await this.#copyOnDisk(conversation);
    if (!copy) return false;
    const compare = async (handle: ArchiveHandle) => {
      const files = await this.#checks.filesOf(handle, copy);
      return hasUnpickedChanges(this.core.store, handle.archive, conversation, { copy, files, isLoser });
    };
    return this.#archives.use(copy.home, compare).catch(() => true);
  }

  /** Whether one of its family's contestants has been picked, for the person's directory or for a branch. */
  hasWinner({ id }: Conversation): boolean {
    const { workspaces, changeSets } = this.core.store;
    const family = workspaces.familyOf(id);
    return (
      workspaces.copiesOf(family).some(({ branched }) => branched !== null) ||
      changeSets.ofFamily(family).some(({ state, details }) => state === 'applied' && details.pick)
    );
  }

  /** Keeps for a recall what only its copy has. Call it before `remove`. Returns the recalls' numbers. */
  async keepCopy(conversation: Conversation, force: boolean): Promise<number[]> {
    const copy = await this.#copyOnDisk(conversation);
    if (!copy) return [];
    return this.#archives.use(copy.home, (handle) => keepLeftovers(this.core, handle, conversation, copy, force));
  }

  /** Deletes its copy, and the snapshots that nothing else reaches. Its row still exists. */
  async remove(conversation: Conversation): Promise<void> {
    const { store } = this.core;
    const { id } = conversation;
    await this.#filesReady(conversation);
    const [homes, copy] = [store.changeSets.homesOf(id), store.workspaces.copyOf(id)];
    const forget = () =>
      store.transaction(() => {
        store.workspaces.deleteCopy(id);
        store.changeSets.forget(id, copy?.family ?? id);
      });
    if (copy) await this.#copies.remove(copy.home, copy.root, forget);
    else forget();
    for (const home of homes) if (home !== copy?.home) await this.#archives.free(home);
  }

  async #copyOnDisk(conversation: Conversation): Promise<Copy | undefined> {
    await this.#filesCurrent(conversation);
    const copy = this.core.store.workspaces.copyOf(conversation.id);
    return copy && (await inspect(copy.root)) ? copy : undefined;
  }

  #filesReady(conversation: Conversation): Promise<unknown> {
    return Promise.all([this.#checks.recovered, this.unfinishedCopyOf(conversation)?.done]);
  }

  async #filesCurrent(conversation: Conversation): Promise<Synced> {
    await this.#filesReady(conversation);
    return this.shells.catchUp(conversation);
  }

  async #at<T>(conversation: Conversation, work: Work<T>): Promise<T> {
    const synced = await this.#filesCurrent(conversation);
    // The project is where its changes were recorded, even if the repository that marked its top is gone.
    const home = conversation.origin === null ? this.core.store.changeSets.lastHomeOf(conversation.id) : undefined;
    const isRecorded = home !== undefined && isWithin(home, conversation.workspace);
    const project = isRecorded ? { home, root: home } : await findProject(conversation, this.#archives);
    return this.#archives.use(project.home, (handle) => work(handle, project, synced));
  }

  #revise<T extends Outcome>(conversation: Conversation, work: Work<T>): Promise<T> {
    return this.#at(conversation, async (handle, project, synced) => {
      await this.#catchUp(project);
      const outcome = await work(handle, project, synced);
      return withUnfetched(outcome, await this.shells.catchUp(conversation));
    });
  }

  /** As `#revise`, for what would go wrong on a mirror that lacks its container's latest changes. */
  #reviseCurrent<T extends Outcome>(conversation: Conversation, work: Work<T>): Promise<T> {
    return this.#revise(conversation, (handle, project, synced) => {
      if (synced.failure === null) return work(handle, project, synced);
      const why = `the container's latest changes could not be fetched, as ${synced.failure}`;
      throw new AgtError(`Nothing was changed: ${why}. Mend that, and try again.`);
    });
  }

  #catchUp(project: Project): Promise<unknown> {
    return this.recorder.catchUp(project).catch(explainScanOf(project.root));
  }
}

/** Names what only a container has among the files that were left alone. */
function withUnfetched<T extends Outcome>(outcome: T, synced: Synced): T {
  const skipped = [...new Set([...outcome.skipped, ...synced.skipped.map(textOf)])].sort();
  const warnings = [...(outcome.warnings ?? []), ...warningsOf(synced)];
  return { ...outcome, skipped, ...(warnings.length > 0 && { warnings }) };
}

const warningsOf = ({ failure }: Synced): string[] =>
  failure === null
    ? []
    : [`This goes by the last checkpoint: the container's latest changes could not be fetched, as ${failure}.`];
