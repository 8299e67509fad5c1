import { type HostTerminal, TERMINAL_MARKER } from '../../protocol/host.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import { readProcLink } from '../../system/proc.ts';
import { processes } from '../../system/processes/index.ts';

/** Deeper than any real tree of processes. */
const MAX_ANCESTORS = 64;

/**
 * Returns a test for whether the caller runs in a given terminal. It checks the environment marker, session and tty, so
 * a caller must hide all three, in every ancestor, to go unnoticed.
 */
export function runsInTerminal({
  env,
  pid,
}: Caller): (terminal: Pick<HostTerminal, 'pid' | 'tty'>, dir: string) => boolean {
  const ancestors: number[] = [];
  const leaders = new Set<number>();
  const ttys = new Set([0, 1, 2].map((fd) => pid && readProcLink(`${pid}/fd/${fd}`)));
  processes.refresh();
  let each = pid ? processes.get(pid) : undefined;
  for (let depth = 0; each && depth < MAX_ANCESTORS; depth++) {
    leaders.add(each.pid).add(each.session);
    ancestors.push(each.pid);
    each = each.parent > 1 ? processes.get(each.parent) : undefined;
  }
  const markers = [env[TERMINAL_MARKER], ...ancestors.map(processes.markerOf)];
  return (terminal, dir) => markers.includes(dir) || leaders.has(terminal.pid) || ttys.has(terminal.tty);
}
