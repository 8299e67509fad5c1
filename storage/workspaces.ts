import type { Sql } from './sql.ts';

export const workspaceSchema = '';

export class WorkspaceTable {
  constructor(readonly sql: Sql) {}
}
