// Reads reflogs, and tells from an entry's message whether its commit was made here.
import type { Git } from './git.ts';

export interface ReflogEntry {
  /** The whole entry, by which it is found again. */
  line: string;
  commit: string;
  /** In milliseconds, rounded down to the second. */
  time: number;
  message: string;
}

/** Newest first. */
export async function reflogOf(git: Git, ref: string, limit = -1): Promise<ReflogEntry[]> {
  const format = ['--no-show-signature', '--date=unix', '--format=%H %gd %gs'];
  const { output } = await git(['log', '--walk-reflogs', `--max-count=${limit}`, ...format, ref, '--']);
  return [...output.matchAll(/^(\w+) \S+@\{(\d+)\} (.*)$/gm)].map(([line, commit = '', seconds, message = '']) => ({
    line,
    commit,
    time: Number(seconds) * 1000,
    message,
  }));
}

/** How an entry's commit was made: with new changes, as a rebase's copy, or by a merge. Undefined if HEAD only moved to it. */
export function originOf({ message }: ReflogEntry): 'new' | 'copy' | 'merge' | undefined {
  if (/^(commit \(merge\)|[^:]*\(merge\)):|^(merge|pull)\b.*: Merge made/.test(message)) return 'merge';
  if (/^(commit|cherry-pick|revert|am)\b/.test(message)) return 'new';
  return /^(rebase|pull)\b.*\((pick|continue|reword|edit|squash|fixup)\):/.test(message) ? 'copy' : undefined;
}

/** The commits that were made on a detached HEAD, and that a checkout then left. Newest first. HEAD must have a commit. */
export async function leftDetached(git: Git): Promise<string[]> {
  const entries = await reflogOf(git, 'HEAD');
  const made = new Set(entries.filter(originOf).map(({ commit }) => commit));
  const left = entries.flatMap(({ message }) => /^checkout: moving from (\w+) to /.exec(message)?.[1] ?? []);
  return [...new Set(left)].filter((commit) => made.has(commit));
}
