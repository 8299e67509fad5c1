import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { AgtError, messageOf } from '../../../base/errors.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import { listNames, type Name } from '../../../system/names.ts';
import { filesHeldOpen } from '../../../system/open-files.ts';
import type { Core } from '../../core/core.ts';
import { watchOutput } from '../copies/build-output.ts';
import type { ArchiveHandle, Archives } from '../snapshots/archives.ts';
import type { Folder } from '../snapshots/folder.ts';
import { type GitState, restoreGitState, saveGitState } from '../snapshots/git-state.ts';
import { type Delta, filterDelta, namesIn, type Snapshot, scopeOf } from '../snapshots/snapshot.ts';
import type { JobsOf } from '../timeline/recovery.ts';
import { warnOnce } from '../timeline/warnings.ts';
import { Conflict } from '../writing/apply.ts';
import { deltaBackTo } from '../writing/restore.ts';
import { keepCommitsSince } from './leftovers.ts';
import { type RevisionContext, revise } from './revision.ts';

/** How long the files are watched after a check, to see which of them a job is writing. */
const WATCH_MS = 600;

/** `signal` aborts when the conversation is being deleted. */
export type CheckWork<T> = (signal: AbortSignal) => Promise<T>;

/** Takes back what a check writes in a copy, also when the daemon ends during it. What that displaces can be recalled. */
export class Checks {
  /** Settles once the checks that the last daemon began are taken back. */
  readonly recovered: Promise<unknown>;
  readonly #running = new Set<{ conversation: string; controller: AbortController; done: Promise<unknown> }>();
  readonly #barred = new Set<string>();

  constructor(
    private readonly core: Core,
    private readonly context: RevisionContext,
    private readonly archives: Archives,
    private readonly jobsOf: JobsOf,
  ) {
    const recover = (copy: Copy) =>
      this.#exclusively(copy, (folder) => this.#takeBack(copy, folder, copy.checking, 'interrupted check'));
    this.recovered = Promise.all(
      core.store.workspaces.copiesBeingChecked().map((copy) => recover(copy).catch(core.log)),
    );
  }

  /** Runs `work`, then puts the files back if they are a copy. A run or a pick that needs them meanwhile waits. */
  async run<T>({ id, origin }: Conversation, what: string, work: CheckWork<T>): Promise<T> {
    if (this.#barred.has(id)) throw beingDeleted(id);
    const controller = new AbortController();
    const copy = origin !== null && this.core.store.workspaces.copyOf(id);
    const start = () => work(controller.signal);
    const done = copy ? this.#runInCopy(copy, what, start) : start();
    const check = { conversation: id, controller, done };
    this.#running.add(check);
    return done.finally(() => this.#running.delete(check));
  }

  /** Aborts the checks of these conversations, and starts no others until `remove` has deleted them or failed. */
  async abortFor<T>(ids: string[], remove: () => Promise<T>): Promise<T> {
    const running = [...this.#running].filter(({ conversation }) => ids.includes(conversation));
    for (const id of ids) this.#barred.add(id);
    for (const { conversation, controller } of running) controller.abort(beingDeleted(conversation));
    await Promise.allSettled(running.map(({ done }) => done));
    return remove().finally(() => {
      for (const id of ids) this.#barred.delete(id);
    });
  }

  /** A copy's files, without what a check is doing to them. */
  filesOf({ archive, folder }: ArchiveHandle, { conversation, root }: Copy): Promise<Snapshot> {
    const checking = this.core.store.workspaces.copyOf(conversation)?.checking;
    return checking ? archive.load(checking) : folder(root).snapshot();
  }

  #runInCopy<T>(copy: Copy, what: string, work: () => Promise<T>): Promise<T> {
    return this.#exclusively(copy, async (folder) => {
      const before = await folder.scan();
      const recordOutput = await watchOutput(this.core.store, copy, before);
      this.core.store.workspaces.markCopy(copy.conversation, 'checking', before.id);
      // A container's repository is its own, and the copy only mirrors it.
      const isMirror = this.core.conversations.get(copy.conversation).machine !== null;
      const state = isMirror ? undefined : await saveGitState(folder).catch(() => undefined);
      return work().finally(async () => {
        if (state) await this.#putHeadBack(copy, folder, state, what);
        await this.#takeBack(copy, folder, before.id, what);
        await recordOutput(folder.latest ?? before).catch(this.core.log);
      });
    });
  }

  /** A commit that the check made would count as the contestant's, but it may be the person's. Never rejects. */
  async #putHeadBack(copy: Copy, folder: Folder, before: GitState, what: string) {
    const { conversation, home, root } = copy;
    const warn = (text: string) => warnOnce(this.core, conversation, text);
    try {
      const { head } = await saveGitState(folder);
      if (isDeepStrictEqual(head, before.head)) return;
      const recall = await keepCommitsSince(
        this.core.store,
        folder.archive,
        copy,
        before,
        `${what} of ${conversation}`,
      );
      await restoreGitState(folder.archive, home, root, before);
      if (recall === undefined) return;
      warn(
        `Commits made in the copy during the ${what} were taken off its branch. \`agt recall ${recall} --branch NAME\` brings them back.`,
      );
    } catch (error) {
      warn(`Any commit that the ${what} made stays in the copy. ${messageOf(error)}`);
    }
  }

  /** Never rejects, so that the check's own result stands. */
  async #takeBack({ conversation, home, root }: Copy, folder: Folder, before: string | null, what: string) {
    const warn = (text: string) => warnOnce(this.core, conversation, text);
    const revision = { project: { home, root }, what: `${what} of ${conversation}`, workspace: root, commit() {} };
    try {
      const { now, ...written } = await deltaBackTo(folder, await folder.archive.load(before));
      if (namesIn(written).length === 0) return;
      const delta = without(written, await this.#writtenByJobs(conversation, folder, now, written));
      await revise(this.context, folder, [delta], revision).catch(async (error) => {
        if (!(error instanceof Conflict)) throw error;
        await revise(this.context, folder, [without(delta, error.names)], revision);
        warn(`What the ${what} changed in these files could not be taken back: ${listNames(error.names)}.`);
      });
    } catch (error) {
      warn(`What the ${what} wrote stays in the copy, since it could not be taken back. ${messageOf(error)}`);
    }
  }

  /** The files that are still open, or go on changing, after the check has ended, such as a server's log. */
  async #writtenByJobs(conversation: string, folder: Folder, ended: Snapshot, { changes }: Delta): Promise<Name[]> {
    if ((await this.jobsOf(conversation)) !== 'some') return [];
    await sleep(WATCH_MS);
    const open = await filesHeldOpen(
      folder.root,
      changes.map(({ name }) => name),
    );
    return [...open, ...namesIn(await folder.archive.delta(ended, await folder.scan()))];
  }

  #exclusively<T>({ conversation, home, root }: Copy, work: (folder: Folder) => Promise<T>): Promise<T> {
    const unmark = () => this.core.store.workspaces.markCopy(conversation, 'checking', null);
    return this.archives.use(home, ({ folder }) => folder(root).exclusively(() => work(folder(root)).finally(unmark)));
  }
}

const without = (delta: Delta, names: Name[]): Delta => filterDelta(delta, scopeOf({ except: names }));

const beingDeleted = (id: string) => new AgtError(`${id} is being deleted`);
