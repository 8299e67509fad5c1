import { setMaxListeners } from 'node:events';
import { delayOf } from '../../base/timers.ts';
import type { Phase } from '../../protocol/shapes/conversation.ts';
import type { Usage } from '../../protocol/shapes/entry.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { NewEntry } from '../../storage/entries.ts';
import type { Run } from '../../storage/runs.ts';
import type { Deadline } from '../agent/situation.ts';
import type { CallContext } from '../calls/pipeline.ts';
import { Halt, Interruption } from '../core/halt.ts';
import type { Scope } from '../core/scope.ts';
import { Transcript } from '../core/transcript.ts';
import { Unreachable } from '../machines/engines/engine.ts';
import { settleExposure } from '../sandbox/tampering.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import { Draft } from './draft.ts';
import { takeQueue } from './queue.ts';
import type { RunServices } from './services.ts';
import { type ModelFacts, type Setup, scopeOf } from './setup.ts';

/** What a run owns while it is under way, whoever drives it: its scope, signals, deadline, limits and draft. */
export class ActiveRun<M extends ModelFacts = ModelFacts> {
  readonly transcript: Transcript;
  readonly draft: Draft;
  readonly started = Date.now();
  scope: Scope;
  deadline: Deadline | undefined;

  readonly #stopping = new AbortController();
  #steering = new AbortController();
  #redirecting = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #workspace: { snapshot: Promise<void>; terminals: Promise<void>; leave?(): void } | undefined;
  #phase: Phase | null = null;
  #failed = false;

  /** `row` is the stored run. A compaction has none, so that it leaves the conversation's status as it found it. */
  constructor(
    private readonly services: RunServices,
    readonly id: string,
    public setup: Setup<M>,
    readonly row?: Run,
  ) {
    this.scope = scopeOf(services, id, setup.caller, setup.config);
    this.transcript = new Transcript(services.store, id);
    this.draft = new Draft(services.bus, id);
    setMaxListeners(0, this.stopped);
  }

