// Writes to the search index, each small enough for the main thread. A worker could not help, since SQLite has one writer.
import { yieldIfDue } from '../base/yield.ts';
import type { Sql } from './sql.ts';
import { fold } from './words.ts';

/** Indexing this much takes up to 30 ms. A longer entry is left out, and each search reads it. Schema 2 repeats the number. */
export const MAX_INDEXED_BYTES = 131_072;
/** A write to the index costs as much as the rest of a commit, for one entry or for many. */
const INDEXED_TOGETHER = 256;
/** Up to 8 MB in all. A larger index is tidied over several calls. */
const TIDYING = { steps: 40, pages: 50 };

const WAITING = `FROM entries WHERE id > (SELECT entry FROM indexed) AND octet_length(text) <= ${MAX_INDEXED_BYTES}`;

/** Call it once for a connection that writes. */
export function prepareIndex(sql: Sql): void {
  sql.database.function('fold', (text) => fold(String(text)));
}

/** Brings the index up to date, if enough is waiting. */
export function indexIfDue(sql: Sql): void {
  const isDue = `count(*) >= ${INDEXED_TOGETHER} OR total(octet_length(text)) >= ${MAX_INDEXED_BYTES / 2}`;
  if (!sql.get<{ due: number }>(`SELECT ${isDue} AS due ${WAITING}`)?.due) return;
  sql.transaction(() => {
    sql.run(`INSERT INTO entry_text (rowid, text) SELECT id, fold(text) ${WAITING}`);
    sql.run('UPDATE indexed SET entry = (SELECT max(id) FROM entries)');
  });
}

export function reindex(sql: Sql, id: number): void {
  sql.run('DELETE FROM entry_text WHERE rowid = ?', id);
  const isDue = `id <= (SELECT entry FROM indexed) AND octet_length(text) <= ${MAX_INDEXED_BYTES}`;
  sql.run(`INSERT INTO entry_text (rowid, text) SELECT id, fold(text) FROM entries WHERE id = ? AND ${isDue}`, id);
}

/** Deleted text stays in the index until its segments are merged. */
export async function tidyIndex(sql: Sql): Promise<void> {
  const changes = () => sql.get<{ total: number }>('SELECT total_changes() AS total')?.total ?? 0;
  for (let step = 0; step < TIDYING.steps; step++) {
    await yieldIfDue();
    const before = changes();
    // To FTS5, a negative count begins a merge of all segments, and a positive one goes on with it.
    sql.run(`INSERT INTO entry_text (entry_text, rank) VALUES ('merge', ${step === 0 ? '-' : ''}${TIDYING.pages})`);
    if (changes() - before < 2) return;
  }
}
