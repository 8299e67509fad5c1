import { isLooser } from '../../protocol/modes.ts';
import type { RunOptions } from '../../protocol/shapes/conversation.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Forks } from '../contests/forks.ts';
import { Halt, wasInterrupted } from '../core/halt.ts';
import type { ToolCall } from '../core/tool-call.ts';
import { takeIntoUse } from '../hooks/owners.ts';
import type { Runs } from '../runs/runs.ts';
import type { RunServices } from '../runs/services.ts';
import type { Setup } from '../runs/setup.ts';
import type { Assignment, Delegator } from '../tools/delegate.ts';
import { roleOf } from './definitions.ts';
import { answerOf, untilAnyEnds } from './late-answers.ts';

/** Each level multiplies the cost, and a model that delegates its whole task would never stop. */
const MAX_DEPTH = 3;
const MAX_AT_ONCE = 8;

/** Children that a model starts. They never exceed its mode, tools or budget. */
export class Delegates implements Delegator {
  /** Children that are being set up, by the conversation that a person started. */
  readonly #starting = new Map<string, number>();

  constructor(
    private readonly services: RunServices,
    private readonly runs: Runs,
    private readonly forks: Forks,
  ) {}

  modelFor({ model, agent, id }: Assignment, { scope }: ToolCall): string {
    const earlier = id === undefined ? undefined : this.#earlier(id, scope.conversation);
    return model ?? earlier?.model ?? roleOf(this.services, scope, agent).options.model ?? scope.conversation.model;
  }

  async start({ task, model, fork, agent, id }: Assignment, call: ToolCall): Promise<string> {
    const { conversations, store } = this.services;
    const parent = call.scope.conversation;
    if (fork && (agent ?? id)) throw new Error('A fork is you again. Leave out agent and id, or fork.');
    const earlier = id === undefined ? undefined : this.#earlier(id, parent);
    const role = roleOf(this.services, call.scope, earlier ? undefined : agent);
    const starters = this.#starters(parent.id);
    if (starters.length > MAX_DEPTH)
      throw new Error(`Delegates nest at most ${MAX_DEPTH} deep. Do this task yourself.`);
    const release = this.#takePlace(starters.at(-1)?.id ?? parent.id);
    let child: Conversation;
    try {
      const setup = await this.#setUp(call, { ...role.options, model: model ?? role.options.model }, earlier, fork);
      call.stopped.throwIfAborted();
      if (fork) {
        child = await this.forks.forkNow(
          parent,
          `You are now a fork, with your own copy of the files. Your task: ${task}`,
          setup,
        );
        store.conversations.update(child.id, { parent_call: call.id });
        return startedFork(child);
      }
      const { workspace, origin } = parent;
      const links = { kind: 'delegate', parent: parent.id, parent_call: call.id } as const;
      child = earlier
        ? conversations.update(this.#earlier(earlier.id, parent).id, links)
        : conversations.create({ ...setup.settings, ...links, workspace, origin, tools: role.tools });
      takeIntoUse(this.services, child.id, role.hookOwners);
      this.runs.send(child.id, task, setup);
    } finally {
      release();
    }
    return this.#answerOf(child, call);
  }

  async rejoin(call: ToolCall): Promise<string | undefined> {
    const child = this.services.store.conversations
      .children(call.scope.conversation.id)
      .find(({ parent_call }) => parent_call === call.id);
    const run = child && this.runs.latest(child.id);
    if (!child || !run) return undefined;
    if (child.kind === 'fork') return startedFork(child);
    if (run.status === 'interrupted') this.runs.resume(child.id, await this.#setUp(call, {}, child));
    return this.#answerOf(child, call);
  }

  /** A delegate of this parent's that has answered. */
  #earlier(id: string, parent: Conversation): Conversation {
    const { conversations, runs } = this.services.store;
    const child = conversations.get(id);
    if (child?.kind !== 'delegate' || child.parent !== parent.id) {
      throw new Error(`You have no delegate "${id}". Use the id that its answer ends with, or leave id out.`);
    }
    if (this.runs.active(id) || runs.owedTo(parent.id).some(({ delegate }) => delegate === id)) {
      throw new Error(`The delegate ${id} has not answered yet. Wait for its answer first.`);
    }
    return child;
  }

  /** The conversation, then each one whose model started the one before. */
  #starters(id: string): Conversation[] {
    const lineage = this.services.conversations.lineage(id);
    return lineage.slice(
      0,
      lineage.findIndex(({ parent_call, parent }) => parent_call === null || parent === null) + 1,
    );
  }

