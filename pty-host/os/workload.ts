// What a foreground job does besides reading the keyboard: its descendants, their CPU time and their ports.

import { readdirSync, readFileSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';
import { PROC, readProcLink } from '../../system/proc.ts';
import { processes } from '../../system/processes/index.ts';
import type { Process } from '../../system/processes/table.ts';
import type { Jobs } from './jobs.ts';

/** Limits that keep inspecting a large build or server cheap. A server opens its ports early. */
export const MAX_PROCESSES = 128;
const MAX_DESCRIPTORS = 256;
const MAX_PORTS = 8;
/** The shortest time over which CPU use is measured. The kernel counts it in ticks of 10 ms. */
const WINDOW_MS = 250;
/** A job that uses less of a core than this is idle: a server's timers and file watchers take a little. */
const BUSY_SHARE = 0.06;
const TICK_MS = 10;
/** The kernel walks a large table to list sockets, so it is asked no more often than this. */
const PORTS_FRESH_MS = 1000;

/** `roots` and their live descendants, also those that have moved to another session. */
export function treeOf(roots: Process[]): Process[] {
  const tree = new Map(roots.slice(0, MAX_PROCESSES).map((each) => [each.pid, each]));
  for (const pid of tree.keys()) {
    for (const child of processes.childrenOf(pid).slice(0, MAX_PROCESSES - tree.size)) tree.set(child.pid, child);
  }
  return [...tree.values()];
}

/** Follows one command's processes over time. */
export class Workload {
  /** The TCP ports that the job listened on when it was last measured. */
  ports: number[] = [];
  #last: { at: number; ticks: number; runnable: boolean } | undefined;
  #workedAt = 0;
  #portsAt = performance.now();

  constructor(private readonly jobs: Jobs) {}

  /** How long the job has used next to no CPU, as far as `measure` has seen. */
  get idleMs(): number {
    return performance.now() - this.#workedAt;
  }

  /** Cheap to call often: it reads /proc once in a window. */
  measure(): void {
    const [now, last] = [performance.now(), this.#last];
    if (last && now - last.at < WINDOW_MS) return;
    const tree = treeOf(this.jobs.foregroundProcesses() ?? []);
    const ticks = tree.reduce((sum, each) => sum + each.ticks, 0);
    // On a loaded machine or a slow disk, a process that works may get almost no CPU time.
    const runnable = tree.some(({ state }) => state === 'R' || state === 'D');
    const busy = last && (ticks - last.ticks) * TICK_MS > (now - last.at) * BUSY_SHARE;
    if (busy || (runnable && last?.runnable)) this.#workedAt = now;
    this.#last = { at: now, ticks, runnable };
    if (now - this.#portsAt >= PORTS_FRESH_MS) [this.ports, this.#portsAt] = [listeningPorts(tree), now];
  }
}

/** Reads the tables of a process that has sockets, and not our own, because a sandbox has its own network. */
function listeningPorts(tree: Process[]): number[] {
  const sockets = new Map(tree.flatMap(({ pid }) => socketsOf(pid).map((inode) => [inode, pid] as const)));
  const networks = new Map([...new Set(sockets.values())].map((pid) => [readProcLink(`${pid}/ns/net`), pid]));
  const tables = [...networks.values()].flatMap((pid) =>
    ['tcp', 'tcp6'].map((table) => attempt(() => readFileSync(`${PROC}/${pid}/net/${table}`, 'latin1')) ?? ''),
  );
  // The columns: local address, remote address, state (0A is LISTEN), five others, inode.
  const listeners = [...tables.join('').matchAll(/:(\w{4}) 0+:0000 0A(?: +\S+){5} +(\d+)/g)];
  const ports = listeners.filter(([, , inode = '']) => sockets.has(inode)).map(([, port]) => Number(`0x${port}`));
  return [...new Set(ports)].sort((a, b) => a - b).slice(0, MAX_PORTS);
}

/** The inodes of a process's sockets. */
function socketsOf(pid: number): string[] {
  const descriptors = (attempt(() => readdirSync(`${PROC}/${pid}/fd`)) ?? []).filter((fd) => +fd < MAX_DESCRIPTORS);
  return descriptors.flatMap((fd) => /^socket:\[(\d+)\]$/.exec(readProcLink(`${pid}/fd/${fd}`) ?? '')?.[1] ?? []);
}
