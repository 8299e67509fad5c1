import { setTimeout as sleep } from 'node:timers/promises';
import { AgtError } from '../../base/errors.ts';
import { yieldIfDue } from '../../base/yield.ts';
import type { StoredEntry } from '../../storage/entries.ts';
import { describe, failureOf, formatWait } from './advice.ts';
import type { Attacher } from './attachments/attacher.ts';
import type { Plan } from './attachments/plan.ts';
import type { Key } from './credentials.ts';
import { type Diagnosis, diagnose } from './diagnosis.ts';
import { RefusedEfforts } from './efforts.ts';
import type { Facts } from './facts.ts';
import { handOff, type NativeData } from './handoff.ts';
import { type Connection, HttpExchange } from './http/exchange.ts';
import type { Recording } from './http/recording.ts';
import type { Listener, Model, ModelRequest, Reply } from './model.ts';
import { RefusedFeatures } from './refused-features.ts';
import { blamesTools, type Probe, RefusedTools } from './refused-tools.ts';
import { retriesFor, waitBefore } from './retries.ts';
import { tokensIn } from './tokens.ts';
import { Answer, type Question, type Tokens } from './wire/adapter.ts';
import { adapterFor } from './wire/index.ts';

/** At most this much of a stream carries one token, with its event's framing. */
const STREAM_BYTES_PER_TOKEN = 256;
/** A failed response that is shorter is not charged, since its server may not have begun work on it. */
const MIN_CHARGED_TOKENS = 1000;

/** One run's client for a model on a server. It retries, renews keys and drops features that the server refuses. */
export class HostedModel implements Model {
  readonly id: string;
  readonly priced: boolean;
  readonly surchargeFrom: number | undefined;
  context: number | null;
  readonly #server: string;
  readonly #refusedFeatures: RefusedFeatures;
  readonly #refusedTools = new RefusedTools();
  readonly #refusedEfforts = new RefusedEfforts();
  #hasAnswered = false;

  constructor(
    private readonly name: string,
    private readonly connection: Connection,
    private readonly facts: Facts,
    private readonly freshKey: () => Promise<Key | undefined>,
    private readonly attacher: Attacher,
  ) {
    const { provider } = connection;
    this.id = `${provider.name}/${name}`;
    this.priced = facts.price !== undefined;
    this.context = facts.context;
    this.surchargeFrom = facts.surchargeFrom;
    this.#refusedFeatures = new RefusedFeatures(this.id);
    this.#server = `${provider.api} ${provider.baseUrl}`;
  }

  planAttachments(transcript: readonly StoredEntry[]): Plan {
    return this.attacher.plan(transcript, this.context);
  }

