// The process table where there is no /proc. It asks only what the ps of macOS and that of Linux both answer.
import { spawnSync } from 'node:child_process';
import { basename } from 'node:path';
import { TERMINAL_MARKER } from '../../protocol/host.ts';
import type { Process, ProcessTable } from './table.ts';

/** Running ps takes tens of milliseconds, so a terminal that waits must not do it at every look. */
const FRESH_MS = 200;
const COLUMNS = ['pid', 'ppid', 'pgid', 'tpgid', 'tty', 'stat', 'time', 'lstart', 'comm'];
const ROW = /^ *(\d+) +(\d+) +(\d+) +(-?\d+) +(\S+) +(\S+) +(\S+) +(\w+ +\w+ +\d+ [\d:]+ \d+) +(.*)$/gm;

/** `[[DAYS-]HOURS:]MINUTES:SECONDS`, in hundredths of a second. */
const ticksOf = (time: string) =>
  time
    .split(/[-:]/)
    .reverse()
    .reduce((sum, part, at) => sum + Number(part) * ([100, 6000, 360_000][at] ?? 8_640_000), 0);

export function parseListing(listing: string): Process[] {
  const rows = [...listing.matchAll(ROW)].filter(([, , , , , , state]) => !state?.startsWith('Z'));
  // macOS shows no session, but marks its leader. So a session is told by its terminal, or else by descent.
  const leaders = rows.filter(([, , , , , , state]) => state?.includes('s'));
  const ttys = new Map(leaders.filter((row) => !row[5]?.startsWith('?')).map((row) => [row[5], Number(row[1])]));
  const parents = new Map(rows.map(([, pid, parent]) => [Number(pid), Number(parent)]));
  for (const [, pid] of leaders) parents.delete(Number(pid));
  const leaderOf = (pid: number): number => (pid > 1 && parents.has(pid) ? leaderOf(parents.get(pid) ?? 0) : pid);
  return rows.map(([, pid, parent, group, foreground, tty, state = '', time = '', started = '', command = '']) => ({
    ...{ pid: Number(pid), parent: Number(parent), group: Number(group), foreground: Number(foreground) },
    name: basename(command.trim()).replace(/^-/, ''),
    // To macOS, one that has slept for long is idle, and one that waits for a disk uninterruptible.
    state: state.slice(0, 1).replace('I', 'S').replace('U', 'D'),
    session: ttys.get(tty) ?? leaderOf(Number(pid)),
    tty: ttys.get(tty) ?? 0,
    started: String(Date.parse(started)),
    ticks: Math.round(ticksOf(time)),
  }));
}

function ps(...args: string[]): string {
  const options = { env: { LC_ALL: 'C' }, encoding: 'utf8', timeout: 5000, maxBuffer: 256 * 1024 * 1024 } as const;
  return spawnSync('/bin/ps', args, options).stdout ?? '';
}

let latest: { until: number; processes: Process[]; markers?: Map<number, string | undefined> } | undefined;

function listed() {
  if (!latest || latest.until < performance.now()) {
    const processes = parseListing(ps('-A', ...COLUMNS.flatMap((column) => ['-o', `${column}=`])));
    latest = { processes, until: performance.now() + FRESH_MS };
  }
  return latest;
}

/** ps puts only a space between variables, so a value ends where the next name begins. */
function markers(): Map<number, string | undefined> {
  const marked = new RegExp(`^ *(\\d+) .* ${TERMINAL_MARKER}=(.*?)(?= \\w+=| *$)`, 'gm');
  const rows = ps('axeww', '-o', 'pid=', '-o', 'command=').matchAll(marked);
  return new Map([...rows].map(([, pid, marker]) => [Number(pid), marker]));
}

export const psTable: ProcessTable = {
  all: () => listed().processes,
  get: (pid) => listed().processes.find((each) => each.pid === pid),
  membersOf: (session) => listed().processes.filter((each) => each.session === session),
  childrenOf: (pid) => listed().processes.filter(({ parent }) => parent === pid),
  markerOf(pid) {
    const now = listed();
    now.markers ??= markers();
    return now.markers.get(pid);
  },
  refresh() {
    latest = undefined;
  },
};
