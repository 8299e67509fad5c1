import { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { AgtError } from '../../base/errors.ts';
import { Mutex } from '../../base/mutex.ts';
import type { HostApi } from '../../protocol/host.ts';
import { dialIfRunning, dialOrLaunch } from '../../system/launch.ts';
import { lockHolder } from '../../system/proc.ts';
import { Client, Disconnected } from '../../system/rpc-client.ts';
import { endProcesses } from '../../system/sessions.ts';
import type { Core } from '../core/core.ts';
import { directoryOf, ownerOf } from '../core/terminal-keys.ts';
import { HostClient, HostStuck } from './host-client.ts';
import type { HostLink } from './machine.ts';
import type { TerminalStates } from './terminal-states.ts';

interface Host {
  id: string;
  pid: number;
  client: HostClient;
}

const LOST = 'The pty host ended, and its terminals with it.';

/** The daemon's connection to this computer's pty host. `lost` comes before any call that was waiting on it fails. */
export class LocalLink extends EventEmitter<{ lost: [] }> implements HostLink {
  #host: Host | undefined;
  /** A connection whose greeting the host has left unanswered. */
  #ungreeted: HostClient | undefined;
  readonly #connecting = new Mutex();

  constructor(
    private readonly core: Core,
    private readonly states: TerminalStates,
  ) {
    super();
  }

  get current(): Host | undefined {
    return this.#host;
  }

  async ifRunning(): Promise<Host | undefined> {
    return (
      this.#host ??
      this.#inTurn(() => dialIfRunning(this.core.paths.host).then((socket) => socket && this.#greet(socket)))
    );
  }

  async start(): Promise<Host> {
    const { paths } = this.core;
    return this.#host ?? this.#inTurn(() => dialOrLaunch(paths.host, paths).then((socket) => this.#greet(socket)));
  }

  /** The host's pid, also when it is stuck. */
  async pid(): Promise<number | undefined> {
    return this.ifRunning().then(
      (host) => host?.pid,
      (error) => (error instanceof HostStuck ? lockHolder(this.core.paths.host.lock) : Promise.reject(error)),
    );
  }

  /** Ends every terminal and the host, by force if it does not answer. */
  async stop(): Promise<void> {
    try {
      const client = (await this.ifRunning())?.client;
      await client?.call('stop', {});
      await client?.connection.closed;
    } catch (error) {
      if (error instanceof HostStuck) await this.#kill();
      else if (!(error instanceof Disconnected)) throw error;
    }
  }

  /** The pid is that of an open connection or a held lock, so it cannot have been reused. */
  async #kill(): Promise<void> {
    const { paths } = this.core;
    const { connection } = this.#host?.client ?? this.#ungreeted ?? {};
    const pid = this.#host?.pid ?? lockHolder(paths.host.lock);
    if (!pid) throw new AgtError(`The pty host is stuck. End the process that \`lsof ${paths.host.lock}\` names.`);
    // A stuck host reaps no shell, so until it ends their pids are not reused either.
    const live = this.states.behind(this).filter(({ state }) => state !== 'exited');
    const ended = live.map(({ key, pid }) =>
      endProcesses({ leader: { pid, alive: () => true }, marker: ownerOf(key) && directoryOf(paths, key) }),
    );
    await Promise.all(ended);
    process.kill(pid, 'SIGKILL');
    await connection?.closed;
  }

  #inTurn<T>(connect: () => Promise<T>): Promise<Host | T> {
    return this.#connecting.run<Host | T>(() => {
      if (this.#ungreeted?.stuck) throw new HostStuck();
      this.#ungreeted?.connection.close();
      this.#ungreeted = undefined;
      return this.#host ?? connect();
    });
  }

  async #greet(socket: Socket): Promise<Host> {
    const client = new HostClient(new Client<HostApi>(socket, LOST));
    this.#ungreeted = client;
    const { id, pid, terminals } = await client.call('hello', { lastCall: this.core.store.terminals.lastEntry() });
    this.#ungreeted = undefined;
    client.connection.on('changed', (terminal) => this.states.update(terminal));
    client.connection.on('closed', ({ key }) => this.states.forget(key));
    socket.prependOnceListener('close', () => {
      this.#host = undefined;
      this.emit('lost');
      this.states.replace(this, []);
    });
    this.#host = { id, pid, client };
    this.states.replace(this, terminals);
    return this.#host;
  }
}