  async respond(request: ModelRequest, listener: Listener): Promise<Reply> {
    const { connection, name, attacher } = this;
    let mayRenewKey = connection.key?.source === 'api_key_cmd';
    // Each stage reads the whole transcript, so other runs get a turn between them.
    await yieldIfDue();
    this.#refusedFeatures.recall(request.transcript);
    await attacher.begin(request.transcript);
    for (let retry = 1; ; ) {
      const { transcript, changedAt, omissions } = await attacher.attach(request.transcript, this.context);
      const outcome = await this.#attempt({ ...request, transcript }, listener, changedAt);
      if (!('cause' in outcome)) {
        attacher.accept();
        if (!request.textOnly) for (const omission of omissions) listener.onOmission(omission);
        return outcome;
      }
      if (outcome.cause === 'overflow') this.context = outcome.window ?? this.context;

      if (outcome.cause === 'key' && mayRenewKey) {
        // A key from `api_key_cmd` can expire during a long run.
        mayRenewKey = false;
        const refused = connection.key?.value;
        connection.key = await this.freshKey();
        if (connection.key?.value !== refused) continue;
      }
      const effort = this.#refusedEfforts.stepFrom(request.effort, outcome);
      if (effort) {
        listener.onRetry(`${describe(outcome, connection, name)} Going on at effort ${effort}.`);
        continue;
      }
      const retries = retriesFor(outcome, connection.provider.retries, this.#hasAnswered);
      const dropped =
        attacher.dropRefused(outcome, request.transcript, false) ??
        (await this.#refusedTools.dropRefused(outcome, request, this.#probe(listener))) ??
        this.#refusedFeatures.dropRefused(outcome, request.transcript) ??
        attacher.dropRefused(outcome, request.transcript, retry > retries);
      if (dropped) {
        listener.onRetry(`${describe(outcome, connection, name)} Going on without ${dropped}.`);
        continue;
      }

      if (retry > retries || listener.redirected.aborted) throw failureOf(outcome, connection, name);
      const wait = waitBefore(retry, outcome);
      listener.onRetry(
        `${describe(outcome, connection, name)} Retrying in ${formatWait(wait)} (${retry++} of ${retries}).`,
      );
      await sleep(wait, undefined, { signal: AbortSignal.any([listener.signal, listener.redirected]) }).catch(() => {
        listener.signal.throwIfAborted();
        throw failureOf(outcome, connection, name);
      });
    }
  }

  /** `changedAt` is the last entry before which the transcript differs from what earlier responses were given. */
  async #attempt(request: ModelRequest, listener: Listener, changedAt = 0): Promise<Reply | Diagnosis> {
    const ask = await adapterFor(this.connection.provider.api);
    const exchange = new HttpExchange(this.connection, listener.signal, (recording) =>
      listener.onExchange(() => recording.read()),
    );
    const answer = new Answer(listener.onDraft);
    const failed = (thrown: unknown) => {
      this.#chargeFailure(exchange.recording, answer, listener);
      return diagnose(exchange.recording, thrown);
    };
    try {
      await yieldIfDue();
      const question = this.#questionOf(request, changedAt);
      await yieldIfDue();
      await ask(question, exchange, answer);
      listener.signal.throwIfAborted();
    } catch (error) {
      listener.signal.throwIfAborted();
      if (exchange.recording.fault instanceof AgtError) throw exchange.recording.fault;
      return failed(error);
    } finally {
      exchange.close();
    }
    answer.end();
    const { text, reasoning, stop, refusal, failure, native } = answer;
    if (!stop || failure) return failed(failure);

    this.#hasAnswered = true;
    const tokens = answer.tokens && validTokens(answer.tokens);
    if (!tokens && this.priced) listener.onEstimate(this.#estimateCost(exchange.recording, tokensOf(answer)));
    const { input = 0, cached = 0, output = 0 } = tokens ?? {};
    // A content filter can stop the response in the middle of a tool call, so none of its calls is run.
    const calls = stop === 'refusal' ? [] : answer.calls;
    const cost = tokens && this.facts.cost(tokens);
    const refusedUpTo = this.#refusedFeatures.refusedUpTo || undefined;
    const opaque: NativeData | undefined =
      native || refusedUpTo ? { server: this.#server, native, refusedUpTo } : undefined;
    return { text, reasoning, calls, stop, refusal, usage: { input, cached, output, cost: cost ?? null }, opaque };
  }

  /** Tries tools in a short request that nobody sees. What it costs counts against the budget. */
  #probe(listener: Listener): Probe {
    const transcript = [{ id: 0, at: 0, type: 'user' as const, text: 'Say OK.' }];
    return async (tools) => {
      const request = { system: 'Call no tool.', transcript, tools, effort: null };
      const outcome = await this.#attempt(request, { ...listener, onDraft() {}, onExchange() {} });
      if ('cause' in outcome) return blamesTools(outcome) ? false : undefined;
      if (outcome.usage.cost) listener.onEstimate(outcome.usage.cost);
      return true;
    };
  }

  /** Goes by the stream's length too, because an adapter keeps a call's arguments to itself until they are complete. */
  #chargeFailure(recording: Recording, answer: Answer, listener: Listener): void {
    const output = Math.max(tokensOf(answer), Math.round(recording.bytes / STREAM_BYTES_PER_TOKEN));
    if (this.priced && recording.status === 200 && output >= MIN_CHARGED_TOKENS)
      listener.onEstimate(this.#estimateCost(recording, output));
  }

  #estimateCost({ request }: Recording, output: number): number {
    return this.facts.cost({ input: tokensIn(request), cached: 0, output }) ?? 0;
  }

  #questionOf({ system, transcript, tools, textOnly = false, effort }: ModelRequest, changedAt: number): Question {
    const { provider } = this.connection;
    const { callId } = provider.quirks;
    const { without } = this.#refusedFeatures;
    const refusedUpTo = Math.max(this.#refusedFeatures.refusedUpTo, changedAt);
    return {
      provider,
      model: this.name,
      system,
      turns: handOff(transcript, { model: this.id, server: this.#server, callId, refusedUpTo }),
      tools: this.#refusedTools.offered(tools),
      textOnly,
      effort: this.#refusedEfforts.levelFor(effort),
      context: this.facts.context,
      maxOutput: this.facts.maxOutput,
      cacheKey: `agt-${transcript[0]?.id}-${transcript[0]?.at}`,
      without,
    };
  }
}

const tokensOf = ({ text, reasoning, calls }: Answer) => tokensIn(text + reasoning + JSON.stringify(calls));

/** Zeroes token counts that cannot be stored. No SDK validates them, and a bad count must not lose the answer. */
function validTokens(given: Tokens): Tokens | undefined {
  const whole = (count: number) => (count > 0 && count < 2 ** 32 ? Math.round(count) : 0);
  const tokens = { ...given, input: whole(given.input), cached: whole(given.cached), output: whole(given.output) };
  // Some servers fill in zeros for what they do not count.
  return tokens.input || tokens.output ? tokens : undefined;
}
