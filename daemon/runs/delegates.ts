import { addAbortListener } from 'node:events';
import type { Conversation } from '../../storage/conversations.ts';
import { wasInterrupted } from '../agent/halt.ts';
import type { Assignment, Delegator } from '../tools/delegate.ts';
import type { Call } from '../tools/tool.ts';
import type { Forks } from './forks.ts';
import type { Parts } from './parts.ts';
import type { Runs } from './runs.ts';
import { type Setup, setUp } from './setup.ts';

/** Each level multiplies the cost, and a model that delegates its whole task would never stop. */
const MAX_DEPTH = 3;
const MAX_AT_ONCE = 8;

/** Children that a model starts. They never exceed its mode, tools or budget. */
export class Delegates implements Delegator {
  /** Children at work, by the conversation that a person started. */
  readonly #working = new Map<string, number>();

  constructor(
    private readonly parts: Parts,
    private readonly runs: Runs,
    private readonly forks: Forks,
  ) {}

  async start({ task, model, fork }: Assignment, call: Call): Promise<string> {
    const { conversations, store } = this.parts;
    const parent = call.scope.conversation;
    const lineage = conversations.lineage(parent.id);
    const depth = lineage.findIndex(({ parent_call, parent }) => parent_call === null || parent === null);
    if (depth >= MAX_DEPTH) throw new Error(`Delegates nest at most ${MAX_DEPTH} deep. Do this task yourself.`);
    const release = this.#takePlace(lineage[depth]?.id ?? parent.id);
    let child: Conversation | undefined;
    try {
      const setup = await this.#setUp(call, model ?? parent.model, fork);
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
      const { workspace, origin, tools } = parent;
      child = conversations.create({
        ...setup.settings,
        kind: 'delegate',
        parent: parent.id,
        parent_call: call.id,
        workspace,
        origin,
        tools,
      });
      this.runs.send(child.id, task, setup);
      return await this.#answerOf(child, call);
    } finally {
      if (child && this.runs.live(child.id)) void this.runs.ended(child.id).then(release);
      else release();
    }
  }

  async rejoin(call: Call): Promise<string | undefined> {
    const child = this.parts.store.conversations
      .children(call.scope.conversation.id)
      .find(({ parent_call }) => parent_call === call.id);
    const run = child && this.runs.latest(child.id);
    if (!child || !run) return undefined;
    if (child.kind === 'fork') return startedFork(child);
    if (run.status === 'interrupted') this.runs.resume(child.id, await this.#setUp(call, child.model));
    return this.#answerOf(child, call);
  }

  #takePlace(root: string): () => void {
    const working = () => this.#working.get(root) ?? 0;
    if (working() >= MAX_AT_ONCE) {
      throw new Error(`At most ${MAX_AT_ONCE} delegates work at once. Send this task again when some have answered.`);
    }
    this.#working.set(root, working() + 1);
    return () => (working() > 1 ? this.#working.set(root, working() - 1) : this.#working.delete(root));
  }

  async #setUp({ scope }: Call, model: string, fork = false): Promise<Setup> {
    const { id, mode, effort } = scope.conversation;
    const caller = this.runs.live(id)?.setup.caller;
    if (!caller) throw new Error('Only a running agent can delegate. Do this task yourself.');
    const left = this.parts.conversations
      .chainOfCommand(id)
      .flatMap(({ budget, cost }) => (budget === null ? [] : budget - cost));
    // Passing a budget also refuses a model without a price, whose cost could not be counted.
    const budget = left.length > 0 ? Math.min(...left) : null;
    const setup = await setUp(this.parts, caller, { model, on_request: scope.onRequest }, { mode, effort, budget });
    return fork ? setup : { ...setup, settings: { ...setup.settings, budget: null } };
  }

  async #answerOf({ id }: Conversation, { stopped }: Call): Promise<string> {
    const { conversations, store } = this.parts;
    const listener = addAbortListener(stopped, () => {
      if (!wasInterrupted(stopped)) this.runs.stop(id, 'its parent was stopped').catch(this.parts.log);
    });
    await this.runs.ended(id);
    listener[Symbol.dispose]();
    const run = this.runs.latest(id);
    if (run?.status !== 'done') throw new Error(`The delegate ${id} ${run?.status ?? 'was deleted'}: ${run?.reason}`);
    for (const entry of store.entries.backwards(conversations.get(id).head)) {
      if (entry.type === 'assistant') return entry.text.trim() || 'The delegate finished without an answer.';
    }
    throw new Error(`The delegate ${id} left no answer.`);
  }
}

const startedFork = ({ id, model }: Conversation) =>
  `Fork ${id} is running alongside on ${model}, in its own workspace. Its result does not come back to you: the person can \`agt compare\` and \`agt pick\`.`;
