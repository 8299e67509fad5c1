import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgtError, type Diagnosis, messageOf, systemCode } from '../base/errors.ts';
import { checkAddons } from './addons.ts';
import { type Paths, programPath, type ServerPaths } from './paths.ts';
import { dial } from './socket.ts';
import { startThroughSystemd } from './systemd.ts';

/** A start can include a migration with its backup, on a busy machine. */
const START_TIMEOUT_MS = 60_000;
const POLL_MS = 20;

/** The exit code of a server that found another holding its lock. */
export const ALREADY_RUNNING = 75;

/** Connects to a server if it is running. */
export async function dialIfRunning(server: ServerPaths): Promise<Socket | undefined> {
  try {
    return await dial(server.socket);
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED', 'ECONNRESET'].includes(systemCode(error) ?? '')) return undefined;
    throw new AgtError({
      problem: `Cannot reach ${server.socket}: ${messageOf(error)}`,
      fix: 'Check who owns it, or set AGT_HOME.',
    });
  }
}

/** Connects to a server, starting it if need be. Any number of callers may race: its lock picks one winner. */
export async function dialOrLaunch(server: ServerPaths, paths: Paths): Promise<Socket> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  for (let attempt = 0; Date.now() < deadline; attempt++) {
    const socket = await dialIfRunning(server);
    if (socket) return socket;
    if (attempt > 0) await sleep(POLL_MS);
    if (await startThroughSystemd(server, paths, deadline)) continue;
    await launch(server, paths).catch(async (error) => {
      // A server without its addons cannot say so itself: it may crash before its first line.
      await checkAddons();
      throw error;
    });
  }
  const problem = `The ${server.name} did not start in time`;
  const fix = `See ${server.log}`;
  throw new AgtError({ problem, fix: `${fix}.`, message: `${problem}. ${fix}, or run \`agt doctor\`.` });
}

/**
 * Settles once the new process listens, or has lost the race.
 * A server prints a line when it listens, and sends a `Diagnosis` if it cannot.
 */
function launch(server: ServerPaths, paths: Paths): Promise<void> {
  const child = spawn(process.execPath, [programPath(server.name)], {
    cwd: '/',
    env: serverEnvironment(paths),
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  let complaint = '';
  child.stderr?.on('data', (chunk) => {
    complaint += chunk;
  });
  let diagnosis: Diagnosis | undefined;
  child.once('message', (message) => {
    diagnosis = message as Diagnosis;
  });
  return new Promise<void>((resolve, reject) => {
    child.once('error', reject);
    child.stdout?.once('data', () => resolve());
    child.once('close', (code) => {
      if (code === ALREADY_RUNNING) return resolve();
      const unexplained = { problem: `The ${server.name} ended as it started`, fix: `See ${server.log}.` };
      reject(new AgtError(diagnosis ?? (complaint.trim() || unexplained)));
    });
  }).finally(() => {
    child.stdout?.destroy();
    child.stderr?.destroy();
    if (child.connected) child.disconnect();
    child.unref();
  });
}

const inherited =
  /^(HOME|PATH|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|NODE_EXTRA_CA_CERTS|AGT_\w+)$/;

/** A server outlives the shell that starts it and serves others, so it gets none of that shell's keys or settings. */
function serverEnvironment({ home }: Paths): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => inherited.test(name));
  return { ...Object.fromEntries(kept), AGT_HOME: home };
}
