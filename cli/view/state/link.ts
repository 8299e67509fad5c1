import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Events, Method, Params, Result } from '../../../protocol/methods/index.ts';
import { dialOrLaunch } from '../../../system/launch.ts';
import { findPaths } from '../../../system/paths.ts';
import { Disconnected } from '../../../system/rpc-client.ts';
import { connectIfRunning, type Daemon } from '../../client/connect.ts';
import { type Departure, departureOf, redial } from '../../client/reconnect.ts';

export type LinkState = 'connected' | 'reconnecting' | 'stopped';

/** A restart takes a few hundred milliseconds. A daemon that was stopped may stay away for days. */
const RETRY_MS = { reconnecting: 100, stopped: 1000 };
/** How long to leave a restart to systemd or a person before starting the daemon ourselves. */
const LAUNCH_AFTER_MS = 3000;

/** Each try is a login. */
const REMOTE_RETRY_MS = 3000;

/** Another machine's daemon. `start` starts it if need be. */
export interface Remote {
  host: string;
  dial(start: boolean): Promise<Daemon>;
}

/** A connection to the daemon that outlives the daemon, and lasts until the process ends. */
export class Link {
  state: LinkState = 'connected';
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #relayed = new Set<keyof Events>();
  #daemon: Daemon;

  constructor(
    daemon: Daemon,
    readonly remote?: Remote,
  ) {
    this.#daemon = daemon;
    this.#adopt(daemon);
  }

  get connected(): boolean {
    return this.state === 'connected';
  }

  async call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    // This machine's keys stay here. The other puts its own login in place of the caller.
    const sent =
      this.remote && 'caller' in params && params.caller ? { ...params, caller: { cwd: '/', env: {} } } : params;
    if (this.connected) return this.#daemon.call(method, sent as never) as Promise<Result<M>>;
    if (this.remote) throw new Disconnected(`${this.remote.host} cannot be reached. The view keeps trying.`);
    const advice = this.state === 'stopped' ? '`agt daemon start` brings it back.' : 'Try again in a moment.';
    throw new Disconnected(`The daemon is not running. ${advice}`);
  }

  /** Returns a function that stops listening. */
  on<E extends keyof Events>(event: E, listener: (payload: Events[E]) => void): () => void {
    if (!this.#relayed.has(event)) this.#relay(event);
    this.#events.on(event, listener);
    return () => this.#events.off(event, listener);
  }

  /** Hears of each change of `state`. Returns a function that stops listening. */
  onState(listener: () => void): () => void {
    this.#events.on('state', listener);
    return () => this.#events.off('state', listener);
  }

  #adopt(daemon: Daemon): void {
    this.#daemon = daemon;
    for (const event of this.#relayed) this.#relay(event);
    void departureOf(daemon).then((departure) =>
      this.remote ? this.#redial(this.remote, departure) : this.#reconnect(departure),
    );
  }

  #relay(event: keyof Events): void {
    this.#relayed.add(event);
    this.#daemon.on(event, (payload) => this.#events.emit(event, payload));
  }

  /** Starts a daemon that crashed, once, but never one that a person stopped. */
  async #reconnect(departure: Departure): Promise<void> {
    let launchAt = departure === 'stopped' ? Number.POSITIVE_INFINITY : Date.now() + LAUNCH_AFTER_MS;
    const giveUpAt = Date.now() + LAUNCH_AFTER_MS;
    const pause = async () => {
      const state = Date.now() < giveUpAt ? 'reconnecting' : 'stopped';
      if (Date.now() >= launchAt) {
        launchAt = Number.POSITIVE_INFINITY;
        await launchOnce();
      } else {
        this.#become(state);
        await sleep(RETRY_MS[state]);
      }
    };
    await pause();
    this.#adopt(await redial(pause, () => answeringDaemon().catch(() => undefined)));
    this.#become('connected');
  }

  async #redial(remote: Remote, departure: Departure): Promise<void> {
    this.#become(departure === 'stopped' ? 'stopped' : 'reconnecting');
    const dial = () => remote.dial(departure === 'crashed').catch(() => undefined);
    this.#adopt(await redial(() => sleep(REMOTE_RETRY_MS), dial));
    this.#become('connected');
  }

  #become(state: LinkState): void {
    if (state === this.state) return;
    this.state = state;
    this.#events.emit('state');
  }
}

/** A busy daemon accepts a connection before it reads it, and would not say goodbye to one that it never read. */
async function answeringDaemon(): Promise<Daemon | undefined> {
  const daemon = await connectIfRunning();
  await daemon?.call('daemon.version', {});
  return daemon;
}

let launching: Promise<void> | undefined;

/** A view has two links. If each launched a daemon, the slower one could come up after a person had stopped the first. */
function launchOnce(): Promise<void> {
  const paths = findPaths();
  launching ??= dialOrLaunch(paths.daemon, paths)
    .then((socket) => void socket.destroy())
    .catch(() => {})
    .finally(() => {
      launching = undefined;
    });
  return launching;
}
