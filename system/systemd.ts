import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Paths, programPath, type ServerName, type ServerPaths } from './paths.ts';
import { withTrustedPaths } from './programs.ts';
import { dial } from './socket.ts';

/** A user manager answers at once or not at all. */
const SYSTEMCTL_TIMEOUT_MS = 15_000;
const POLL_MS = 20;
/** Asking systemd whether the unit is still up spawns a process, so it is done only once in this many polls. */
const POLLS_PER_STATUS_CHECK = 10;

/**
 * Starts a server under its own unit, if `agt daemon install` made one, and waits until it listens or `deadline`.
 * False leaves it to the caller to start the server itself, and so to hear why it fails, if it does.
 */
export async function startThroughSystemd(server: ServerPaths, paths: Paths, deadline: number): Promise<boolean> {
  if (unitState(server.name, paths) !== 'installed') return false;
  const { name } = unitOf(server.name, paths);
  // Twice, since starting does nothing to a unit whose last process is still on its way out.
  for (let attempt = 0; attempt < 2; attempt++) {
    if (await systemctl('start', name)) return false;
    for (let polls = 1; Date.now() < deadline; polls++) {
      const socket = await dial(server.socket).catch(() => undefined);
      if (socket?.destroy()) return true;
      if (polls % POLLS_PER_STATUS_CHECK === 0 && (await systemctl('is-active', '--quiet', name))) break;
      await sleep(POLL_MS);
    }
  }
  return false;
}

/** The systemd user unit of one of the two servers. Each `AGT_HOME` has units of its own. */
export function unitOf(server: ServerName, { home }: Paths): { name: string; path: string } {
  const { XDG_CONFIG_HOME: config = '' } = process.env;
  const name = `agt-${server}${home ? `-${checksum(home)}` : ''}.service`;
  return { name, path: join(isAbsolute(config) ? config : join(homedir(), '.config'), 'systemd/user', name) };
}

/** FNV-1a. Loading node:crypto for this would slow every start of the daemon. */
function checksum(text: string): string {
  const hash = Buffer.from(text).reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5);
  return (hash >>> 0).toString(16).padStart(8, '0');
}

/** The line in an installed unit that records its state directory and its copy of agt. */
export const stampOf = (server: ServerName, { state }: Paths) =>
  `X-Agt=${JSON.stringify([state, process.execPath, programPath(server)])}`;

/** A unit is `foreign` if it would start another copy of agt or of Node, or serve another state directory. */
export function unitState(server: ServerName, paths: Paths): 'installed' | 'foreign' | 'absent' {
  try {
    return readFileSync(unitOf(server, paths).path, 'utf8').includes(stampOf(server, paths)) ? 'installed' : 'foreign';
  } catch {
    return 'absent';
  }
}

/** Runs `systemctl --user`. Returns its error message, or undefined if it succeeded. */
export function systemctl(...args: string[]): Promise<string | undefined> {
  // cron and su set no runtime directory, and systemctl finds the user's manager by it.
  const env = withTrustedPaths({ XDG_RUNTIME_DIR: `/run/user/${process.getuid?.()}`, ...process.env });
  return new Promise((resolve) => {
    execFile('systemctl', ['--user', ...args], { env, timeout: SYSTEMCTL_TIMEOUT_MS }, (error, _, stderr) =>
      resolve(error ? stderr.trim() || error.message.trim() : undefined),
    );
  });
}
