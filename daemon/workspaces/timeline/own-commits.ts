// Remembers which commits were made while the agent worked, so that leaving one behind counts as a change of its own.
import type { Git } from '../plumbing/git.ts';
import { commitsBetween } from '../plumbing/queries.ts';
import { originOf, type ReflogEntry } from '../plumbing/reflog.ts';

/** Commits, each with its parents. */
export type Commits = Map<string, string[]>;

export class OwnCommits {
  readonly #subjects = new Map<string, string>();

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
   * `peeled` are those it stepped past, and `buried` those further down, as below a merge.
   */
  async peel(git: Git, tip: string | null, other: string | null) {
    const apart: Commits =
      tip && this.#subjects.size > 0 ? await commitsBetween(git, other ? [other] : [], [tip]) : new Map();
    const buried: Commits = new Map([...apart].filter(([commit]) => this.#subjects.has(commit)));
    const peeled: Commits = new Map();
    let base = tip;
    for (let parents = buried.get(base ?? ''); base && parents?.length === 1; parents = buried.get(base ?? '')) {
      peeled.set(base, parents);
      buried.delete(base);
      base = parents[0] ?? null;
    }
    return { base, peeled, buried };
  }
}
