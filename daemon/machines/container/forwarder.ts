import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { AgtError } from '../../../base/errors.ts';
import type { Forward, SandboxPorts } from '../../../protocol/shapes/terminal.ts';
import { cannotListen } from '../../sandbox/ports.ts';
import type { Forwarder } from '../machine.ts';
import type { ContainerLink, RemoteCaller } from './link.ts';

/** Far more than a browser opens. Each connection keeps two calls open on the link. */
const MAX_CONNECTIONS = 256;

/** Offers a container's ports on this computer's loopback, through the link. */
export class ContainerForwarder implements Forwarder {
  readonly #forwards = new Map<number, { port: number; server: Server; sockets: Set<Socket> }>();

  constructor(private readonly link: ContainerLink) {}

  async ports(): Promise<SandboxPorts> {
    const listening = (await this.link.current?.client.call('port.list', {})) ?? [];
    return { forwards: [...this.#forwards].map(([local, { port }]) => ({ port, local })), listening };
  }

  async forward(conversation: string, { port, local }: Forward): Promise<void> {
    if (this.#forwards.get(local)?.port === port) return;
    if (!(await this.link.ifRunning())) {
      throw new AgtError(`${conversation} has no container running. Forward the port once its server has started.`);
    }
    const sockets = new Set<Socket>();
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      sockets.add(socket.on('error', () => {}).once('close', () => sockets.delete(socket)));
      this.link
        .ifRunning()
        .then((host) => (host ? carry(host.client, port, socket) : socket.destroy()))
        .catch(() => socket.destroy());
    }).unref();
    server.maxConnections = MAX_CONNECTIONS;
    await once(server.listen(local, '127.0.0.1'), 'listening').catch((error) =>
      Promise.reject(cannotListen({ port, local }, error)),
    );
    this.#forwards.set(local, { port, server, sockets });
  }

  stopForwarding(conversation: string, port: number): void {
    if (![...this.#forwards.values()].some((each) => each.port === port)) {
      throw new AgtError(`Port ${port} is not forwarded. \`agt forward ${conversation}\` lists those that are.`);
    }
    this.close(port);
  }

  /** Ends the forwards of one port, or of all. */
  close(only?: number): void {
    for (const [local, { port, server, sockets }] of this.#forwards) {
      if (port !== (only ?? port)) continue;
      this.#forwards.delete(local);
      server.close();
      for (const socket of sockets) socket.destroy();
    }
  }
}

async function carry(host: RemoteCaller, port: number, socket: Socket): Promise<unknown> {
  const tunnel = await host.call('port.open', { port });
  async function send() {
    for await (const chunk of socket.iterator({ destroyOnReturn: false })) {
      await host.call('port.write', { tunnel, data: chunk.toString('base64') });
    }
    await host.call('port.write', { tunnel, data: null });
  }
  async function receive() {
    for (
      let data = await host.call('port.read', { tunnel });
      data !== null;
      data = await host.call('port.read', { tunnel })
    ) {
      await new Promise((written, failed) =>
        socket.write(data, 'base64', (error) => (error ? failed(error) : written(null))),
      );
    }
    socket.end();
  }
  return Promise.all([send(), receive()]).finally(() => host.call('port.close', { tunnel }));
}
