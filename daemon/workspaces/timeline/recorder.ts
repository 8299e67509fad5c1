import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUnlessAborted } from '../../../base/abort.ts';
import type { Effect } from '../../../protocol/shapes/entry.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Run } from '../../../storage/runs.ts';
import { textOf } from '../../../system/names.ts';
import type { Action } from '../../core/action.ts';
import { isRemote } from '../../core/copy-roots.ts';
import type { Core } from '../../core/core.ts';
import type { Extent } from '../../core/synced.ts';
import type { ToolCall } from '../../core/tool-call.ts';
import { sandboxLayout } from '../../sandbox/layout.ts';
import { locate } from '../../sandbox/locate.ts';
import { type Mount, mountOver } from '../../sandbox/mounts.ts';
import type { Archives } from '../snapshots/archives.ts';
import { findProject } from '../snapshots/find-project.ts';
import type { Project } from '../snapshots/project.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';
import { HEAD_START_MS, HeadStart } from './head-start.ts';
import { type JobsOf, Recovery } from './recovery.ts';
import { type CallFacts, type ClaimContext, RunClaims } from './run-claims.ts';
import { TimelinePool } from './timeline-pool.ts';
import { type TraceOf, Witness } from './witness.ts';

const HARMLESS: Effect[] = ['none', 'read', 'delegate', 'network'];
/** How long a stopped run, or a daemon that is stopping, waits for a checkpoint. A later one can close the change set. */
const STOP_MS = 1_000;

/** Brings a container's mirror up to date. Never rejects. */
export type Sync = (conversation: Conversation, extent: Extent) => Promise<unknown>;

/** What a call has leave to do, as far as that is known. */
type Leave = { action?: Action } & Pick<CallFacts, 'readsOnly' | 'isLate'>;

/** The live runs of a conversation and its delegates. */
interface Team {
  runs: Set<string>;
  claims?: RunClaims;
  /** Settles when the checkpoint that the runs start from has been taken. */
  ready: Promise<void>;
  /** Delays the fetch from a container, so that the model request goes first. */
  headStart: HeadStart;
}

/** Takes checkpoints around runs and around each call that may write, and so records whose each change is. */
export class Recorder {
  readonly #context: ClaimContext;
  readonly #recovery: Recovery;
  readonly #teams = new Map<string, Team>();

  constructor(
    core: Core,
    private readonly archives: Archives,
    { jobsOf, traceOf }: { jobsOf: JobsOf; traceOf: TraceOf },
    private readonly sync: Sync,
  ) {
    const timelines = new TimelinePool(core.store, archives, new Witness(core.store, traceOf));
    this.#context = { ...core, timelines, jobsOf };
    this.#recovery = new Recovery(core, timelines, jobsOf);
  }

  isRecording(conversation: string): boolean {
    return this.#teams.has(conversation);
  }

