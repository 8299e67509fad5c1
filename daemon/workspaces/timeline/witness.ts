// Gathers what is known of a call, for the rules in evidence.ts.
import { statfs } from 'node:fs/promises';
import type { CallTrace } from '../../../protocol/host.ts';
import type { Run } from '../../../storage/runs.ts';
import type { Store } from '../../../storage/store.ts';
import { headline } from '../../core/headline.ts';
import { type CallEvidence, QUICK_MS } from './evidence.ts';
import { GitCommands } from './git-commands.ts';

/** ext4, XFS, Btrfs, overlayfs and F2FS. Elsewhere, as on tmpfs, a process's counter misses its writes. */
const COUNTED_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x794c7630, 0xf2f52010];

/** How far back a transcript is read for calls that committed. Older commits count as other people's, and so stay. */
const MAX_ENTRIES = 1_000;

/** What the pty host saw of a call. Undefined if it saw nothing or does not say. */
export type TraceOf = (call: number) => Promise<CallTrace | undefined>;

export interface CallSpan {
  root: string;
  /** The entry of the latest call. */
  entry: number | null;
  /** The entries of the calls that run in terminals. A conversation and its delegates can have several at once. */
  calls: number[];
  began: number;
  checkpointAt: number;
  /** Whether an earlier daemon began the calls, so that they may have ended long before the checkpoint. */
  isRecovered: boolean;
}

export class Witness {
  constructor(
    private readonly store: Store,
    private readonly traceOf: TraceOf,
  ) {}

  async evidenceOf(span: CallSpan): Promise<Pick<CallEvidence, 'command' | 'isQuick' | 'ended' | 'quiet'>> {
    const { root, entry, calls, began, checkpointAt, isRecovered } = span;
    const command = this.commandOf([entry, ...calls]);
    if (checkpointAt - began < QUICK_MS && !isRecovered) return { command, isQuick: true, quiet: [] };
    const [first, ...others] = await Promise.all(calls.map(this.traceOf));
    const ended = first && Math.max(...[first, ...others].map((trace) => trace?.ended ?? Infinity));
    const { type = 0 } = (await statfs(root).catch(() => undefined)) ?? {};
    const quiet = COUNTED_FILE_SYSTEMS.includes(type) ? (first?.quiet ?? []) : [];
    // A new daemon's checkpoint can fall early in a command that goes on for long.
    const until = isRecovered && ended !== undefined ? ended : Math.min(ended ?? Infinity, checkpointAt);
    return {
      command,
      isQuick: until - began < QUICK_MS,
      ended,
      quiet: others.reduce((common, trace) => overlapOf(common, trace?.quiet ?? []), quiet),
    };
  }

  /** A test for whether a conversation had a call that commits under way in some second. It reads what it needs when first used. */
  committingTest(conversation: string): (second: number) => boolean {
    let runs: Run[] | undefined;
    let calls: Period[] | undefined;
    return (second) => {
      runs ??= this.store.runs.of(conversation);
      if (!runs.some(({ started, ended }) => started <= second && second <= (ended ?? second))) return false;
      calls ??= this.store.conversations.withDelegates(conversation).flatMap((id) => this.#committingCallsOf(id));
      return calls.some(([from, to]) => from < second + 1000 && second <= to);
    };
  }

  #committingCallsOf(conversation: string): Period[] {
    const { conversations, entries } = this.store;
    const recent = entries.last(conversations.get(conversation)?.head ?? null, MAX_ENTRIES);
    const ends = new Map(recent.flatMap((each) => (each.type === 'tool_result' ? [[each.call, each.at]] : [])));
    return recent
      .filter((each) => each.type === 'tool_call' && new GitCommands(headline(each.input)).commits)
      .map(({ id, at }) => [at, ends.get(id) ?? Infinity]);
  }

  commandOf(calls: (number | null)[]): string {
    const entries = [...new Set(calls)].map((call) => (call === null ? undefined : this.store.entries.get(call)));
    return entries.flatMap((entry) => (entry?.type === 'tool_call' ? headline(entry.input) : [])).join('\n');
  }
}

type Period = [number, number];

const overlapOf = (some: Period[], others: Period[]): Period[] =>
  some.flatMap(([from, to]) =>
    others
      .filter(([start, end]) => start < to && from < end)
      .map(([start, end]): Period => [Math.max(from, start), Math.min(to, end)]),
  );
