import type { Result } from '../protocol/methods/index.ts';
import type { Sql } from './sql.ts';

/** Brings the index up to date. */
export function indexEntries(sql: Sql): void {
  sql.transaction(() => {
    const query =
      'INSERT INTO entry_text (rowid, text) SELECT id, text FROM entries WHERE id > (SELECT entry FROM indexed)';
    if (sql.run(query).changes > 0) sql.run('UPDATE indexed SET entry = (SELECT max(id) FROM entries)');
  });
}

/** Entries that hold every word of `text`, newest first. Each word is quoted, so none is FTS5 syntax. */
export function searchEntries(sql: Sql, text: string, limit: number): Result<'conversation.search'> {
  const words = text.split(/[\s\0]+/).filter((word) => /[\p{L}\p{N}]/u.test(word));
  if (words.length === 0) return [];
  indexEntries(sql);
  return sql.all(
    `SELECT conversation, name, entries.id AS entry, type, at, snippet(entry_text, 0, '', '', '…', 16) AS text
     FROM entry_text CROSS JOIN entries ON entries.id = entry_text.rowid
     CROSS JOIN conversations ON conversations.id = entries.conversation
     WHERE entry_text MATCH ? ORDER BY entry_text.rowid DESC LIMIT ?`,
    words.map((word) => `"${word.replaceAll('"', '""')}"`).join(' '),
    limit,
  );
}

/** About 8 MB, which holds the daemon up for a fraction of a second. A larger index is tidied over several calls. */
const TIDIED_PAGES = 2000;

/** Deleted text stays in the index until its segments are merged. */
export function tidyIndex(sql: Sql): void {
  sql.run(`INSERT INTO entry_text (entry_text, rank) VALUES ('merge', -${TIDIED_PAGES})`);
}
