import type { Sql } from './sql.ts';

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
}

export class ContainerTable {
  constructor(private readonly sql: Sql) {}

  of(copy: string): ContainerRow | undefined {
    return this.sql.get('SELECT * FROM containers WHERE copy = ?', copy);
  }

  all(): ContainerRow[] {
    return this.sql.all('SELECT * FROM containers');
  }

  save(row: ContainerRow): void {
    this.sql.run('REPLACE INTO containers VALUES (@copy, @machine, @settings, @env, @made)', row);
  }

  delete(copy: string): void {
    this.sql.run('DELETE FROM containers WHERE copy = ?', copy);
  }
}
