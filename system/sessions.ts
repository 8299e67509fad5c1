import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { attempt } from '../base/errors.ts';
import { PROC, readProcLink } from './proc.ts';
import { processes } from './processes/index.ts';
import type { Process } from './processes/table.ts';

/** Time for an editor to save its swap file and for a server to close its socket. */
const GRACE_MS = 500;
/** How long SIGKILL is repeated, to catch processes that are forked meanwhile. */
const KILL_MS = 2000;
const POLL_MS = 10;

export interface KillTarget {
  /** The session's leader. Its pid is not reused while any member lives, but may be once all have gone. */
  leader: { pid: number; alive(): boolean };
  /** Also match processes that left the session but have this marker in their environment. */
  marker?: string;
  /**
   * Also match processes with this tty as a standard stream. It must still be open, or its name may have been reused.
   */
  tty?: string;
}

/** Ends a terminal's processes: SIGHUP and SIGTERM first, then SIGKILL after `GRACE_MS`. */
export async function endProcesses(target: KillTarget): Promise<void> {
  const known = new Set<string>();
  const began = performance.now();
  for (let first = true; performance.now() - began < GRACE_MS + KILL_MS; first = false) {
    const pids = find(target, known);
    if (pids.length === 0) return;
    const late = performance.now() - began > GRACE_MS;
    const signals = first ? ['SIGHUP', 'SIGTERM', 'SIGCONT'] : late ? ['SIGKILL'] : [];
    for (const signal of signals) for (const pid of pids) attempt(() => process.kill(pid, signal));
    await sleep(POLL_MS);
  }
}

/** The pids to signal. `known` collects earlier matches, so that they are still found after their parent exits. */
function find({ leader, marker, tty }: KillTarget, known: Set<string>): number[] {
  processes.refresh();
  const all = processes.all();
  if (all.length === 0) return leader.alive() ? [-leader.pid] : [];
  const identity = ({ pid, started }: Process) => `${pid}:${started}`;
  const first = known.size === 0;
  const reused = !leader.alive() && all.some(({ pid }) => pid === leader.pid);
  const belongs = (each: Process) =>
    known.has(identity(each)) ||
    (!reused && (each.session === leader.pid || each.pid === leader.pid)) ||
    (first && marker !== undefined && processes.markerOf(each.pid) === marker) ||
    (first && tty !== undefined && holds(each.pid, tty));
  const found = new Set(all.filter(belongs));
  for (const each of found) {
    known.add(identity(each));
    for (const child of all) if (child.parent === each.pid) found.add(child);
  }
  return [...found].map(({ pid }) => pid);
}

/**
 * Whether a standard stream of `pid` is `tty`. Compares devices too, since a container's tty can have the same name.
 */
function holds(pid: number, tty: string): boolean {
  const deviceOf = (path: string) => attempt(() => statSync(path).dev);
  const streams = [0, 1, 2].map((fd) => `${pid}/fd/${fd}`);
  return streams.some((fd) => readProcLink(fd) === tty && deviceOf(`${PROC}/${fd}`) === deviceOf(tty));
}
