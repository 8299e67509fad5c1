import { splitResult } from '../../protocol/results.ts';
import type { Published } from '../bus.ts';
import { contentOf } from './git.ts';
import { coveredBy, inBatches, inspect, type Name, pathOf } from './names.ts';
import type { Change, Snapshot } from './snapshot.ts';

/** File times come from a clock that lags by up to a tick. */
const CLOCK_SLACK_MS = 20;
/** A lone `&`, or a program that outlives its command. */
const DETACHES = /(?<![&>|<])&(?![&>])|\b(nohup|setsid|disown|coproc|tmux|screen)\b/;

/**
 * When a run could not have written anything: while its model thought, or it waited for approval, with nothing left
 * running. Snapshots cannot tell a person's edits during a run from the run's own, but the times of the files can.
 */
export class Activity {
  /** Whether it has called a tool. */
  hasActed: boolean;
  readonly #calls = new Map<number, string>();
  readonly #approvals = new Set<string>();
  readonly #pauses: [number, number][] = [];
  #pausedAt: number | undefined;
  #leftRunning: boolean;

  /** A run that is resumed may rejoin a command, and one that an MCP client drives has no pauses that agt sees. */
  constructor(resumed: boolean) {
    this.hasActed = this.#leftRunning = resumed;
    this.#pausedAt = resumed ? undefined : Date.now();
  }

  observe({ event, payload }: Published): void {
    if (event === 'request.opened' && payload.request.kind === 'approval') this.#approvals.add(payload.request.id);
    else if (event === 'request.closed') this.#approvals.delete(payload.request);
    else if (event === 'entry' && payload.entry.type === 'tool_call') {
      this.hasActed = true;
      this.#calls.set(payload.entry.id, payload.entry.name === 'bash' ? payload.entry.text : payload.entry.name);
    } else if (event === 'entry' && payload.entry.type === 'tool_result') {
      const { status = '' } = splitResult(payload.entry.text);
      const call = this.#calls.get(payload.entry.call) ?? '';
      this.#leftRunning ||= /^\[(still running|waiting)/.test(status) || call === 'delegate' || DETACHES.test(call);
      this.#calls.delete(payload.entry.call);
    } else return;

    const awaitsApproval = this.#approvals.size > 0 && ![...this.#calls.values()].includes('delegate');
    if (!this.#leftRunning && (this.#calls.size === 0 || awaitsApproval)) this.#pausedAt ??= Date.now();
    else if (this.#pausedAt !== undefined) {
      const pause: [number, number] = [this.#pausedAt, Date.now()];
      if (pause[1] - pause[0] > 2 * CLOCK_SLACK_MS) this.#pauses.push(pause);
      this.#pausedAt = undefined;
    }
  }

  wasPausedAt(time: number): boolean {
    const within = (from: number, to: number) => time > from + CLOCK_SLACK_MS && time < to - CLOCK_SLACK_MS;
    return within(this.#pausedAt ?? Infinity, Infinity) || this.#pauses.some(([from, to]) => within(from, to));
  }
}

export interface Observed {
  root: string;
  started: number;
  before: Snapshot;
  after: Snapshot;
  changes: Change[];
}

/** Changed files that taking the run back must leave: those written while it paused, and those it only moved in. */
export async function foreignFiles(activity: Activity, { root, started, before, after, changes }: Observed) {
  const earlierContent = new Set(changes.flatMap(({ from }) => (from ? contentOf(from) : [])));
  const isStillIgnored = coveredBy(after.ignored);
  const cameFromUnseen =
    changes.every(({ to }) => to) ||
    before.ignored.some((name) => !isStillIgnored(name)) ||
    before.uncaptured.length > 0;

  const verdicts = await inBatches(changes, async ({ name, from, to }): Promise<Name[]> => {
    const file = to && (await inspect(pathOf(root, name)).catch(() => undefined));
    if (!to || !file) return [];
    const isOlder = file.birthtimeMs > 0 && file.birthtimeMs < started - CLOCK_SLACK_MS;
    const wasMovedIn = !from && isOlder && cameFromUnseen && !earlierContent.has(contentOf(to));
    return wasMovedIn || activity.wasPausedAt(file.ctimeMs) ? [name] : [];
  });
  return verdicts.flat();
}

/** Whether a directory was there before `time`. Where the file system does not say, it was not. */
export async function isOlderThan(root: string, name: Name, time: number): Promise<boolean> {
  const born = (await inspect(pathOf(root, name)))?.birthtimeMs ?? 0;
  return born > 0 && born < time - CLOCK_SLACK_MS;
}
