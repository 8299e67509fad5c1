// Remembers which commits were made by the agent's calls, so that leaving one behind counts as a change of its own.
import type { Git } from '../plumbing/git.ts';
import { commitsBetween } from '../plumbing/queries.ts';
import { originOf, type ReflogEntry } from '../plumbing/reflog.ts';

/** Commits, each with its parents. */
export type Commits = Map<string, string[]>;

export class OwnCommits {
  readonly #subjects = new Map<string, string>();

  has(commit: string): boolean {
    return this.#subjects.has(commit);
  }

  forget(entries: ReflogEntry[]): void {
    for (const { commit } of entries) this.#subjects.delete(commit);
  }

  /** Takes entries oldest first. A rebase's copy of an own commit has its subject. */
  note(entries: ReflogEntry[]): void {
    for (const entry of entries) {
      const origin = originOf(entry);
      const subject = entry.message.slice(entry.message.indexOf(': '));
      const isOwn = origin === 'new' || (origin === 'copy' && [...this.#subjects.values()].includes(subject));
      if (isOwn) this.#subjects.set(entry.commit, subject);
    }
  }

  /**
   * Steps down from `tip` past the own commits that `other` lacks, to the first that is somebody else's.
   * `atTip` are those it stepped past, and `deeper` those further down, as below a merge.
   */
  async splitAtTip(git: Git, tip: string | null, other: string | null) {
    const apart: Commits =
      tip && this.#subjects.size > 0 ? await commitsBetween(git, other ? [other] : [], [tip]) : new Map();
    const deeper: Commits = new Map([...apart].filter(([commit]) => this.#subjects.has(commit)));
    const atTip: Commits = new Map();
    let base = tip;
    for (let parents = deeper.get(base ?? ''); base && parents?.length === 1; parents = deeper.get(base ?? '')) {
      atTip.set(base, parents);
      deeper.delete(base);
      base = parents[0] ?? null;
    }
    return { base, atTip, deeper };
  }
}
