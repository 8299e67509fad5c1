import { AgtError, UsageError } from '../../base/errors.ts';
import type { RequestInfo } from '../../protocol/shapes/request.ts';
import type { Closing, NewRequest, Offer, RequestRow } from '../../storage/requests.ts';
import { newId } from '../core/conversations.ts';
import type { Core } from '../core/core.ts';
import type { ToolCall } from '../core/tool-call.ts';
import { describeRules, rulesInstead } from './rules/allow.ts';
import { approvalEntry, type Decision } from './verdict.ts';

export interface SecretPrompt {
  cwd: string;
  prompt: string;
  program: string;
  screen: string;
  /** Types the secret. Throws an `AgtError` if the program no longer waits for it. */
  type(secret: string): Promise<void>;
}

type SecretOutcome = 'answered' | 'denied' | 'lapsed';

interface OpenSecret extends Pick<SecretPrompt, 'type'> {
  settle(outcome: SecretOutcome): void;
  /** The person whose secret is on its way to the program. */
  answeredBy?: string;
}

/** What a person is shown. Unless it says otherwise, it is about the call's own tool and input. */
type Question = Pick<RequestInfo, 'kind' | 'cwd' | 'reason'> & Partial<RequestInfo>;

export const UNATTENDED = '--on-request deny';

/** The approvals and secrets that wait for a person. Opening and closing are published on the bus. */
export class Requests {
  /** Counts `always` grants, so that other open requests notice one that may settle them. */
  grantsMade = 0;
  /** Each says whether somebody would see a conversation's requests. */
  readonly audiences = new Set<(conversation: string) => boolean>();
  readonly #secrets = new Map<string, OpenSecret>();

  constructor(private readonly core: Core) {
    core.store.requests.lapseFleeting();
  }

  /** Open requests, oldest first: all, or those of exactly this conversation. */
  list(conversation?: string): RequestInfo[] {
    return this.core.store.requests.open(conversation);
  }

  isWatched(conversation: string): boolean {
    return [...this.audiences].some((sees) => sees(conversation));
  }

  /** Finds an open request by a prefix of its id. Throws if it has already been answered. */
  find(prefix: string): RequestInfo {
    const matches = this.core.store.requests.withPrefix(prefix);
    const open = matches.filter(({ outcome }) => outcome === null);
    if (open.length > 1) {
      throw new UsageError(`"${prefix}" could be ${open.map(({ id }) => id).join(' or ')}. Type more of the id.`);
    }
    const row = open[0] ?? matches[0];
    if (!row) throw new UsageError(`No request "${prefix}". \`agt pending\` lists them.`);
    return this.#claim(row.id).info;
  }

  open(call: ToolCall, question: Question, terms: Omit<NewRequest, 'info' | 'call'>): string {
    const { store, bus } = this.core;
    const { conversation, redact } = call.scope;
    const { diff, screen, reason } = question;
    const info: RequestInfo = {
      ...{ id: newId(6), conversation: conversation.id, name: conversation.name ?? undefined },
      ...{ tool: call.name, effect: call.effect, input: call.input, ...question },
      ...{ reason: redact(reason), diff: diff && redact(diff), screen: screen && redact(screen), opened: Date.now() },
    };
    store.requests.insert({ info, call: call.id, ...terms });
    bus.publish('request.opened', { conversation: conversation.id, request: info });
    return info.id;
  }

