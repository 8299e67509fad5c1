import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUnlessAborted } from '../../../base/abort.ts';
import { AgtError, messageOf } from '../../../base/errors.ts';
import { Mutex } from '../../../base/mutex.ts';
import type { HostTerminal, Wait } from '../../../protocol/host.ts';
import type { Greeting, MachineApi } from '../../../protocol/machine.ts';
import { Disconnected } from '../../../system/rpc-client.ts';
import { Unreachable } from '../engines/engine.ts';
import type { Attendee, Host, HostLink } from '../machine.ts';
import type { TerminalStates } from '../terminal-states.ts';
import type { Connection } from './connection.ts';

type Methods = MachineApi['methods'];

const DAEMON = randomUUID();
const RETRY_MS = { first: 100, last: 5000 };
/** How long a person's command waits for a container that a run is still trying to reach. */
const BYSTANDER_MS = 10_000;
/** Callers that queued behind an attempt share its failure. */
const FAILURE_MS = 500;
const WAITS = ['run', 'type', 'wait'];

export interface RemoteCaller {
  call<M extends keyof Methods>(method: M, params: Methods[M]['params']): Promise<Methods[M]['result']>;
}

/** A container's host, over one connection or more. */
export interface Peer {
  client: RemoteCaller;
  greeting: Greeting;
}

export type RemoteHost = Peer & Pick<Host, 'id'>;

/** What a link needs of the container at its other end. */
export interface ContainerLifecycle {
  /** The top of the copy in the container. */
  root: string;
  /** Connects, after starting the container if need be. Undefined if it is gone, and `create` is false. */
  dial(create: boolean, signal: AbortSignal): Promise<Connection | undefined>;
  /** Gives a new container its files, and runs `setup`. */
  provision(peer: Peer, signal: AbortSignal): Promise<void>;
  /** How long to keep trying, while a run waits for the container. */
  patienceMs(): number;
  /** Cleans up after the last try has failed, and returns the error to show. */
  giveUp(error: unknown): Promise<Error>;
  owns(terminal: string): boolean;
  lastCall(): number;
}

/** The way to a container's host. A call outlasts a dropped connection, for as long as that host lives. */
export class ContainerLink implements HostLink {
  readonly #connecting = new Mutex();
  readonly #attendees = new Set<Attendee>();
  #live: { connection: Connection; host: RemoteHost } | undefined;
  #attempt = new AbortController();
  #failure: { error: Error; until: number } | undefined;
  #isClosed = false;

  constructor(
    private readonly lifecycle: ContainerLifecycle,
    private readonly states: TerminalStates,
  ) {}

  get current(): RemoteHost | undefined {
    return this.#live?.host;
  }

