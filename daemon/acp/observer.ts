import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk/unstable';
import { AgtError, messageOf } from '../../base/errors.ts';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import { bounded } from '../calls/pipeline.ts';
import type { Action } from '../core/action.ts';
import type { ToolCall } from '../core/tool-call.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { RunServices } from '../runs/services.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { actionOf, callsAgt, describeCall, diffOf, merge, outputOf, type Reported } from './calls.ts';
import type { AgentProcess } from './process.ts';
import { noHooks, objectionOfHooks } from './skipped-hooks.ts';
import type { Steps } from './steps.ts';

/** A call's arguments may still be arriving, so one that is only announced is stored once it has been quiet this long. */
const SETTLE_MS = 300;
const MAX_OPEN_CALLS = 200;
/** Calls may run side by side, so one that its hook let through has this long to be reported once the next begins. */
const REPORT_MS = 2000;
const NOT_RUN = 'Error: The agent did not run it. A rule or hook of its own may forbid it.';

interface Observed {
  reported: Reported;
  entry?: EntryOf<'tool_call'>;
  timer?: NodeJS.Timeout;
  /** Ends its claim on what changes in the workspace. */
  release?: () => Promise<void>;
  /** What it was let do, if its hook has asked already. */
  hooked?: Action;
  /** Aborts once the agent itself, and not only its hook, has spoken of it. */
  heard: AbortController;
  /** Withdraws its request. */
  over: AbortController;
}

/** Follows the calls that an agent makes itself in one turn: stores them, judges those that it asks about, and has their changes recorded. */
export class Observer {
  /** What the agent should be told of the calls that were refused. The protocol carries no reason. */
  readonly refusals: string[] = [];
  readonly #calls = new Map<string, Observed>();
  readonly #ended = new Set<string>();

  constructor(
    private readonly services: RunServices,
    private readonly run: ActiveRun,
    private readonly steps: Steps,
    private readonly setting: {
      sandboxed: boolean;
      agtTools: string[];
      process: AgentProcess;
      fail(error: unknown): void;
    },
  ) {}

  async update(update: ToolCallUpdate): Promise<void> {
    const call = this.#learn(update);
    if (!call) return;
    call.heard.abort();
    const { status } = call.reported;
    if (status === 'completed' || status === 'failed') {
      // A quick command can be over before it is first heard of, and has changed files all the same.
      if (!call.entry) await this.#claim(call, { isLate: true });
      return this.#end(call, status === 'failed');
    }
    if (call.entry) return;
    const begin = () => this.#claim(call, { isLate: true });
    // Some say `in_progress` before they know the arguments.
    const isComplete = status === 'in_progress' && describeCall(call.reported, '/').effect === 'command';
    if (isComplete) await begin();
    else call.timer = setTimeout(() => begin().catch(this.setting.fail), SETTLE_MS);
  }

  async permit(request: ToolCallUpdate, byHook = false): Promise<boolean> {
    if (byHook) await this.endUnreported(REPORT_MS);
    // agt's own tools are judged when they run.
    const call = this.#learn({ ...request, status: undefined });
    if (!call) return !this.#ended.has(request.toolCallId);
    if (!byHook) call.heard.abort();
    const { scope, id } = this.run;
    const where = {
      cwd: shownWorkspace(scope.conversation),
      path: scope.env.PATH ?? '',
      sandboxed: this.setting.sandboxed,
    };
    // Drop the claim during an approval, so that the person's edits stay theirs.
    await call.release?.();
    const action = await actionOf(call.reported, where);
    if (call.hooked && !isDeepStrictEqual(call.hooked, action)) this.#supersede(call);
    const toolCall = this.#toolCall(call);
    try {
      const said = await objectionOfHooks(this.services, this.setting.process, toolCall, call.reported, action);
      const hooks = { ...noHooks, said };
      const permit = await this.services.policy.authorize({ ...toolCall, hooks }, () => actionOf(call.reported, where));
      if (byHook) call.hooked = permit?.action;
      if (permit?.entry) this.services.conversations.append(id, [permit.entry]);
      await this.#claim(call, { action: permit?.action });
      return !toolCall.stopped.aborted;
    } catch (error) {
      if (toolCall.stopped.aborted) return false;
      this.refusals.push(`${toolCall.name} ${call.entry?.text}: ${messageOf(error)}`);
      await this.#end(call, true, `Error: ${messageOf(error)}`);
      return false;
    }
  }

