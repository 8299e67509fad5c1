import { readdirSync, readFileSync } from 'node:fs';

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
export const median = (values) => percentile(values, 0.5);

/** The results of `count` calls, one after another. */
export async function repeat(count, action) {
  const results = [];
  for (let at = 0; at < count; at++) results.push(await action(at));
  return results;
}

/** Each contender's median over `count` rounds. They take turns, since a shared machine's speed drifts. */
export async function inTurns(count, measures) {
  const samples = Object.fromEntries(Object.keys(measures).map((name) => [name, []]));
  await repeat(count, async (round) => {
    for (const [name, measure] of Object.entries(measures)) samples[name].push(await measure(round));
  });
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values.flat())]));
}

export async function timed(action) {
  const began = performance.now();
  await action();
  return performance.now() - began;
}

/** The time from each response's end to the next request. */
export const gaps = (requests) =>
  requests.slice(1).map(({ at }, index) => at - (requests[index].answered ?? requests[index].at));

export const THINK_MS = 400;

/** Prints one line of results: `{ contender: value }`. */
export function report(measure, unit, values) {
  const cells = Object.entries(values).map(([name, value]) => `${name} ${Number(value.toPrecision(3))}`);
  console.log(`${measure} (${unit}): ${cells.join(', ')}`);
}

const statusField = (path, name) =>
  Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(readFileSync(path, 'utf8'))?.[1] ?? 0);
const threadsOf = (pid) => readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}`);
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Resident megabytes, now or (`VmHWM`) at their peak. */
export const megabytes = (pid, field = 'VmRSS') => statusField(`/proc/${pid}/status`, field) / 1024;

export function treeMegabytes(pid) {
  try {
    const children = threadsOf(pid).flatMap((thread) =>
      readFileSync(`${thread}/children`, 'utf8').split(' ').filter(Boolean),
    );
    return megabytes(pid) + sum(children.map(treeMegabytes));
  } catch {
    return 0;
  }
}

export const wakeUps = (pid) =>
  sum(threadsOf(pid).map((thread) => statusField(`${thread}/status`, 'voluntary_ctxt_switches')));
export const cpuMilliseconds = (pid) =>
  sum(threadsOf(pid).map((thread) => readFileSync(`${thread}/schedstat`, 'utf8').split(' ')[0] / 1e6));

/** The daemon and the pty host. */
export async function serversOf(agt) {
  const { pid, pty_host_pid } = await agt.json(['daemon', 'status']);
  return [pid, pty_host_pid].filter(Boolean);
}
