import { readdirSync, readFileSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';
import { TERMINAL_MARKER } from '../../protocol/host.ts';
import { PROC, readProc, threadsOf } from '../proc.ts';
import type { Process, ProcessTable } from './table.ts';

/** How long a pid's session is cached. A process never joins another's session, so only pid reuse makes it stale. */
const REMEMBER_MS = 5000;

let sessions = new Map<number, number | undefined>();
let forgetAt = 0;

const allPids = () => (attempt(() => readdirSync(PROC)) ?? []).map(Number).filter(Boolean);
const isAlive = (each: Process | undefined): each is Process => each !== undefined && each.state !== 'Z';

function readProcess(pid: number): Process | undefined {
  const stat = readProc(`${pid}/stat`);
  if (!stat) return undefined;
  const nameEnd = stat.lastIndexOf(')');
  const fields = stat.slice(nameEnd + 2).split(' ');
  return {
    pid,
    name: stat.slice(stat.indexOf('(') + 1, nameEnd),
    state: fields[0] ?? '',
    parent: Number(fields[1]),
    group: Number(fields[2]),
    session: Number(fields[3]),
    tty: Number(fields[4]),
    foreground: Number(fields[5]),
    started: fields[19] ?? '',
    ticks: fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0),
  };
}

function membersOf(session: number): Process[] {
  if (performance.now() > forgetAt) {
    sessions = new Map();
    forgetAt = performance.now() + REMEMBER_MS;
  }
  const members: Process[] = [];
  for (const pid of allPids()) {
    // Always re-read the leader, which may have been cached before it called `setsid`.
    if (pid !== session && sessions.has(pid) && sessions.get(pid) !== session) continue;
    const found = readProcess(pid);
    sessions.set(pid, found?.session);
    if (isAlive(found) && found.session === session) members.push(found);
  }
  return members;
}

export const procfs: ProcessTable = {
  all: () => allPids().map(readProcess).filter(isAlive),
  get: readProcess,
  membersOf,
  childrenOf: (pid) =>
    threadsOf(pid)
      .flatMap((thread) => readProc(`${pid}/task/${thread}/children`)?.match(/\d+/g) ?? [])
      .map((child) => readProcess(Number(child)))
      .filter(isAlive),
  markerOf: (pid) =>
    attempt(() => readFileSync(`${PROC}/${pid}/environ`, 'utf8').split('\0'))
      ?.find((variable) => variable.startsWith(`${TERMINAL_MARKER}=`))
      ?.slice(TERMINAL_MARKER.length + 1),
  refresh() {},
};
