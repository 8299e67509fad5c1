import { formatBytes } from '../../../base/bytes.ts';
import { messageOf } from '../../../base/errors.ts';
import type { Effect } from '../../../protocol/shapes/entry.ts';
import { explainStorageError } from '../../../storage/database.ts';
import { listNames } from '../../../system/names.ts';
import { MAX_FILE_BYTES } from '../../../system/tree/limits.ts';
import { eventsDelivered } from '../../../system/watcher.ts';
import type { Core } from '../../core/core.ts';
import type { ToolCall } from '../../core/tool-call.ts';
import { flushFileSystem } from '../plumbing/copying.ts';
import { Stopped } from '../snapshots/folder.ts';
import { saveGitState } from '../snapshots/git-state.ts';
import { isCopy } from '../snapshots/project.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';
import { type Claim, fileOf, type Owner } from './claims.ts';
import type { JobsOf } from './recovery.ts';
import type { PendingCheckpoint, Timeline } from './timeline.ts';
import type { Lease, TimelinePool } from './timeline-pool.ts';
import { warnOnce } from './warnings.ts';

/** The effects of calls that go on in the pty host when the daemon ends. */
const IN_TERMINAL: Effect[] = ['command', 'keys', 'terminal', 'close'];

export interface ClaimContext extends Core {
  timelines: TimelinePool;
  jobsOf: JobsOf;
}

/** What is known of a call before it acts. */
export interface CallFacts extends Pick<Claim, 'path' | 'isLate' | 'canWrite'> {
  /** Whether it is proved to only read. */
  readsOnly?: boolean;
}

/** Makes the claims of one conversation and its delegates, from when the first of them begins a run until none has one. */
export class RunClaims {
  readonly #timeline: Timeline;
  /** The snapshot that the run began with. */
  #start: Snapshot | undefined;
  #hasActed = false;
  #isUnrecorded = false;
  #uncaptured = '';

  constructor(
    private readonly context: ClaimContext,
    readonly lease: Lease,
    private owner: Owner,
  ) {
    this.#timeline = lease.timeline;
  }

