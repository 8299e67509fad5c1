import { addAbortListener } from 'node:events';
import type { ContentBlock, SessionUpdate, Usage as TurnUsage } from '@agentclientprotocol/sdk/unstable';
import { waitUnlessAborted } from '../../base/abort.ts';
import { AgtError } from '../../base/errors.ts';
import { Mutex } from '../../base/mutex.ts';
import { delayOf } from '../../base/timers.ts';
import type { Usage } from '../../protocol/shapes/entry.ts';
import { wasInterrupted } from '../core/halt.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { RunServices } from '../runs/services.ts';
import type { OutsideAgent } from './agents.ts';
import type { Connection } from './connection.ts';
import { Observer } from './observer.ts';
import type { Steps } from './steps.ts';

export const STALL_SECONDS = 600;
/** How long it may take to end a turn that was cancelled. */
const CANCEL_MS = 2000;

const failures: Record<string, string> = {
  max_tokens: 'ran out of tokens',
  max_turn_requests: 'reached its own limit on requests',
  refusal: 'refused to go on',
  cancelled: 'cancelled its own turn',
};

export interface TurnSetting {
  sandboxed: boolean;
  agtTools: string[];
  /** Aborts when the agent must be started anew: in another mode, or with another model. */
  outdated: AbortSignal;
  /** Takes what the session has cost so far, and returns how much of that is new. */
  newCost(total: number): number;
}

/** One prompt, and all that the agent does until it has answered or is cancelled. */
export class Turn {
  readonly #observer: Observer;
  /** Updates are stored in order, though some wait for a checkpoint. */
  readonly #order = new Mutex();
  readonly #failed = new AbortController();
  readonly #stall: NodeJS.Timeout;
  #isCancelled = false;
  #cost: number | null = null;

  constructor(
    private readonly services: RunServices,
    private readonly run: ActiveRun<OutsideAgent>,
    private readonly connection: Connection,
    private readonly steps: Steps,
    private readonly setting: TurnSetting,
  ) {
    this.#observer = new Observer(services, run, steps, { ...setting, process: connection.process, fail: this.#fail });
    const { id, settings } = run.setup.model;
    const seconds = settings.stall_timeout ?? STALL_SECONDS;
    this.#stall = setTimeout(() => {
      if (steps.hasOpenCalls || services.requests.list(run.id).length > 0) this.#stall.refresh();
      else this.#fail(new AgtError(`${id} has said nothing for ${seconds} s. \`agt resume\` starts it again.`));
    }, delayOf(seconds));
  }

  /** Returns what the agent should be told next, if calls of its were refused. */
  async take(prompt: ContentBlock[]): Promise<string[]> {
    const { connection, run } = this;
    connection.listener = {
      update: (update) => this.#order.run(() => this.#update(update)).catch(this.#fail),
      permit: async (call, options) => {
        await this.#order.run(async () => {});
        const isPermitted = await this.#observer.permit(call, options?.byHook).catch(this.#fail);
        // The answer goes first.
        setImmediate(() => this.#cancelIfDue());
        return isPermitted ?? false;
      },
    };
    const cutOff = AbortSignal.any([run.stopped, this.#failed.signal, this.setting.outdated]);
    const listener = addAbortListener(cutOff, () => this.#cancel());
    const answering = connection.prompt(prompt);
    try {
      if (
        !(await waitUnlessAborted(
          answering.catch(() => {}),
          cutOff,
          CANCEL_MS,
        )) ||
        cutOff.aborted
      )
        return [];
      // Some report a cancelled turn as an error.
      const { stopReason, usage } = await answering.catch((error) =>
        this.#isCancelled ? { stopReason: 'cancelled', usage: undefined } : Promise.reject(error),
      );
      await this.#order.run(() => this.#observer.endUnreported());
      await this.#order.run(() => this.#observer.close('Its turn ended before this call did.'));
      this.#conclude(stopReason, usage);
      return this.#observer.refusals;
    } finally {
      connection.listener = undefined;
      clearTimeout(this.#stall);
      listener[Symbol.dispose]();
      const why = wasInterrupted(run.stopped) ? undefined : 'The agent was stopped before this call finished.';
      await this.#order.run(() => this.#observer.close(why));
      run.stopped.throwIfAborted();
      this.#failed.signal.throwIfAborted();
    }
  }

  readonly #fail = (error: unknown): undefined => void this.#failed.abort(error);

  async #update(update: SessionUpdate): Promise<void> {
    const { services, run, steps } = this;
    this.#stall.refresh();
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
      case 'agent_thought_chunk':
        await this.#observer.endUnreported();
        if (update.content.type === 'text')
          steps.say(update.sessionUpdate === 'agent_message_chunk' ? 'text' : 'reasoning', update.content.text);
        break;
      case 'tool_call':
      case 'tool_call_update':
        await this.#observer.update(update);
        if (update.status === 'completed' || update.status === 'failed') this.#cancelIfDue();
        break;
      case 'usage_update': {
        const cost = update.cost?.currency === 'USD' ? this.setting.newCost(update.cost.amount) : undefined;
        if (cost !== undefined) this.#cost = (this.#cost ?? 0) + cost;
        if (cost) run.charge({ input: 0, cached: 0, output: 0, cost });
        services.conversations.update(run.id, { context_used: update.used, context_size: update.size });
        break;
      }
    }
  }

  /** A turn cannot be steered, nor told why a call was refused. So it is cancelled between steps, and another says it. */
  #cancelIfDue(): void {
    if (!this.steps.hasOpenCalls && (this.run.steered.aborted || this.#observer.refusals.length > 0)) this.#cancel();
  }

  #cancel(): void {
    if (!this.#isCancelled && this.connection.listener) this.connection.cancel();
    this.#isCancelled = true;
  }

  #conclude(stopReason: string, counted: TurnUsage | null | undefined): void {
    const { run } = this;
    const usage = usageOf(counted, this.#cost);
    run.charge({ ...usage, cost: this.#cost === null && counted ? null : 0 });
    const isCutShort = this.#observer.refusals.length > 0 || (this.#isCancelled && stopReason === 'cancelled');
    if (run.draft.text || !(isCutShort || failures[stopReason])) this.steps.answer(usage);
    if (!isCutShort && failures[stopReason])
      throw new AgtError(`${run.setup.model.id} ${failures[stopReason]}. Say how to go on with \`agt send\`.`);
  }
}

/** Agents differ on whether their input includes the cache, so it is taken from the total. */
function usageOf(usage: TurnUsage | null | undefined, cost: number | null): Usage {
  const { totalTokens = 0, inputTokens = 0, outputTokens = 0, cachedReadTokens } = usage ?? {};
  return {
    input: Math.max(inputTokens, totalTokens - outputTokens),
    cached: cachedReadTokens ?? 0,
    output: outputTokens,
    cost,
  };
}
