import type { Doubt } from '../protocol/shapes/doubt.ts';
import type { Sql } from './sql.ts';

/** The file changes between two checkpoints that one conversation owns, or a pick. Its table is `spans`. */
export interface ChangeSet {
  id: number;
  /** Its owner. A delegate's changes are those of the conversation that it works for. */
  conversation: string;
  /** The conversation that its forks, and theirs, all descend from. */
  family: string;
  /** The person's directory. */
  home: string;
  /** Where it happened: `home`, or a copy of it. */
  root: string;
  /** Null for a pick, and for an MCP client's work in format 1. */
  run: number | null;
  /** The `user` entry that began the run. Null for a pick, and for an MCP client's work. */
  message: number | null;
  /** The latest call or message that preceded it. Null for a pick, and in format 1. */
  entry: number | null;
  /** `withdrawn`: a pick took it back. `dropped`: undone for good. `unrecorded`: it has no snapshots, or no longer. */
  state: 'open' | 'applied' | 'undone' | 'rewound' | 'withdrawn' | 'dropped' | 'unrecorded';
  started: number;
  /** When it was undone or rewound. */
  undone: number | null;
  before: string | null;
  after: string | null;
  details: Details;
}

export type NewChangeSet = Omit<ChangeSet, 'id' | 'undone'>;

export interface Details {
  /** In a run's first change set, which is empty: what the repository had checked out. */
  head?: GitHead;
  /** In that one too: a snapshot of the repository's index, and of any merge or rebase. */
  git?: string;
  /** In that one too, for a reftable repository: refs such as `CHERRY_PICK_HEAD`, which are elsewhere among those files. */
  stateRefs?: Record<string, string | null>;
  /** It holds only these of the files and directories that changed, or all except those. */
  only?: string[];
  except?: string[];
  uncertain?: Doubt;
  /** With a `job` doubt: the call that left the job running. */
  job?: number;
  /** While open: the calls that can outlive the daemon. */
  calls?: number[];
  /** While open: the content of each file that those calls changed, once they have ended. */
  left?: Record<string, string | null>;
  /** The records of ignored files and git at its checkpoints. Once closed, it has them only if `ignored` needs them. */
  sidecars?: string[];
  ignored?: IgnoredChange[];
  /** Ignored files and directories that it deleted, and that no checkpoint holds. */
  lost?: string[];
  /** Ignored files that it changed, and that a checkpoint on either side does not hold. */
  altered?: string[];
  repositories?: GitChanges[];
  /** Uncertain, and an undo of its run has left it in place. */
  passed?: true;
  /** Files that stayed as they were when it was taken back. */
  spared?: string[];
  /** Uncertain, and taken back in part: the files that the person chose. */
  taken?: string[];
  /** In format 1: changed files that are probably not the run's doing. */
  foreign?: string[];
  pick?: PickDetails;
}

export interface IgnoredVersion {
  /** Its git mode, and the id of its content among the snapshots. */
  version: string;
  mode: number;
  mtime: number;
}

export interface IgnoredChange {
  name: string;
  from?: IgnoredVersion;
  to?: IgnoredVersion;
  byFileTool?: true;
}

/** How an entry of git's index differs from HEAD: `deleted`, `unmerged`, `intended` (by `git add -N`), or a mode and an id. */
export type IndexEntry = string;

export interface Stash {
  commit: string;
  message: string;
}

/** What a change set did to one repository. */
export interface GitChanges {
  /** The repository's directory, which is empty for the project's own. */
  top: string;
  /** The commit that was checked out afterwards. */
  head: string | null;
  /** The one before, if HEAD moved to others' commits. */
  movedFrom?: string;
  /** Commits of the agent's that HEAD left behind. */
  left?: string[];
  /** A side is missing where the entry was as in HEAD. */
  index: { name: string; from?: IndexEntry; to?: IndexEntry }[];
  pushed: Stash[];
  dropped: Stash[];
}

export interface GitHead {
  branch: string | null;
  commit: string;
}

export interface PickDetails {
  /** The snapshots on either side of merging the winner's copy. */
  merged: [string, string];
  withdrew: number[];
  reinstated: number[];
  /** Earlier winners that went back to their copies. */
  deposed: string[];
  /** Whether the winner left its copy. */
  moved: boolean;
}

export class ChangeSetTable {
  constructor(private readonly sql: Sql) {}

  add(changeSet: NewChangeSet): ChangeSet {
    const { id } = this.sql.run(
      `INSERT INTO spans (conversation, family, home, root, run, message, entry, state, started, before, after, details)
       VALUES (@conversation, @family, @home, @root, @run, @message, @entry, @state, @started, @before, @after, @details)`,
      { ...changeSet, details: JSON.stringify(changeSet.details) },
    );
    return { ...changeSet, id, undone: null };
  }

