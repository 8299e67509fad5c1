import type { Socket } from 'node:net';
import type { Environment } from '../../base/environment.ts';
import { UsageError } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import type { DaemonApi } from '../../protocol/methods/index.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import { version } from '../../protocol/version.ts';
import { dialIfRunning, dialOrLaunch } from '../../system/launch.ts';
import { findPaths } from '../../system/paths.ts';
import { Client, Disconnected } from '../../system/rpc-client.ts';
import { say } from '../print/output.ts';
import { err } from '../print/style.ts';

export type Daemon = Client<DaemonApi>;

const LOST = {
  problem: 'The daemon ended',
  fix: 'Terminals are still alive; `agt ls` shows interrupted runs and `agt resume` goes on.',
};

const clientOn = (socket: Socket): Daemon => new Client<DaemonApi>(socket, LOST);

/** Connects to the daemon, starting it if need be. Unless `quiet`, says if it is another version. */
export async function connect(paths = findPaths(), { quiet = false } = {}): Promise<Daemon> {
  const greet = async () => {
    const daemon = clientOn(await dialOrLaunch(paths.daemon, paths));
    return { daemon, running: await daemon.call('daemon.version', {}) };
  };
  // A daemon that is exiting still accepts connections, so retry once.
  const { daemon, running } = await greet().catch((error) =>
    error instanceof Disconnected ? greet() : Promise.reject(error),
  );
  if (running !== version && !quiet) {
    say(
      err.yellow(
        `This is agt ${version}, but the daemon is ${visibleLine(running)}. \`agt daemon restart\` switches over and keeps runs and terminals.`,
      ),
    );
  }
  return daemon;
}

/** Connects to the daemon only if it is already running. */
export async function connectIfRunning(paths = findPaths()): Promise<Daemon | undefined> {
  const socket = await dialIfRunning(paths.daemon);
  return socket && clientOn(socket);
}

export function workingDirectory(): string {
  try {
    return process.cwd();
  } catch {
    throw new UsageError('The current directory no longer exists. Change to one that does.');
  }
}

/** This process's identity and environment, which the daemon needs to act on its behalf. */
export const caller = (): Caller => ({
  cwd: workingDirectory(),
  env: { ...process.env } as Environment,
  pid: process.pid,
});

/** An `[ID]` argument: that conversation, or the latest one here. */
export const target = (id: string | undefined) =>
  id === undefined ? { cwd: workingDirectory() } : { conversation: id };
