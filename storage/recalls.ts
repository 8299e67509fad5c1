import type { Sql } from './sql.ts';

/** Files and commits that agt removed or overwrote, kept so that they can be got back. It outlives any conversation. */
export interface Recall {
  id: number;
  /** The person's directory. */
  home: string;
  /** Where the files were: `home`, or a copy of it. */
  root: string;
  at: number;
  /** What removed them, in words. */
  what: string;
  /** The conversation whose copy it was, if `agt rm` kept it. */
  removed: string | null;
  /** How many files `kept` and `base` differ in. */
  files: number;
  /** A snapshot of those files alone. */
  kept: string;
  /** A snapshot of what they are changes to. */
  base: string;
  commits: number;
  /** The name of the git bundle with those commits. */
  bundle: string | null;
}

export class RecallTable {
  constructor(private readonly sql: Sql) {}

  add(recall: Omit<Recall, 'id' | 'at'>): number {
    return this.sql.run(
      `INSERT INTO recalls (home, root, at, what, removed, files, kept, base, commits, bundle)
       VALUES (@home, @root, @at, @what, @removed, @files, @kept, @base, @commits, @bundle)`,
      { ...recall, at: Date.now() },
    ).id;
  }

  setBase(id: number, base: string): void {
    this.sql.run('UPDATE recalls SET base = ? WHERE id = ?', base, id);
  }

  get(id: number): Recall | undefined {
    return this.sql.get('SELECT * FROM recalls WHERE id = ?', id);
  }

  /** Newest first. */
  all(): Recall[] {
    return this.sql.all('SELECT * FROM recalls ORDER BY id DESC');
  }

  in(home: string): Recall[] {
    return this.sql.all('SELECT * FROM recalls WHERE home = ?', home);
  }

  delete(id: number): void {
    this.sql.run('DELETE FROM recalls WHERE id = ?', id);
  }

  /** Deletes those from before `time`, and returns the directories that they were in. */
  expire(time: number): string[] {
    const query = 'DELETE FROM recalls WHERE at < ? RETURNING home';
    return this.sql.all<{ home: string }>(query, time).map(({ home }) => home);
  }
}
