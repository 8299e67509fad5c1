import type { Sql } from './sql.ts';

export const terminalSchema = `
  CREATE TABLE terminals (
    conversation TEXT REFERENCES conversations ON DELETE CASCADE,
    name TEXT NOT NULL
  ) STRICT;
`;

export class TerminalTable {
  constructor(private readonly sql: Sql) {}

  /** Whether a person has a terminal of this name. */
  hasPersonal(name: string): boolean {
    return !!this.sql.get('SELECT 1 FROM terminals WHERE conversation IS NULL AND name = ?', name);
  }
}