  /** Takes the checkpoint that a run starts from, once `filesReady` has settled. Never rejects. */
  begin(conversation: Conversation, run: Run | undefined, filesReady: Promise<unknown>): Promise<void> {
    const owner = this.#ownerOf(conversation.id);
    const known = this.#teams.get(owner);
    const team = known ?? { runs: new Set<string>(), ready: Promise.resolve(), headStart: new HeadStart() };
    this.#teams.set(owner, team);
    team.runs.add(conversation.id);
    if (known && owner !== conversation.id) return team.ready;

    const started = { run: run?.id ?? null, message: run?.message ?? null };
    const begin = async () => {
      await Promise.all([sleep(HEAD_START_MS), this.#recovery.done, filesReady]);
      const project = await findProject(conversation, this.archives);
      const family = this.#context.store.workspaces.familyOf(owner);
      const lease = team.claims?.lease ?? (await this.#context.timelines.acquire(project));
      team.claims ??= new RunClaims(this.#context, lease, { ...project, ...started, conversation: owner, family });
      if (team.runs.size > 0) await team.claims.begin(started);
    };
    team.ready = team.ready.then(begin).catch(this.#context.log);
    return team.ready;
  }

  /** Runs a tool between two checkpoints, if it may write. */
  async during<T>(call: ToolCall, leave: Leave | undefined, work: () => Promise<T>): Promise<T> {
    const { conversation } = call.scope;
    const { action, readsOnly, isLate } = leave ?? {};
    const team = this.#teams.get(this.#ownerOf(conversation.id));
    const path = action?.kind === 'write' ? locate(conversation, action.path).real : undefined;
    if (!team || HARMLESS.includes(call.effect) || (call.effect === 'edit' && !path)) return work();
    team.headStart.cutShort();
    const canWrite = action && 'sandboxed' in action && action.sandboxed ? this.#sandboxTest(call) : undefined;
    try {
      await waitUnlessAborted(
        team.ready.then(() => team.claims?.beforeCall(call, { path, readsOnly, isLate, canWrite })),
        call.stopped,
      );
      return await work();
    } finally {
      if (isRemote(conversation)) this.#fetchAfter(team, call);
      else if (team.claims) await waitUnlessAborted(team.claims.afterCall(call), call.stopped, STOP_MS);
    }
  }

  /** The layout is worked out only if a file changes. */
  #sandboxTest({ scope }: ToolCall): CallFacts['canWrite'] {
    let layout: Mount[] | undefined;
    return (root, name) => {
      layout ??= sandboxLayout(this.#context, scope);
      const { access, at, from } = mountOver(layout, join(root, textOf(name)));
      // The sandbox's own /tmp is writable, but hides the real one.
      return access === 'write' && at === from;
    };
  }

  /** The fetch goes on beside the model, and the next call waits for it. A person's hook may have changed the mirror. */
  #fetchAfter(team: Team, call: ToolCall): void {
    team.ready = Promise.all([team.ready, team.headStart.give()])
      .then(() => this.sync(call.scope.conversation, call.effect === 'external' ? 'both' : 'quick'))
      .then(() => team.claims?.afterCall(call))
      .catch(this.#context.log);
  }

  /** For a delegate that may change files between its calls, which its parent's run began without. */
  async noteJobs(conversation: string): Promise<void> {
    const owner = this.#ownerOf(conversation);
    if (owner !== conversation) await this.#teams.get(owner)?.claims?.noteJobs();
  }

  /** Takes the checkpoint that a run ends with. Never rejects. */
  async end(conversation: string, stopped: AbortSignal): Promise<void> {
    const owner = this.#ownerOf(conversation);
    const team = this.#teams.get(owner);
    if (!team?.runs.has(conversation)) return;
    if (team.runs.size === 1) {
      const row = this.#context.store.conversations.get(conversation);
      team.ready = team.ready
        .then(() => (row && !stopped.aborted ? this.sync(row, 'whole') : undefined))
        .then(() => team.claims?.end())
        .catch(this.#context.log);
      const isDone = await waitUnlessAborted(team.ready, stopped, team.claims?.hasChanges ? STOP_MS : 0);
      const { claims } = team;
      if (!isDone && !claims?.hasChanges && !claims?.lease.isShared()) claims?.lease.timeline.folder.abort();
    }
    team.runs.delete(conversation);
    if (team.runs.size > 0) return;
    this.#teams.delete(owner);
    void team.ready.then(() => team.claims?.lease.release());
  }

  /**
   * Brings the record of a project up to the present, live runs included. Returns the snapshot if that takes a
   * checkpoint, and throws if it fails. After a provisional one, a call that is under way is still judged as a whole.
   */
  async catchUp(project: Project, options?: { isProvisional: boolean }): Promise<Snapshot | undefined> {
    await this.#recovery.done;
    return this.#context.timelines.use(project, async (timeline) => {
      await timeline.idle();
      timeline.folder.forgetLimit();
      this.#recovery.dropEnded();
      return timeline.hasOpen ? timeline.scan(options) : undefined;
    });
  }

  /** Takes a checkpoint. Every change that it holds is then in a closed change set, or the person's. */
  async checkpoint(project: Project): Promise<Snapshot> {
    await this.#recovery.done;
    return this.#context.timelines.use(project, (timeline) => {
      timeline.folder.forgetLimit();
      return timeline.scan();
    });
  }

  /** Settles once the checkpoint that a live run starts from has been taken. */
  async begun(conversation: string): Promise<void> {
    await this.#teams.get(this.#ownerOf(conversation))?.ready;
  }

  /** Says that agt itself is changing a project's files, which a call that is under way there cannot tell from its own. */
  noteRevision(project: Project): void {
    for (const timeline of this.#context.timelines.around(project)) timeline.doubt('overlap', ({ only }) => !only);
  }

  /** Stores what it can before the daemon exits. With `terminalsEnded`, no call goes on. */
  async shutDown(terminalsEnded: boolean): Promise<void> {
    const { timelines } = this.#context;
    if (terminalsEnded) timelines.claims.clear();
    const each = timelines.all.map((timeline) =>
      terminalsEnded && timeline.hasOpen ? timeline.scan() : timeline.idle(),
    );
    await waitUnlessAborted(Promise.allSettled(each), AbortSignal.timeout(STOP_MS));
  }

  #ownerOf(conversation: string): string {
    return this.#context.conversations.delegationChain(conversation).at(-1)?.id ?? conversation;
  }
}