  close({ id, entry, before, after, details }: ChangeSet): void {
    const query = "UPDATE spans SET state = 'applied', entry = ?, before = ?, after = ?, details = ? WHERE id = ?";
    this.sql.run(query, entry, before, after, JSON.stringify(details), id);
  }

  delete(id: number): void {
    this.sql.run('DELETE FROM spans WHERE id = ?', id);
  }

  setDetails(id: number, details: Details): void {
    this.sql.run('UPDATE spans SET details = ? WHERE id = ?', JSON.stringify(details), id);
  }

  /** One that is applied again is whole again. */
  setState(ids: number[], state: ChangeSet['state']): void {
    this.sql.run(
      `UPDATE spans SET state = @state, undone = iif(@state IN ('undone', 'rewound'), @now, NULL),
         details = iif(@state = 'applied', json_remove(details, '$.spared', '$.taken', '$.passed'), details)
       WHERE id IN (SELECT value FROM json_each(@ids)) AND state != 'unrecorded'`,
      { ids: JSON.stringify(ids), state, now: Date.now() },
    );
  }

  /** Oldest first, as are all the lists here. */
  ofFamily(family: string): ChangeSet[] {
    return this.#select('family = ?', family);
  }

  /** The first change set of the run that this entry began. */
  firstFrom(message: number): ChangeSet | undefined {
    return this.#select('id = (SELECT min(id) FROM spans WHERE message = ?)', message)[0];
  }

  open(): ChangeSet[] {
    return this.#select("state = 'open'");
  }

  /** The project that a conversation last worked in, if that was not in a copy. */
  lastHomeOf(conversation: string): string | undefined {
    const query = 'SELECT home, root FROM spans WHERE conversation = ? ORDER BY id DESC LIMIT 1';
    const last = this.sql.get<Pick<ChangeSet, 'home' | 'root'>>(query, conversation);
    return last?.home === last?.root ? last?.home : undefined;
  }

  homesOf(conversation: string): string[] {
    const query = 'SELECT DISTINCT home FROM spans WHERE conversation = ?';
    return this.sql.all<{ home: string }>(query, conversation).map(({ home }) => home);
  }

  /** Directories with a recorded change set that began before `time`. */
  homesUsedBefore(time: number): string[] {
    const query = 'SELECT DISTINCT home FROM spans WHERE before IS NOT NULL AND started < ?';
    return this.sql.all<{ home: string }>(query, time).map(({ home }) => home);
  }

  /**
   * Lets go of the snapshots of whole runs: all but the last `keep`, and those untouched since `time`. A run stays if it
   * is unfinished, or if a copy may need it for a pick. Returns whether it let go of any.
   */
  expire(home: string, keep: number, time: number): boolean {
    const { changes } = this.sql.run(
      `WITH recorded AS (
         SELECT coalesce(run, -id) AS key, max(coalesce(undone, started)) AS touched, max(state = 'open') AS is_open,
                row_number() OVER (ORDER BY max(id) DESC) AS age
         FROM spans WHERE home = @home AND before IS NOT NULL GROUP BY key)
       UPDATE spans SET state = 'unrecorded', before = NULL, after = NULL, details = '{}'
       WHERE home = @home AND before IS NOT NULL AND family NOT IN (SELECT family FROM copies)
         AND coalesce(run, -id) IN (SELECT key FROM recorded WHERE touched < @time OR (age > @keep AND NOT is_open))`,
      { home, keep, time },
    );
    return changes > 0;
  }

  /** Every snapshot of `home` and its copies that a change set refers to. */
  snapshotsIn(home: string): string[] {
    return this.#select('home = ? AND before IS NOT NULL', home)
      .flatMap(({ before, after, details }) =>
        [before, after, details.git, details.sidecars, details.pick?.merged].flat(),
      )
      .filter((id) => id != null);
  }

  /** Deletes a conversation's. Those in the person's directory stay while its family has a copy, for a pick to take back. */
  forget(conversation: string, family: string): void {
    this.sql.run(
      `DELETE FROM spans
       WHERE family = @family AND (conversation = @conversation OR conversation NOT IN (SELECT id FROM conversations))
         AND (root != home OR NOT EXISTS (SELECT 1 FROM copies WHERE family = @family))`,
      { family, conversation },
    );
  }

  #select(where: string, ...values: unknown[]): ChangeSet[] {
    return this.sql
      .all<Omit<ChangeSet, 'details'> & { details: string }>(
        `SELECT * FROM spans WHERE ${where} ORDER BY id`,
        ...values,
      )
      .map((row) => ({ ...row, details: JSON.parse(row.details) }));
  }
}
