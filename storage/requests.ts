import type { Sql } from './sql.ts';

export const requestSchema = '';

export class RequestTable {
  constructor(readonly sql: Sql) {}
}