  /** Opens a request for a secret. It stays open until it is answered or denied, or `close` is called. */
  openSecret(
    call: ToolCall,
    prompt: SecretPrompt,
  ): { outcome: Promise<SecretOutcome>; close(outcome: 'answered' | 'lapsed'): void } {
    if (call.scope.onRequest === 'deny') {
      const entry = approvalEntry(call.id, { decision: 'deny', by: UNATTENDED, why: 'a program asks for a secret' });
      this.core.conversations.append(call.scope.conversation.id, [entry]);
      return { outcome: Promise.resolve('denied'), close() {} };
    }
    const { cwd, program, screen } = prompt;
    const question = { kind: 'secret', cwd, program, screen, reason: prompt.prompt } as const;
    const id = this.open(call, question, { fingerprint: null, durable: false });
    return {
      outcome: new Promise((settle) => this.#secrets.set(id, { type: (secret) => prompt.type(secret), settle })),
      // A program moves on as soon as it has its secret, which can be seen before `type` has returned.
      close: (outcome) => void (this.#secrets.get(id)?.answeredBy || this.#close(id, { outcome })),
    };
  }

  /** `always` may be the prefixes to save in place of the suggested ones. Returns what it granted. */
  approve(id: string, person: string, always: boolean | string[]): string | null {
    const claimed = this.#claim(id);
    const { info } = claimed;
    if (info.kind === 'secret') throw new UsageError(`Request ${id} is for a secret. Use \`agt answer ${id}\`.`);
    const { text, offer } = Array.isArray(always) ? edited(claimed.offer, always) : { ...claimed, text: info.always };
    const granted = always && offer ? text : undefined;
    this.#close(
      id,
      { outcome: 'approved', answerer: person },
      { decision: 'allow', by: person, why: granted && `from now on, ${granted}` },
      () => granted && offer && this.core.store.requests.accept(info.conversation, offer),
    );
    if (granted) this.grantsMade++;
    return granted ?? null;
  }

  deny(id: string, person: string, reason?: string): void {
    this.#claim(id);
    const remark = reason?.trim() || undefined;
    this.#close(id, { outcome: 'denied', answerer: person, remark }, { decision: 'deny', by: person, why: remark });
  }

  /** The secret goes to the program and nowhere else. */
  async answer(id: string, person: string, secret: string): Promise<void> {
    this.#claim(id);
    const waiting = this.#secrets.get(id);
    if (!waiting) throw new UsageError(`Request ${id} is for approval. Use \`agt approve\` or \`agt deny\`.`);
    if (/[\x00-\x08\x0a-\x1f\x7f]/.test(secret)) {
      throw new UsageError('A secret is one line without control characters. Give it again.');
    }
    waiting.answeredBy = person;
    try {
      await waiting.type(secret);
    } catch (error) {
      this.withdraw(id);
      throw error;
    }
    const decision = { decision: 'allow', by: person, why: 'a secret was typed' } as const;
    this.#close(id, { outcome: 'answered', answerer: person }, decision);
  }

  /** Closes a request that no longer needs an answer, if it is still open. */
  withdraw(id: string): void {
    this.#close(id, { outcome: 'lapsed' });
  }

  /** Closes a conversation's open requests, because its run has ended. A program that asks for a secret may outlive it. */
  lapse(conversation: string, { keepSecrets = false } = {}): void {
    for (const { id, kind } of this.list(conversation)) if (kind !== 'secret' || !keepSecrets) this.withdraw(id);
  }

  /** The first answer wins: nothing is awaited between this and the commit that closes the request. */
  #claim(id: string) {
    const { requests } = this.core.store;
    const details = requests.details(id);
    const answeredBy = this.#secrets.get(id)?.answeredBy;
    if (details && !answeredBy) return details;
    throw tooLate(id, answeredBy ? { outcome: 'answered', answerer: answeredBy } : requests.get(id));
  }

  #close(id: string, closing: Closing, decision?: Decision, alongside?: () => void): void {
    const { store, conversations, bus } = this.core;
    const row = store.requests.get(id);
    if (row?.outcome !== null) return;
    const entries = decision ? [approvalEntry(row.call, { ...decision, request: id })] : [];
    conversations.append(row.conversation, entries, () => {
      store.requests.close(id, closing);
      alongside?.();
    });
    const { outcome } = closing;
    if (outcome !== 'approved') this.#secrets.get(id)?.settle(outcome);
    this.#secrets.delete(id);
    bus.publish('request.closed', { conversation: row.conversation, request: id, outcome });
  }
}

function edited(offer: Offer | null, prefixes: string[]): { text: string; offer: Offer } {
  if (!offer || !('project' in offer) || !offer.commands) {
    throw new UsageError('No rule can cover this request. Approve it without --rule.');
  }
  const rules = rulesInstead(prefixes, offer.commands);
  return { text: describeRules(rules, offer.project), offer: { ...offer, rules } };
}

function tooLate(id: string, row: Pick<RequestRow, 'outcome' | 'answerer'> | undefined): AgtError {
  const fate =
    !row || row.outcome === 'lapsed'
      ? 'has lapsed: nothing waits for it any more'
      : `was already ${row.outcome} by ${row.answerer ?? 'a person at the terminal'}`;
  return new AgtError(`Request ${id} ${fate}. \`agt pending\` lists the open ones.`);
}