  async ifRunning(): Promise<RemoteHost | undefined> {
    if (this.#live) return this.current;
    const connecting = this.reconnect();
    if (await waitUnlessAborted(connecting, AbortSignal.timeout(BYSTANDER_MS))) return connecting;
    throw new Unreachable('Its container does not answer yet. Try again.');
  }

  /** As `ifRunning`, without a time limit. */
  async reconnect(): Promise<RemoteHost | undefined> {
    return (await this.#connect(false))?.host;
  }

  async start(): Promise<RemoteHost> {
    const live = await this.#connect(true);
    if (!live) throw new AgtError('The container was deleted.');
    return live.host;
  }

  /** While a run attends, an unreachable container is tried again and again. Returns a function that ends this. */
  attend(attendee: Attendee): () => void {
    const leave = () => {
      if (this.#attendees.delete(attendee) && this.#attendees.size === 0) this.#attempt.abort();
      listener[Symbol.dispose]();
    };
    this.#attendees.add(attendee);
    this.#failure = undefined;
    const listener = addAbortListener(attendee.stopped, leave);
    return leave;
  }

  /** Closes the link for good. Resolves once nothing more will be asked of the engine. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#attempt.abort();
    await this.#connecting.idle();
    this.#live?.connection.close();
    this.#live = undefined;
    this.states.replace(this, []);
  }

  async #connect(create: boolean) {
    return (
      this.#live ?? this.#connecting.run(() => this.#live ?? (this.#isClosed ? undefined : this.#keepTrying(create)))
    );
  }

  async #keepTrying(create: boolean) {
    if (this.#failure && this.#failure.until > Date.now()) throw this.#failure.error;
    this.#attempt = new AbortController();
    const { signal } = this.#attempt;
    let failedAt: number | undefined;
    for (let delay = RETRY_MS.first; ; delay = Math.min(delay * 2, RETRY_MS.last)) {
      try {
        return await this.#open(create, signal);
      } catch (cause) {
        failedAt ??= Date.now();
        const isTransient = cause instanceof Unreachable || cause instanceof Disconnected;
        const mayRetry = this.#attendees.size > 0 && Date.now() - failedAt < this.lifecycle.patienceMs();
        if (isTransient && mayRetry && (await sleep(delay, true, { signal }).catch(() => false))) continue;
        if (signal.aborted) throw new Unreachable('The run was stopped before its container answered.');
        const error = await this.lifecycle.giveUp(cause);
        this.#failure = { error, until: Date.now() + FAILURE_MS };
        for (const { fail } of [...this.#attendees]) fail(error);
        throw error;
      }
    }
  }

  async #open(create: boolean, signal: AbortSignal) {
    const { lifecycle, states } = this;
    const connection = await lifecycle.dial(create, signal);
    if (!connection) return void states.replace(this, []);
    const aborting = addAbortListener(signal, () => connection.close());
    try {
      const greeting = await connection.call('greet', { daemon: DAEMON, root: lifecycle.root });
      if (!greeting.isReady) {
        states.replace(this, []);
        if (!create) return void connection.close();
        await lifecycle.provision({ client: connection, greeting }, signal);
      }
      const { id, terminals } = await connection.call('hello', { lastCall: lifecycle.lastCall() });
      const client: RemoteCaller = { call: (method, params) => this.#call(id, method, params) };
      const live = { connection, host: { id, client, greeting } };
      connection.on('changed', (terminal) => this.#adopt(terminal) && states.update(terminal));
      connection.on('closed', ({ key }) => lifecycle.owns(key) && states.forget(key));
      void connection.closed.then(() => this.#dropped(live));
      this.#live = live;
      states.replace(
        this,
        terminals.filter((terminal) => this.#adopt(terminal)),
      );
      return live;
    } catch (error) {
      connection.close();
      throw error;
    } finally {
      aborting[Symbol.dispose]();
    }
  }

  /** Reconnects at once, since a terminal's password prompt is news that only the host can bring. */
  #dropped(live: object): void {
    if (this.#live !== live) return;
    this.#live = undefined;
    if (this.states.behind(this).length > 0) this.reconnect().catch(() => {});
  }

  async #call<M extends keyof Methods>(
    host: string,
    method: M,
    params: Methods[M]['params'],
  ): Promise<Methods[M]['result']> {
    const began = performance.now();
    for (let isFirst = true; ; isFirst = false) {
      const live = await this.#connect(false);
      if (live?.host.id !== host) throw new Disconnected('The container is gone, and its terminals with it.');
      try {
        const rejoined = !isFirst && WAITS.includes(method) && (await rejoin(live.connection, params as Wait, began));
        return this.#checked((rejoined || (await live.connection.call(method, params))) as Methods[M]['result']);
      } catch (error) {
        if (!(error instanceof Disconnected)) throw error;
        this.#dropped(live);
        // A person's keys may have arrived, and must not be typed twice.
        if (method === 'input') throw new AgtError(messageOf(error));
      }
    }
  }

  /** Anything in the container can pose as its host, so the host is believed only about its own terminals. */
  #adopt(terminal: HostTerminal): boolean {
    Object.assign(terminal, { pid: 0, notes: { ...terminal.notes, sandboxed: true } });
    return this.lifecycle.owns(terminal.key);
  }

  #checked<T>(result: T): T {
    const parts = [result].flat().filter((part) => typeof part === 'object' && part !== null);
    const terminals = parts.flatMap((part) => ('key' in part ? part : 'terminal' in part ? part.terminal : []));
    if (terminals.every((each) => this.#adopt(each as HostTerminal))) return result;
    throw new AgtError("The container's host spoke of a terminal that is not its own.");
  }
}

/** The result of a wait that the host has, or nothing if the call never reached it. */
async function rejoin(connection: Connection, { key, call, until, known, timeoutMs }: Wait, began: number) {
  const left = Math.max(0, timeoutMs - (performance.now() - began));
  const result = await connection.call('rejoin', { key, call, until, known, committed: [], timeoutMs: left });
  return typeof result === 'object' ? { ...result, previous: [] } : undefined;
}
