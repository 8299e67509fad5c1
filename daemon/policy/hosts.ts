import { lookup } from 'node:dns/promises';
import { addAbortListener } from 'node:events';
import type { LookupFunction } from 'node:net';
import { AgtError, messageOf, systemCode } from '../../base/errors.ts';
import { onlyReads } from '../../protocol/modes.ts';
import { coversHost, type Endpoint, endpointOf, nameOf } from '../config/hosts.ts';
import { proxyFor } from '../config/proxy.ts';
import type { Core } from '../core/core.ts';
import { permissionsOf, projectOf } from '../core/permissions.ts';
import type { Scope } from '../core/scope.ts';
import type { ToolCall } from '../core/tool-call.ts';
import { type Locality, localityOfAddress, localityOfName, withoutBrackets } from '../sandbox/addresses.ts';
import type { HostRoute } from '../sandbox/proxy.ts';
import { nameOfHook } from './hook-rulings.ts';
import { type Requests, UNATTENDED } from './requests.ts';
import { rulesOf } from './rules/rules.ts';
import { approvalEntry } from './verdict.ts';

/** With `network` unset, a script that expects no network must not hang on a question. */
const UNWATCHED_MS = 60_000;
/** For each conversation. A page in a browser can name hundreds of hosts. */
const MAX_OPEN_REQUESTS = 20;

/** Whom a request for a host is put down to. */
export interface Asker {
  call: ToolCall;
  /** What wants the host, to begin a sentence with. */
  what: string;
  cwd: string;
  /** Aborts when it no longer waits. */
  ended: AbortSignal;
  /** Public hosts that it needs as a set. A request for one of them is for all that are undecided. */
  together?: Endpoint[];
}

/** A host that leads off the public internet is approved as such, or a name could be pointed at one afterwards. */
interface Destination extends Endpoint {
  locality: Locality | undefined;
}

/** As answers and saved rules store it. */
const subjectOf = ({ locality, ...endpoint }: Destination) => nameOf(endpoint) + (locality ? ` (${locality})` : '');
const allowing = (subject: string) => `host ${subject}`;
const denying = (subject: string) => `not host ${subject}`;

/** The hosts that are asked for along with this one, itself included. */
function groupOf(destination: Destination, asker: Asker | undefined): Destination[] {
  const group = asker?.together?.map((endpoint) => ({ ...endpoint, locality: undefined })) ?? [];
  return group.some((each) => subjectOf(each) === subjectOf(destination)) ? group : [destination];
}

export class HostRefused extends AgtError {
  constructor(destination: Destination, why: string) {
    super(`The connection to ${subjectOf(destination)} was refused: ${why}.`);
  }
}

/** Decides which hosts a conversation's sandbox and `web_fetch` may reach, and asks a person about the rest. */
export class Hosts {
  /** Connections to one host share a request. Each resolves when its request has closed. */
  readonly #asking = new Map<string, Promise<void>>();
  /** The hosts that a run does not ask for again, because nobody was there, and why. */
  readonly #givenUp = new WeakMap<Scope, Map<string, string>>();

  constructor(
    private readonly core: Core,
    private readonly requests: Requests,
  ) {}

  /** Resolves once `url` may be connected to. Without an `asker`, nobody is asked. */
  async route(scope: Scope, url: URL, asker?: Asker): Promise<HostRoute> {
    const endpoint = endpointOf(url);
    const denial = rulesOf(this.core, scope).deny.forHost(endpoint.host);
    if (denial)
      throw new HostRefused({ ...endpoint, locality: undefined }, `it is under the deny rule "${denial.text}"`);
    await this.#require(scope, { ...endpoint, locality: localityOfName(endpoint.host) }, asker);
    const upstream = proxyFor(url, scope.env);
    if (upstream) return { upstream };
    const found = await lookup(withoutBrackets(endpoint.host), { all: true }).catch((error) => {
      throw new AgtError(`${endpoint.host} is allowed, but has no address (${systemCode(error) ?? messageOf(error)}).`);
    });
    const localities = found.map(({ address }) => localityOfAddress(address));
    const locality = localities.includes(undefined) ? undefined : localities[0];
    if (locality) await this.#require(scope, { ...endpoint, locality }, asker);
    return { lookup: answering(found.filter((_, at) => localities[at] === locality)) };
  }

