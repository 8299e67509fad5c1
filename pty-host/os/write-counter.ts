// When a command's processes wrote nothing to disk. A file that changed at such a moment was probably a person's save.
import { isLinux } from '../../system/platform.ts';
import { readProc } from '../../system/proc.ts';
import type { Process } from '../../system/processes/table.ts';
import { MAX_PROCESSES, treeOf } from './workload.ts';

/** Most commands have ended by then, and so cost no sample. */
const FIRST_SAMPLE_MS = 100;
/** A save can be told from the command's writes only if a sample lies between them. */
const MIN_GAP_MS = 20;
/** The gap grows with the time that a sample takes, so that sampling uses at most 2% of a core. */
const GAP_PER_COST = 50;
/** Minutes of the busiest command. Later moments are simply not known to be quiet. */
const MAX_PERIODS = 5000;

/** Fills `periods` with the times in which a shell and its descendants write nothing, for at most `timeoutMs`. */
export function quietPeriods(shell: () => Process | undefined, timeoutMs: number) {
  const periods: [number, number][] = [];
  const deadline = Date.now() + timeoutMs;
  let last: { at: number; bytes: number | undefined } | undefined;
  const sample = () => {
    const at = Date.now();
    const used = process.cpuUsage();
    const bytes = bytesWrittenBelow(shell());
    const { user, system } = process.cpuUsage(used);
    if (last && bytes !== undefined && bytes === last.bytes) {
      const latest = periods.at(-1);
      if (latest?.[1] === last.at) latest[1] = at;
      else periods.push([last.at, at]);
    }
    last = { at, bytes };
    const gap = Math.max(MIN_GAP_MS, ((user + system) / 1000) * GAP_PER_COST);
    if (at < deadline && periods.length < MAX_PERIODS) timer = setTimeout(sample, gap);
  };
  let timer = isLinux ? setTimeout(sample, FIRST_SAMPLE_MS) : undefined;
  return { periods, stop: () => clearTimeout(timer) };
}

/**
 * A process's `write_bytes` includes that of the children it has reaped. Undefined if one of them has no counter that we
 * may read, as a setuid program has not.
 */
function bytesWrittenBelow(shell: Process | undefined): number | undefined {
  const tree = shell ? treeOf([shell]) : [];
  if (tree.length === 0 || tree.length === MAX_PROCESSES) return undefined;
  const counts = tree.map(({ pid }) => Number(/^write_bytes: (\d+)$/m.exec(readProc(`${pid}/io`) ?? '')?.[1]));
  const sum = counts.reduce((total, count) => total + count, 0);
  return Number.isNaN(sum) ? undefined : sum;
}
