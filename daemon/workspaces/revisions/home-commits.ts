// Finds the commits that a conversation made in the person's own repository.
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Store } from '../../../storage/store.ts';
import { nameOf } from '../../../system/names.ts';
import { headline } from '../../core/headline.ts';
import type { Git } from '../plumbing/git.ts';
import { commitsBetween } from '../plumbing/queries.ts';
import { type ReflogEntry, reflogOf } from '../plumbing/reflog.ts';
import { QUICK_MS } from '../timeline/evidence.ts';
import { GitCommands } from '../timeline/git-commands.ts';
import { MAX_REFLOG_ENTRIES } from '../timeline/head-moves.ts';
import { type Commits, OwnCommits } from '../timeline/own-commits.ts';

/** How far back a transcript is read for calls that committed. */
const MAX_ENTRIES = 10_000;
/** A reflog's times are rounded down to this. */
const SECOND = 1_000;

export type Authorship = (entry: ReflogEntry) => boolean;

export interface HomeCommits {
  /** Those at the tip, oldest first, and the commit under them. */
  atTip: Commits;
  base: string | undefined;
  /** Those under a merge or somebody else's commit. */
  buried: Commits;
  /** For each, a time by which it had been made. */
  madeBy: Map<string, number>;
}

/** Tells whether a call in the runs of these change sets wrote an entry: one that commits, or a quick one, as of a script. */
export function authorshipIn(store: Store, conversation: string, changeSets: ChangeSet[]): Authorship {
  const runs = store.runs.of(conversation).filter(({ id }) => changeSets.some(({ run }) => run === id));
  const calls = store.conversations.withDelegates(conversation).flatMap((id) => callsOf(store, id));
  return ({ time, message }) => {
    const overlaps = (from: number, to: number) => from < time + SECOND && time <= to;
    const run = runs.find(({ started, ended }) => overlaps(started, ended ?? Infinity));
    if (!run) return false;
    // In a run's first and last second the person may have committed too, so the command must show the subject.
    const isMidRun = run.started <= time && time + SECOND <= (run.ended ?? Infinity);
    const subject = message.slice(message.indexOf(': ') + 2);
    return calls.some(({ from, to, command }) => {
      if (!overlaps(from, to)) return false;
      if (new GitCommands(command).commits) return isMidRun || nameOf(command).includes(subject);
      return isMidRun && to - from < QUICK_MS;
    });
  };
}

function callsOf({ conversations, entries }: Store, conversation: string) {
  const recent = entries.last(conversations.get(conversation)?.head ?? null, MAX_ENTRIES);
  const ends = new Map(recent.flatMap((each) => (each.type === 'tool_result' ? [[each.call, each.at]] : [])));
  return recent.flatMap((each) =>
    each.type === 'tool_call' && 'command' in each.input
      ? { from: each.at, to: ends.get(each.id) ?? each.at, command: headline(each.input) }
      : [],
  );
}

/** The conversation's commits that `head` holds and `before` does not. */
export async function commitsAtHome(
  git: Git,
  { before, head }: Record<'before' | 'head', string | undefined>,
  isOwn: Authorship,
): Promise<HomeCommits> {
  const reflog = head && head !== before ? await reflogOf(git, 'HEAD', MAX_REFLOG_ENTRIES) : [];
  const entries = reflog.filter(isOwn);
  const own = new OwnCommits();
  own.note(entries.toReversed());
  const added = await commitsBetween(git, before ? [before] : [], head && entries.length > 0 ? [head] : []);
  const buried = new Map([...added].filter(([commit]) => own.has(commit)));
  const newestFirst: [string, string[]][] = [];
  let base = head;
  for (let parents = buried.get(base ?? ''); base && parents && parents.length < 2; parents = buried.get(base ?? '')) {
    newestFirst.push([base, parents]);
    buried.delete(base);
    base = parents[0];
  }
  const madeBy = new Map(entries.map(({ commit, time }) => [commit, time + SECOND]));
  return { atTip: new Map(newestFirst.reverse()), base, buried, madeBy };
}