  /** Takes the checkpoint that a run starts from, or goes on from. */
  async begin(run: Pick<Owner, 'run' | 'message'>): Promise<void> {
    const owner = { ...this.owner, ...run };
    const { changeSets } = this.context.store;
    const { folder } = this.#timeline;
    this.owner = owner;
    folder.watch();
    const started = Date.now();
    this.#start = await this.#warnAbout(this.#timeline.scan());
    if (this.#start && owner.message !== null && !changeSets.firstFrom(owner.message)) {
      const sides = { before: this.#start.id, after: this.#start.id };
      const details = await saveGitState(folder).catch((error) => {
        warnOnce(this.context, owner.conversation, `Cannot read the repository at ${owner.root}: ${messageOf(error)}.`);
        return {};
      });
      changeSets.add({ ...owner, ...sides, entry: owner.message, state: 'applied', started, details });
    }
    const { holds } = this.#claimJobs(owner.message);
    if (this.#start && (await holds)) await this.#settle(await this.context.timelines.change(owner, () => {}));
  }

  /** Looks anew at whether a job may be changing files. */
  async noteJobs(): Promise<void> {
    await this.#settle(await this.context.timelines.change(this.owner, () => void this.#claimJobs(this.owner.message)));
  }

  async beforeCall({ id, effect, stopped }: ToolCall, { readsOnly, ...facts }: CallFacts): Promise<void> {
    const { timelines, store } = this.context;
    const { owner } = this;
    const { folder } = this.#timeline;
    // Storing what the person has changed takes time, in which they may change more. So it is done ahead of the claim.
    await this.#timeline.idle();
    await eventsDelivered();
    if (folder.hasReported && !facts.isLate) await this.#warnAbout(this.#timeline.checkpoint().stored);

    // A call that reads or waits changes nothing. Any job that runs meanwhile has its own claim.
    const holds = readsOnly || effect === 'terminal' ? Promise.resolve(false) : undefined;
    const claim: Claim = { owner, kind: 'call', entry: id, since: Date.now(), holds, ...facts };
    const file = fileOf(owner, claim);
    if (file) folder.sidecars.ignored.willWrite(file);
    const checkpoints = await timelines.change(owner, () => {
      const { since } = timelines.claims.get(id) ?? claim;
      const outlivesDaemon = effect === 'edit' || IN_TERMINAL.includes(effect);
      if (!stopped.aborted) timelines.claims.set(id, { ...claim, since, outlivesDaemon });
    });
    this.#hasActed ||= !stopped.aborted;
    await this.#settle(checkpoints);
    if (this.#timeline.hasCheckpoint || this.#isUnrecorded || stopped.aborted) return;
    this.#isUnrecorded = true;
    const blank = { started: Date.now(), before: null, after: null, details: {} };
    store.changeSets.add({ ...owner, ...blank, entry: id, state: 'unrecorded' });
  }

  /** Resolves once no later write can be taken for the call's. Storing the checkpoint goes on beside the model. */
  async afterCall({ id }: ToolCall): Promise<void> {
    const { timelines } = this.context;
    if (!timelines.claims.has(id)) return;
    const checkpoints = await timelines.change(this.owner, () => {
      timelines.claims.delete(id);
      this.#claimJobs(id);
    });
    const settling = this.#settle(checkpoints).catch(this.context.log);
    if (![...checkpoints.values()].every(({ isCaptured }) => isCaptured)) await settling;
  }

  /** Whether there is anything for `end` to record. */
  get hasChanges(): boolean {
    return this.#hasActed || this.#timeline.hasOpen;
  }

  /** Looks at every file, in case the watcher missed a write. */
  async end(): Promise<void> {
    const { owner } = this;
    const { claims } = this.context.timelines;
    const { folder } = this.#timeline;
    if (claims.get(owner.conversation)?.owner === owner) claims.delete(owner.conversation);
    if (!this.hasChanges) return;
    if (this.#timeline.hasOpen) folder.forgetLimit();
    const end = await this.#warnAbout(this.#timeline.scan());
    // A pick trusts a finished copy, so a power cut must not empty what its commands wrote.
    if (isCopy(owner) && end && end.id !== this.#start?.id) await flushFileSystem(owner.root);
  }

  /** An MCP client has file tools of its own, which it uses between its calls as a job would. */
  #claimJobs(entry: number | null): Claim {
    const { owner } = this;
    const { timelines, jobsOf } = this.context;
    const holds =
      owner.message === null || isCopy(owner)
        ? Promise.resolve(true)
        : jobsOf(owner.conversation).then((jobs) => jobs === 'some');
    const { holds: held, startedBy: earlier = null } = timelines.claims.get(owner.conversation) ?? {};
    const startedBy = Promise.resolve(held).then((wasAlive) => (wasAlive ? earlier : entry));
    const claim = { owner, kind: 'job', entry, since: Date.now(), holds, startedBy } as const;
    timelines.claims.set(owner.conversation, claim);
    return claim;
  }

  async #settle(checkpoints: Map<Timeline, PendingCheckpoint>): Promise<void> {
    const each = [...checkpoints].map(([timeline, { stored }]) =>
      timeline === this.#timeline ? this.#warnAbout(stored) : stored.catch(() => {}),
    );
    await Promise.all(each);
  }

  /** Tells the person what a checkpoint lacks, or why there is none. */
  async #warnAbout(stored: Promise<Snapshot>): Promise<Snapshot | undefined> {
    const { conversation, root } = this.owner;
    const warn = (text: string) => warnOnce(this.context, conversation, text);
    const snapshot = await stored.catch((error) => {
      if (error instanceof Stopped) return undefined;
      if (explainStorageError(error)) throw error;
      const why = messageOf(error);
      if (this.#timeline.hasCheckpoint) warn(`A checkpoint of ${root} failed: ${why}. Undo may need --force.`);
      else warn(`No snapshots of ${root}: ${why}. The run goes ahead, without diff, undo or fork.`);
      return undefined;
    });
    const names = listNames(snapshot?.uncaptured.map(([name]) => name) ?? []);
    if (names && names !== this.#uncaptured) {
      const why = `too big to snapshot (over ${formatBytes(MAX_FILE_BYTES)}) or unreadable`;
      warn(`These are ${why}, so diff, undo and pick leave them alone: ${names}`);
    }
    this.#uncaptured = names;
    return snapshot;
  }
}
