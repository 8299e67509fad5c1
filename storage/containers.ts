import type { State, TreeEntry } from '../protocol/machine.ts';
import type { Sql } from './sql.ts';

/** A script whose changes to a copy are taken back. */
export type ScriptKind = 'check' | 'setup';

/** A copy's container. The row is written before the engine is asked for one, so that a crash leaves no stray. */
export interface ContainerRow {
  /** The conversation that the copy was made for. */
  copy: string;
  machine: string;
  /** JSON: the machine's settings when the container was made, which a later config cannot move. */
  settings: string;
  /** JSON: the few variables by which the engine's program finds its engine. */
  env: string;
  /** Whether the copy has ever been at work in one. */
  made: 0 | 1;
  /** Set from a script's start until its changes have been pulled, to be taken back. */
  script: ScriptKind | null;
}

export class ContainerTable {
  constructor(private readonly sql: Sql) {}

  of(copy: string): ContainerRow | undefined {
    return this.sql.get('SELECT * FROM containers WHERE copy = ?', copy);
  }

  all(): ContainerRow[] {
    return this.sql.all('SELECT * FROM containers');
  }

  save(row: Omit<ContainerRow, 'made' | 'script'>): void {
    this.sql.run(
      `INSERT INTO containers (copy, machine, settings, env, made) VALUES (@copy, @machine, @settings, @env, 0)
       ON CONFLICT DO UPDATE SET machine = @machine, settings = @settings, env = @env`,
      row,
    );
  }

  markMade(copy: string): void {
    this.sql.run('UPDATE containers SET made = 1 WHERE copy = ?', copy);
  }

  markScript(copy: string, script: ScriptKind | null): void {
    this.sql.run('UPDATE containers SET script = ? WHERE copy = ?', script, copy);
  }

  delete(copy: string): void {
    this.sql.run('DELETE FROM containers WHERE copy = ?', copy);
  }

  /** A page of what the container and its mirror last agreed on, in the order of the names. */
  base(copy: string, after: string, limit: number): TreeEntry[] {
    const query = 'SELECT name, state FROM container_files WHERE copy = ? AND name > ? ORDER BY name LIMIT ?';
    return this.sql.all(query, copy, after, limit);
  }

  /** It needs no sync of its own: if a power cut takes it, the two sides are found to have changed alike. */
  updateBase(copy: string, entries: TreeEntry[]): void {
    this.sql.unsynced(() => {
      for (const { name, state } of entries) {
        if (state === null) this.sql.run('DELETE FROM container_files WHERE copy = ? AND name = ?', copy, name);
        else this.sql.run('REPLACE INTO container_files VALUES (?, ?, ?)', copy, name, state);
      }
    });
  }

  clearBase(copy: string): void {
    this.sql.run('DELETE FROM container_files WHERE copy = ?', copy);
  }

  /** Records the state of a file that is named like a secret, and that the container itself wrote. */
  addOwnSecret(copy: string, state: State): void {
    this.sql.unsynced(() => this.sql.run('REPLACE INTO container_secrets VALUES (?, ?)', copy, state));
  }

  hasOwnSecret(copy: string, state: State): boolean {
    return this.sql.get('SELECT 1 FROM container_secrets WHERE copy = ? AND state = ?', copy, state) !== undefined;
  }
}
