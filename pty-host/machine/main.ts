// agt's part in a container. Each link runs it as a bridge, and the first of those starts it as the host.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type MachineApi, REMOTE_STATE } from '../../protocol/machine.ts';
import { openLog } from '../../system/log.ts';
import { programPath } from '../../system/paths.ts';
import { rpcServer } from '../../system/rpc-server.ts';
import { dial, listen } from '../../system/socket.ts';

const SOCKET = `${REMOTE_STATE}/host.sock`;

/** A daemon makes one link at a time, so no lock is needed to keep hosts from racing. */
async function startHost(): Promise<void> {
  const host = spawn(process.execPath, [programPath('machine'), 'host'], { detached: true, stdio: 'pipe' });
  host.stderr.pipe(process.stderr);
  host.once('close', () => process.exit(1));
  await once(host.stdout, 'data');
}

async function bridge(): Promise<void> {
  const socket = await dial(SOCKET).catch(() => startHost().then(() => dial(SOCKET)));
  console.log('ready');
  // cat passes a message on in a fraction of the time that Node takes to wake.
  const relays = [spawn('cat', { stdio: [0, socket, 2] }), spawn('cat', { stdio: [socket, 1, 2] })];
  await Promise.race(relays.map((relay) => once(relay, 'exit')));
  for (const relay of relays) relay.kill();
  process.exit();
}

async function host(): Promise<void> {
  const { machineHandlers } = await import('./handlers.ts');
  const log = openLog(`${REMOTE_STATE}/host.log`);
  await listen(rpcServer<MachineApi>(machineHandlers(), log), SOCKET);
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  process.on('uncaughtException', log).on('unhandledRejection', log);
  console.log('listening');
}

// An agent's `pkill node` must not find it.
process.title = 'agt-host';
void (process.argv[2] === 'host' ? host() : bridge());
