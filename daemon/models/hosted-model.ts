import { setTimeout as sleep } from 'node:timers/promises';
import { AgtError } from '../../protocol/errors.ts';
import { describe, failureOf, inWords } from './advice.ts';
import type { Key } from './credentials.ts';
import { type Diagnosis, diagnose } from './diagnosis.ts';
import type { Facts } from './facts.ts';
import { handOff, type Sealed } from './handoff.ts';
import { Call, type Connection } from './http/call.ts';
import type { Listener, Model, ModelRequest, Reply } from './model.ts';
import { retriesFor, waitBefore } from './retries.ts';
import { Answer, type Optional, type Question } from './wire/adapter.ts';
import { adapterFor } from './wire/index.ts';

const SIGNATURES =
  /signature|encrypted[ _]content|thinking.{0,3} block|of type 'reasoning'|reasoning_(content|details)/i;

/** How a server says that it does not take an optional part, and what the person is told. */
const refusals: [Optional, RegExp, string][] = [
  ['extras', /stream_options|cache_control|prompt_cache_key|encrypted.content|'include'/i, 'optional fields'],
  ['reasoning', /reasoning|think|effort/i, 'reasoning settings'],
];

/** A model on a server, as one run asks it. */
export class HostedModel implements Model {
  readonly id: string;
  readonly priced: boolean;
  context: number | null;
  readonly #server: string;
  readonly #without = new Set<Optional>();
  #refusedUpTo = 0;
  #hasAnswered = false;

  constructor(
    private readonly name: string,
    private readonly connection: Connection,
    private readonly facts: Facts,
    private readonly freshKey: () => Promise<Key | undefined>,
  ) {
    const { provider } = connection;
    this.id = `${provider.name}/${name}`;
    this.priced = facts.price !== undefined;
    this.context = facts.context;
    this.#server = `${provider.api} ${provider.baseUrl}`;
  }

  async respond(request: ModelRequest, listener: Listener): Promise<Reply> {
    const { connection, name } = this;
    let mayRenewKey = connection.key?.source === 'api_key_cmd';
    for (let retry = 1; ; ) {
      const outcome = await this.#attempt(request, listener);
      if (!('cause' in outcome)) return outcome;
      if (outcome.cause === 'overflow') this.context = outcome.window ?? this.context;

      if (outcome.cause === 'key' && mayRenewKey) {
        // A command's token can expire during a long run.
        mayRenewKey = false;
        const refused = connection.key?.value;
        connection.key = await this.freshKey();
        if (connection.key?.value !== refused) continue;
      }
      const dropped = outcome.cause === 'rejected' && this.#concede(outcome.said, request);
      if (dropped) {
        listener.onRetry(`${describe(outcome, connection, name)} Going on without ${dropped}.`);
        continue;
      }

      const retries = retriesFor(outcome, connection.provider.retries, this.#hasAnswered);
      if (retry > retries) throw failureOf(outcome, connection, name);
      const wait = waitBefore(retry, outcome);
      listener.onRetry(
        `${describe(outcome, connection, name)} Retrying in ${inWords(wait)} (${retry++} of ${retries}).`,
      );
      await sleep(wait, undefined, { signal: listener.signal }).catch(() => listener.signal.throwIfAborted());
    }
  }

  async #attempt(request: ModelRequest, listener: Listener): Promise<Reply | Diagnosis> {
    const ask = await adapterFor(this.connection.provider.api);
    const call = new Call(this.connection, listener.signal, (recording) => listener.onExchange(() => recording.read()));
    const answer = new Answer(listener.onDraft);
    try {
      await ask(this.#questionOf(request), call, answer);
      listener.signal.throwIfAborted();
    } catch (error) {
      listener.signal.throwIfAborted();
      if (call.recording.fault instanceof AgtError) throw call.recording.fault;
      return diagnose(call.recording, error);
    } finally {
      call.close();
    }
    const { text, reasoning, calls, stop, failure, tokens, native } = answer;
    if (!stop || failure) return diagnose(call.recording, failure);

    this.#hasAnswered = true;
    const { input = 0, cached = 0, output = 0 } = tokens ?? {};
    const cost = tokens && this.facts.cost(tokens);
    const opaque: Sealed | undefined = native === undefined ? undefined : { server: this.#server, native };
    return { text, reasoning, calls, stop, usage: { input, cached, output, cost: cost ?? null }, opaque };
  }

  #questionOf({ system, transcript, tools, effort }: ModelRequest): Question {
    const { provider } = this.connection;
    const { callId } = provider.quirks;
    return {
      provider,
      model: this.name,
      system,
      turns: handOff(transcript, { model: this.id, server: this.#server, callId, refusedUpTo: this.#refusedUpTo }),
      tools,
      effort,
      context: this.context,
      maxOutput: this.facts.maxOutput,
      cacheKey: `agt-${transcript[0]?.id}-${transcript[0]?.at}`,
      without: this.#without,
    };
  }

  /** Gives up the part of the request that a refusal is about, if agt can do without it, and names that part. */
  #concede(said: string, { transcript }: ModelRequest): string | undefined {
    const signed = transcript.findLast(
      (entry) => entry.type === 'assistant' && entry.model === this.id && entry.opaque,
    );
    if (signed && signed.id > this.#refusedUpTo && SIGNATURES.test(said)) {
      this.#refusedUpTo = signed.id;
      return "the model's earlier reasoning";
    }
    const [part, , name] = refusals.find(([part, sign]) => !this.#without.has(part) && sign.test(said)) ?? [];
    if (part) this.#without.add(part);
    return name;
  }
}
