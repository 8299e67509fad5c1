import type { Sql } from './sql.ts';

export interface TrustRow {
  digest: string;
  /** The file that defines it, from the project's root. */
  file: string;
  trusted: 0 | 1;
}

/** Which of each project's hooks and servers a person has trusted, or declined to. */
export class TrustTable {
  constructor(private readonly sql: Sql) {}

  of(project: string): TrustRow[] {
    return this.sql.all('SELECT digest, file, trusted FROM trust WHERE project = ?', project);
  }

  /** Replaces all that is known of these rows' files, so that going back to an earlier version needs trust anew. */
  replace(project: string, rows: TrustRow[]): void {
    this.sql.transaction(() => {
      for (const { file } of rows) this.sql.run('DELETE FROM trust WHERE project = ? AND file = ?', project, file);
      for (const row of rows) {
        this.sql.run('INSERT OR REPLACE INTO trust VALUES (@project, @digest, @file, @trusted)', { project, ...row });
      }
    });
  }

  forget(project: string): void {
    this.sql.run('DELETE FROM trust WHERE project = ?', project);
  }
}