  /** Codex says nothing of a call that it refuses after its hook, so that shows only in its going on without it. */
  async endUnreported(patience = 0): Promise<void> {
    for (const call of [...this.#calls.values()].filter(({ hooked }) => hooked)) {
      const signal = AbortSignal.any([call.heard.signal, call.over.signal]);
      if (patience > 0) await sleep(patience, undefined, { signal }).catch(() => {});
      if (signal.aborted) continue;
      await this.#end(call, true, NOT_RUN);
      // If it was only slow to start, it is stored anew.
      this.#ended.delete(call.reported.toolCallId);
    }
  }

  /** Gives a result to each call that the agent has not. */
  async close(why: string | undefined): Promise<void> {
    for (const call of [...this.#calls.values()]) {
      if (why !== undefined) await this.#end(call, true, `Error: ${why}`);
      else await this.#forget(call);
    }
  }

  /** Nothing for a call that has ended, or that is of agt's own tools, which store theirs. */
  #learn(update: ToolCallUpdate): Observed | undefined {
    const { toolCallId } = update;
    if (this.#ended.has(toolCallId)) return undefined;
    if (this.#calls.size > MAX_OPEN_CALLS)
      throw new AgtError(`${this.run.setup.model.id} has over ${MAX_OPEN_CALLS} calls open at once.`);
    const known = this.#calls.get(toolCallId);
    const reported = merge(known?.reported, update);
    const call = Object.assign(known ?? { heard: new AbortController(), over: new AbortController() }, {
      reported: { ...reported, output: bounded(reported.output) },
    });
    clearTimeout(known?.timer);
    this.#calls.set(toolCallId, call);
    if (known?.entry || !callsAgt(reported, this.setting.agtTools)) return call;
    if (reported.status === 'completed' || reported.status === 'failed') this.#calls.delete(toolCallId);
    return undefined;
  }

  /** A hook is not told a command's directory. An answer that was given without it does not cover a request that names one. */
  #supersede(call: Observed): void {
    const { id, name, effect } = this.#toolCall(call);
    const text = 'Not run yet: the agent asks again, with more detail.';
    this.steps.endCall(id, { type: 'tool_result', call: id, name, effect, error: false, text });
    call.entry = undefined;
    call.hooked = undefined;
  }

  /** Stores the call, as it now stands. */
  #toolCall(call: Observed): ToolCall {
    const { scope, stopped, steered, transcript } = this.run;
    const described = describeCall(call.reported, shownWorkspace(scope.conversation));
    const redacted: typeof described = JSON.parse(
      JSON.stringify(described, (_, value) => (typeof value === 'string' ? bounded(scope.redact(value)) : value)),
    );
    if (!call.entry) call.entry = this.steps.addCall({ type: 'tool_call', ...redacted, observed: true });
    else if (call.entry.text !== redacted.text) {
      call.entry = { ...call.entry, ...redacted };
      transcript.amend(call.entry);
    }
    return {
      ...redacted,
      id: call.entry.id,
      scope,
      stopped: AbortSignal.any([stopped, call.over.signal]),
      steered,
      resumable: false,
    };
  }

  /** Resolves once what changes in the workspace is put down to this call. */
  async #claim(call: Observed, { action, isLate }: { action?: Action; isLate?: boolean }): Promise<void> {
    if (call.release || call.over.signal.aborted) return;
    const toolCall = this.#toolCall(call);
    const oneFile = action?.kind === 'write' && !action.others?.length ? action : undefined;
    // It ends with the daemon, unlike a command in a terminal.
    const effect = oneFile || !['command', 'edit'].includes(toolCall.effect) ? toolCall.effect : 'external';
    await new Promise<void>((claimed, failed) => {
      let end = () => {};
      const ended = new Promise<void>((resolve) => {
        end = resolve;
      });
      const during = this.services.workspaces.recorder.during(
        { ...toolCall, effect, stopped: this.run.stopped },
        { action: oneFile, isLate },
        () => {
          claimed();
          return ended;
        },
      );
      during.catch(failed);
      call.release = () => {
        call.release = undefined;
        end();
        return during;
      };
    });
  }

  async #end(call: Observed, error: boolean, why?: string): Promise<void> {
    const { reported } = call;
    if (this.#ended.has(reported.toolCallId)) return;
    if (!call.entry && callsAgt(reported, this.setting.agtTools)) return this.#forget(call);
    const { scope } = this.run;
    const { id, name, effect } = this.#toolCall(call);
    await this.#forget(call);
    const diff = error ? '' : await diffOf(reported, shownWorkspace(scope.conversation));
    const [text, change] = [why ?? outputOf(reported), diff].map((each) => bounded(scope.redact(each)));
    this.steps.endCall(id, {
      type: 'tool_result',
      call: id,
      name,
      effect,
      error,
      text: text ?? '',
      diff: change || undefined,
    });
  }

  async #forget(call: Observed): Promise<void> {
    this.#ended.add(call.reported.toolCallId);
    this.#calls.delete(call.reported.toolCallId);
    clearTimeout(call.timer);
    call.over.abort();
    await call.release?.();
  }
}