  /** Counts a child until its run is live. From then on the run counts, also once it is resumed after a crash. */
  #takePlace(root: string): () => void {
    const starting = () => this.#starting.get(root) ?? 0;
    const working = this.runs.allActive().filter(({ id }) => id !== root && this.#starters(id).at(-1)?.id === root);
    if (working.length + starting() >= MAX_AT_ONCE) {
      throw new Error(`At most ${MAX_AT_ONCE} delegates work at once. Send this task again when some have answered.`);
    }
    this.#starting.set(root, starting() + 1);
    return () => (starting() > 1 ? this.#starting.set(root, starting() - 1) : this.#starting.delete(root));
  }

  async #setUp({ scope }: ToolCall, options: RunOptions, earlier?: Conversation, fork = false): Promise<Setup> {
    const { id, mode, permissions, machine, origin } = scope.conversation;
    const { model, effort, instructions } = earlier ?? scope.conversation;
    const caller = this.runs.active(id)?.setup.caller;
    if (!caller) throw new Error('Only a running agent can delegate. Do this task yourself.');
    const left = this.services.conversations
      .delegationChain(id)
      .flatMap(({ budget, cost }) => (budget === null ? [] : budget - cost));
    // Passing a budget also refuses a model without a price, whose cost could not be counted.
    const budget = left.length > 0 ? Math.min(...left) : null;
    const inherited = {
      ...{ model, effort, budget, permissions, instructions: earlier || fork ? instructions : null },
      ...{ machine, origin: fork ? undefined : origin },
      mode: earlier && isLooser(mode, earlier.mode) ? earlier.mode : mode,
    };
    const setup = await this.runs.setUp(
      caller,
      { ...options, on_request: options.on_request ?? scope.onRequest },
      inherited,
    );
    return fork ? setup : { ...setup, settings: { ...setup.settings, budget: null } };
  }

  async #answerOf({ id }: Conversation, call: ToolCall): Promise<string> {
    const { stopped, steered } = call;
    const { runs } = this.services.store;
    await untilAnyEnds(this.runs, [id], AbortSignal.any([stopped, steered]));
    const why = this.#whyLater(id, call);
    if (why) {
      runs.markStarted(id, call.id);
      return `[still running: ${why}. The delegate ${id} works on. Do not repeat its task: you will be given its answer. To wait for it, say so and end your turn]`;
    }
    if (stopped.aborted)
      await (wasInterrupted(stopped) ? this.runs.ended(id) : this.runs.stop(id, new Halt('its parent was stopped')));
    // A crash may have come between that mark and the result.
    runs.clearStarted(id, call.id);
    return `${answerOf(this.services, this.runs, id)}\n[delegate ${id}]`;
  }

  /** Why the call returns without the answer, which `LateAnswers` then brings, so that the work is not lost. */
  #whyLater(id: string, { stopped, steered, scope }: ToolCall): string | undefined {
    const limited = 'a limit held the run up';
    if (!this.runs.active(id)) {
      return this.runs.latest(id)?.limit && this.runs.active(scope.conversation.id)?.overBudget ? limited : undefined;
    }
    if (stopped.aborted) return stopped.reason instanceof Halt && stopped.reason.causes.limit ? limited : undefined;
    return steered.aborted ? 'the person sent a message, which only you see' : undefined;
  }
}

const startedFork = ({ id, model }: Conversation) =>
  `Fork ${id} is running alongside on ${model}, in its own workspace. Its result does not come back to you: the person can \`agt compare\` and \`agt pick\`.`;
