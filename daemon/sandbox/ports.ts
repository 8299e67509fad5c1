import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { AgtError, messageOf, systemCode } from '../../base/errors.ts';
import type { Forward } from '../../protocol/shapes/terminal.ts';
import type { Core } from '../core/core.ts';
import type { NamespaceHolder } from './namespace-holder.ts';

/** A relay is a Node process of 40 MB, and takes 50 ms to start again. */
const RELAY_IDLE_MS = 60_000;

export const forwardsOf = ({ spec }: NamespaceHolder): Forward[] => [
  ...spec.ports
    .filter((port) => !spec.forwards.some(({ local }) => local === port))
    .map((port) => ({ port, local: port })),
  ...spec.forwards,
];

const causes: Record<string, string> = {
  EADDRINUSE: 'another program is using it',
  EACCES: 'only root may listen on it',
};
const causeOf = (error: unknown): string => causes[systemCode(error) ?? ''] ?? messageOf(error);

const spare = (port: number): number => (port < 1024 ? port + 8000 : (port % 65535) + 1);

export const cannotListen = ({ port, local }: Forward, cause: unknown): AgtError =>
  new AgtError(
    `Port ${local} cannot be used: ${causeOf(cause)}. Name another after a colon, as in ${port}:${spare(local)}.`,
  );

/** Lets this machine's own programs reach servers in sandboxes. Nothing in a sandbox can connect out through it. */
export class Ports {
  readonly #servers = new Map<number, Server>();
  /** Oldest first. */
  readonly #holders = new Set<NamespaceHolder>();
  readonly #relays = new Map<NamespaceHolder, { child: ChildProcess; idle: NodeJS.Timeout }>();

  constructor(private readonly core: Core) {}

  /** Listens on the holder's ports. A port that is in use is tried again when the next terminal starts. */
  async open(holder: NamespaceHolder): Promise<void> {
    const first = !this.#holders.has(holder);
    this.#holders.add(holder);
    this.#closeUnwanted();
    for (const { local } of forwardsOf(holder)) {
      await this.#listen(local).catch((error) => first && this.#warn(holder, local, error));
    }
  }

  /** Unlike the config's ports, which conversations share, this one leads to one sandbox. */
  async add(holder: NamespaceHolder, { port, local }: Forward): Promise<void> {
    for (const other of this.#holders) {
      const taken = forwardsOf(other).find((each) => each.local === local);
      if (taken && (other !== holder || taken.port !== port)) {
        throw cannotListen({ port, local }, `it leads to port ${taken.port} of ${other.spec.conversation}`);
      }
    }
    await this.#listen(local).catch((error) => Promise.reject(cannotListen({ port, local }, error)));
    holder.update({ forwards: [...holder.spec.forwards.filter((each) => each.local !== local), { port, local }] });
  }

  /** Ends the forwards of a port, and the connections that they carry. */
  remove(holder: NamespaceHolder, port: number): void {
    holder.update({ forwards: holder.spec.forwards.filter((each) => each.port !== port) });
    this.#closeUnwanted();
    const relay = this.#relays.get(holder)?.child;
    if (relay?.connected) relay.send(port, () => {});
  }

  close(holder: NamespaceHolder): void {
    this.#holders.delete(holder);
    this.#relays.get(holder)?.child.kill();
    this.#closeUnwanted();
  }

  async #listen(local: number): Promise<void> {
    if (this.#servers.has(local)) return;
    const server = createServer({ pauseOnConnect: true }, (socket) => this.#forward(local, socket)).unref();
    await once(server.listen(local, '127.0.0.1'), 'listening');
    this.#servers.set(local, server);
  }

  #closeUnwanted(): void {
    for (const [local, server] of this.#servers) {
      if (this.#targets(local).length > 0) continue;
      server.close();
      this.#servers.delete(local);
    }
  }

  #targets(local: number): { holder: NamespaceHolder; port: number }[] {
    return [...this.#holders].flatMap((holder) =>
      forwardsOf(holder).flatMap((each) => (each.local === local ? { holder, port: each.port } : [])),
    );
  }

  /** Of several conversations that serve the same port, the newest gets the connection. */
  #forward(local: number, socket: Socket): void {
    socket.on('error', () => {});
    const target = this.#targets(local).findLast(
      ({ holder, port }) => holder.alive && holder.listeningPorts().includes(port),
    );
    if (target) this.#relay(target.holder).send(target.port, socket, (error) => error && socket.destroy());
    else socket.resetAndDestroy();
  }

  #relay(holder: NamespaceHolder): ChildProcess {
    const running = this.#relays.get(holder);
    if (running?.child.connected) {
      running.idle.refresh();
      return running.child;
    }
    const child = holder.run('port-relay');
    // A disconnected relay exits when its last connection closes.
    const idle = setTimeout(() => child.connected && child.disconnect(), RELAY_IDLE_MS).unref();
    this.#relays.set(holder, { child, idle });
    child.on('error', this.core.log).once('exit', () => {
      clearTimeout(idle);
      if (this.#relays.get(holder)?.child === child) this.#relays.delete(holder);
    });
    return child;
  }

  #warn({ spec }: NamespaceHolder, port: number, error: unknown): void {
    if (!this.core.store.conversations.get(spec.conversation)) return;
    const text = `Port ${port} is not forwarded to the sandbox: ${causeOf(error)}. Free it, or name another in sandbox.ports.`;
    this.core.conversations.append(spec.conversation, [{ type: 'notice', kind: 'sandbox', level: 'warning', text }]);
  }
}