  /** Aborts, with a `Halt`, when the run is stopped. */
  get stopped(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Aborts when a message is queued. `takeMessages` renews it. */
  get steered(): AbortSignal {
    return this.#steering.signal;
  }

  /** As `steered`, and also when the model is changed. */
  get redirected(): AbortSignal {
    return this.#redirecting.signal;
  }

  /** False once it will take no further step, though its command and closing snapshot may still take seconds. */
  get takesMessages(): boolean {
    return this.row !== undefined && !this.#failed && !this.stopped.aborted;
  }

  /** What it does between tool calls. */
  get phase(): Phase | null {
    return this.#phase;
  }

  set phase(phase: Phase | null) {
    if (phase === this.#phase) return;
    this.#phase = phase;
    this.services.conversations.changed(this.id);
  }

  /** This conversation, or one that it works for, if its budget is spent. */
  get overBudget(): Conversation | undefined {
    return this.services.conversations
      .delegationChain(this.id)
      .find(({ budget, cost }) => budget !== null && cost >= budget);
  }

  /** Runs a driver's work under the run's deadline, and then releases what the work took up. */
  async perform(work: () => Promise<void>): Promise<void> {
    this.setTimeout(this.row?.timeout ?? null);
    try {
      await work();
      // A run that needed no tool must still say that its container could not be made.
      if (this.#workspace?.leave) await this.workspaceReady.then(() => this.stopped.throwIfAborted());
    } catch (error) {
      this.markFailed();
      throw error;
    } finally {
      clearTimeout(this.#timer);
      this.draft.discard();
      await this.#leaveWorkspace();
    }
  }

  /** Call it before the first tool call. It does not wait for the opening snapshot: tool calls do. */
  enterWorkspace(): Promise<void> {
    if (this.#workspace) return this.#workspace.terminals;
    const { workspaces, terminals, machines } = this.services;
    const { scope, stopped } = this;
    const { conversation } = scope;
    const fail = (error: Error) =>
      this.#stopping.abort(error instanceof Unreachable ? new Interruption(error.message) : error);
    const copied = workspaces.unfinishedCopyOf(conversation)?.done;
    const { ready, leave } = machines.of(conversation).attend(scope, { stopped, fail }, copied);
    this.#workspace = {
      snapshot: workspaces.beginRun(conversation, this.row, ready),
      terminals: terminals.beginRun(scope),
      leave,
    };
    return this.#workspace.terminals;
  }

  /** Resolves once the workspace may be changed. */
  get workspaceReady(): Promise<void> {
    return this.#workspace?.snapshot ?? Promise.resolve();
  }

  callContext(toolbox: Toolbox): CallContext {
    const { services, scope, stopped, steered, transcript, workspaceReady } = this;
    const { resumable, settings } = this.setup;
    // An MCP client is told of the error, and decides for itself whether to go on.
    const fail = (error: Error) => settings.driver === 'mcp' || this.#stopping.abort(error);
    return { services, toolbox, workspaceReady, transcript, scope, stopped, steered, resumable, fail };
  }

  stop(halt: Halt): void {
    this.#stopping.abort(halt);
  }

  /** For a driver that has failed and still has to clean up: messages now wait for the next run. */
  markFailed(): void {
    this.#failed = true;
  }

  steer(): void {
    this.#steering.abort();
    this.#redirecting.abort();
  }

  /** Moves the messages that a person has sent meanwhile into the transcript. */
  takeMessages(): void {
    if (this.redirected.aborted) this.#redirecting = new AbortController();
    if (takeQueue(this.services, this.id)) this.#steering = new AbortController();
  }

  /** Uses another model from the next step. The keys of both callers are then kept out of results. */
  switchTo({ model, caller }: Setup<M>): void {
    this.#redirecting.abort();
    const env = { ...caller.env, ...this.setup.caller.env };
    this.setup = { ...this.setup, model, caller: { ...this.setup.caller, env } };
    this.scope = scopeOf(this.services, this.id, this.setup.caller, this.setup.config);
  }

  setTimeout(seconds: number | null): void {
    clearTimeout(this.#timer);
    this.deadline = seconds === null ? undefined : { seconds, at: Date.now() + seconds * 1000 };
    if (seconds === null) return;
    const reason = `the timeout of ${seconds} s passed. \`agt resume ${this.id}\` goes on`;
    this.#timer = setTimeout(() => this.stop(new Halt(reason, { limit: 'timeout' })), delayOf(seconds));
  }

  /** Throws a `Halt` if the run may make no further request. */
  checkLimits(): void {
    this.checkBudget();
    if (this.services.store.runs.latest(this.id)?.steps_left !== 0) return;
    const reason = `the step limit was reached. \`agt resume ${this.id} --max-steps N\` goes on`;
    throw new Halt(reason, { limit: 'max-steps' });
  }

  checkBudget(): void {
    const { id, budget } = this.overBudget ?? {};
    if (!id) return;
    const reason = `the budget of $${budget} is spent. \`agt resume ${id} --budget USD\` goes on`;
    throw new Halt(reason, { limit: 'budget', pause: 'budget' });
  }

  /** Counts usage against this conversation, and each one that it works for. */
  charge(usage: Usage): void {
    const { conversations, store } = this.services;
    for (const { id } of conversations.delegationChain(this.id)) store.conversations.addUsage(id, usage);
  }

  /** Commits one response, with its usage. */
  commitStep(entries: NewEntry[], usage: Usage): void {
    const { store, conversations } = this.services;
    this.draft.clear();
    conversations.append(this.id, entries, () => {
      this.charge(usage);
      store.runs.countStep(this.id);
      store.conversations.update(this.id, { context_used: usage.input + usage.output });
    });
    for (const { id } of conversations.delegationChain(this.id)) conversations.changed(id);
  }

  /** Whether another run, or a job in any sandbox, can still write in these directories. */
  async #isSandboxAtWork(directories: string[]): Promise<boolean> {
    const { sandbox, store, terminals } = this.services;
    for (const id of sandbox.holders.conversationsIn(directories)) {
      if (id !== this.id && store.runs.latest(id)?.status === 'running') return true;
      if ((await terminals.jobsOf(id)) === 'some') return true;
    }
    return false;
  }

  async #leaveWorkspace(): Promise<void> {
    if (!this.#workspace) return;
    const { leave } = this.#workspace;
    this.#workspace = undefined;
    this.services.terminals.endRun(this.id);
    await settleExposure(this.services, this.scope, this.started, (directories) =>
      this.#isSandboxAtWork(directories),
    ).catch(this.services.log);
    await this.services.workspaces.recorder.end(this.id, this.stopped).finally(leave);
  }
}
