import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { AgtError } from '../../base/errors.ts';
import type { MachineApi } from '../../protocol/machine.ts';
import { listeningPortsOf } from '../../system/proc.ts';
import type { Handlers } from '../../system/rpc-server.ts';

async function dialLoopback(host: string, port: number): Promise<Socket> {
  const socket = connect({ host, port, allowHalfOpen: true, noDelay: true }).on('error', () => {});
  await once(socket, 'connect');
  return socket;
}

/** Connections to the container's own ports, each lasting no longer than the link that opened it. */
export function tunnelHandlers(): Pick<Handlers<MachineApi>, keyof MachineApi['methods'] & `port.${string}`> {
  const tunnels = new Map<number, { socket: Socket; chunks: AsyncIterator<Buffer>; close(): void }>();
  let serial = 0;
  const find = (tunnel: number) => {
    const found = tunnels.get(tunnel);
    if (!found) throw new AgtError('The connection was closed.');
    return found;
  };

  return {
    'port.list': () => listeningPortsOf(process.pid),
    async 'port.open'({ port }, { closed }) {
      // Servers differ in which address they bind for `localhost`.
      const socket = await dialLoopback('127.0.0.1', port).catch(() => dialLoopback('::1', port));
      const tunnel = ++serial;
      const close = () => {
        closed.removeEventListener('abort', close);
        tunnels.delete(tunnel);
        socket.destroy();
      };
      closed.addEventListener('abort', close);
      tunnels.set(tunnel, { socket, chunks: socket.iterator({ destroyOnReturn: false }), close });
      return tunnel;
    },
    'port.read': async ({ tunnel }) => (await find(tunnel).chunks.next()).value?.toString('base64') ?? null,
    async 'port.write'({ tunnel, data }) {
      const { socket } = find(tunnel);
      await new Promise((written) =>
        data === null ? socket.end(() => written(null)) : socket.write(data, 'base64', written),
      );
      return null;
    },
    'port.close'({ tunnel }) {
      tunnels.get(tunnel)?.close();
      return null;
    },
  };
}