  async #require(scope: Scope, destination: Destination, asker: Asker | undefined): Promise<void> {
    const key = `${scope.conversation.id} ${groupOf(destination, asker).map(subjectOf).join()}`;
    for (;;) {
      const standing = this.#standing(scope, destination);
      if (standing === true) return;
      if (standing) throw new HostRefused(destination, standing);
      if (!asker) throw new HostRefused(destination, 'it is not listed, and no command is there to ask for it');
      if (this.#isAllowedToFetch(destination, asker)) return;
      if (asker.ended.aborted) throw new HostRefused(destination, 'nobody had answered when the command ended');
      const asking = this.#asking.get(key) ?? this.#ask(destination, asker).finally(() => this.#asking.delete(key));
      this.#asking.set(key, asking);
      await asking;
    }
  }

  /** A wildcard reaches only the public internet, and a name only what it says that it is. */
  #isAllowedToFetch({ host, locality }: Destination, { call }: Asker): boolean {
    if (call.effect !== 'network') return false;
    const { allow } = rulesOf(this.core, call.scope);
    const rule = allow.forHost(host);
    if (locality) return rule?.pattern === host && locality === localityOfName(host);
    return Boolean(rule ?? allow.forTool(['WebFetch']));
  }

  /** True if it may be reached, the reason if it may not, and undefined if a person must say. */
  #standing(scope: Scope, destination: Destination): true | string | undefined {
    const { conversation, config } = scope;
    const { conversations, store } = this.core;
    const mode = conversations.strictestMode(conversation.id);
    if (mode === 'yolo') return true;
    if (config.sandbox.network === false) return 'the config has network = false';
    const listed = [...config.sandbox.hosts, ...permissionsOf(conversation).allow_host];
    if (listed.some((pattern) => coversHost(pattern, destination))) return true;
    // An outside agent could not even reach its model.
    if (onlyReads(mode) && conversation.driver !== 'acp') return `${mode} mode reaches only the hosts that are listed`;
    if (config.sandbox.network === true && !destination.locality) return true;
    const subject = subjectOf(destination);
    if (store.requests.rules(projectOf(conversation), 'host').some(({ rule }) => rule === subject)) return true;
    for (const { id } of conversations.lineage(conversation.id)) {
      if (store.requests.isGranted(id, allowing(subject))) return true;
      if (store.requests.isGranted(id, denying(subject))) return 'the person denied it for this conversation';
    }
    return this.#givenUp.get(scope)?.get(subject);
  }

  /** Resolves when the request has closed, and its answer is recorded. */
  async #ask(destination: Destination, asker: Asker): Promise<void> {
    const { call } = asker;
    const { scope } = call;
    const { store, conversations } = this.core;
    const subject = subjectOf(destination);
    const giveUp = (by: string, why: string) => {
      this.#givenUp.set(scope, (this.#givenUp.get(scope) ?? new Map()).set(subject, why));
      const entry = approvalEntry(call.id, { decision: 'deny', by, why: scope.redact(`${subject}: ${why}`) });
      conversations.append(scope.conversation.id, [entry]);
    };
    const ruling = await this.#ruling(destination, asker);
    if (ruling?.decision === 'deny') return giveUp(nameOfHook(ruling), ruling.reason ?? 'a hook refuses it');
    if (ruling?.decision === 'allow' && ruling.personal) {
      conversations.append(scope.conversation.id, [
        approvalEntry(call.id, { decision: 'allow', by: nameOfHook(ruling), why: scope.redact(subject) }),
      ]);
      return this.#remember(scope, allowing(subject));
    }
    if (scope.onRequest === 'deny') return giveUp(UNATTENDED, 'it needs approval, and nobody is there to give it');
    if (this.requests.list(scope.conversation.id).length >= MAX_OPEN_REQUESTS) {
      throw new HostRefused(destination, `${MAX_OPEN_REQUESTS} requests are waiting already`);
    }
    const others = groupOf(destination, asker).filter(
      (each) => subjectOf(each) !== subject && this.#standing(scope, each) === undefined,
    );
    const request = this.#open(destination, others, asker);
    if ((await this.#untilClosed(request, destination, asker)) === 'unwatched') {
      giveUp('default', 'it needs approval, and nobody was watching for a minute');
    }
    this.requests.withdraw(request);
    const { outcome, remark } = store.requests.get(request) ?? {};
    if (outcome !== 'approved' && outcome !== 'denied') return;
    for (const each of [destination, ...others])
      this.#remember(scope, (outcome === 'approved' ? allowing : denying)(subjectOf(each)));
    if (remark) throw new HostRefused(destination, `the person denied it, and said: ${remark}`);
  }

  /** A hook that has allowed a `web_fetch` has allowed the host in its URL. */
  async #ruling({ host, port, locality }: Destination, { call: { hooks, input } }: Asker) {
    const isNamed =
      typeof input.url === 'string' &&
      URL.canParse(input.url) &&
      nameOf(endpointOf(new URL(input.url))) === nameOf({ host, port });
    const said = isNamed && locality === localityOfName(host) && hooks?.said;
    return said && said.decision === 'allow' && said.personal ? said : hooks?.consult({ host, port });
  }

  /** A delegate's answer is its parent's too, so that it never has more. */
  #remember({ conversation }: Scope, subject: string): void {
    const { id } = this.core.conversations.delegationChain(conversation.id).at(-1) ?? conversation;
    this.core.store.requests.accept(id, { subject });
  }

  #open(destination: Destination, others: Destination[], { call, what, cwd }: Asker): string {
    const { host, port, locality } = destination;
    const project = projectOf(call.scope.conversation);
    const subject = subjectOf(destination);
    const also = others.map(subjectOf);
    const andOthers = also.length > 0 ? `, and may also need ${also.join(', ')}` : '';
    // A name that turns out to be local has been asked about once already.
    const subjects = new Set([subjectOf({ host, port, locality: localityOfName(host) }), subject, ...also]);
    return this.requests.open(
      call,
      {
        ...{
          kind: 'approval',
          tool: 'network',
          effect: 'network',
          input: { host: call.scope.redact(host), port, ...(also.length > 0 && { also }) },
          cwd,
        },
        reason: `${what} connects to ${nameOf(destination)}${locality ? `, which is ${locality}` : ''}${andOthers}`,
        always: call.scope.redact(`connections to ${[subject, ...also].join(', ')}, in ${project}`),
      },
      {
        ...{ fingerprint: null, durable: false },
        offer: { project, kind: 'host', rules: [...subjects].map((rule) => ({ rule, exact: true })) },
      },
    );
  }

  /** Also ends when the question has become moot, as when the person lists the host meanwhile. */
  async #untilClosed(request: string, destination: Destination, { call: { scope }, ended }: Asker) {
    const { id } = scope.conversation;
    const { store, conversations } = this.core;
    const stops: (() => void)[] = [];
    return new Promise<'unwatched' | 'closed'>((resolve) => {
      const isMoot = () => store.requests.get(request)?.outcome !== null || this.#standing(scope, destination);
      const look = () => (!store.conversations.get(id) || ended.aborted || isMoot()) && resolve('closed');
      const timer = setInterval(() => {
        if (scope.config.sandbox.network === undefined && !this.requests.isWatched(id)) resolve('unwatched');
      }, UNWATCHED_MS).unref();
      const listener = addAbortListener(ended, look);
      stops.push(
        conversations.onChange(() => queueMicrotask(look)),
        () => clearInterval(timer),
        () => listener[Symbol.dispose](),
      );
    }).finally(() => {
      for (const stop of stops) stop();
    });
  }
}

/** A `lookup` that gives these addresses, so that the connection goes to one that was checked. */
const answering =
  (addresses: { address: string; family: number }[]): LookupFunction =>
  (_name, { all }, callback) =>
    process.nextTick(callback, null, all ? addresses : addresses[0]?.address, addresses[0]?.family);
