import type { Sql } from './sql.ts';

/** Bounded, so that opening a view costs the same however much was ever said. */
const MAX_CONVERSATIONS = 20;
const MAX_MESSAGES = 100;
/** A longer message is too slow to edit. */
const MAX_CHARACTERS = 20_000;

/** What was lately said in a directory, newest first, with the messages of `conversation` ahead of the rest. */
export function recentPrompts(sql: Sql, conversation: string, directory: string): string[] {
  const recent = sql.all<{ id: string }>(
    `SELECT id FROM conversations WHERE (workspace = @directory OR origin = @directory) AND kind != 'delegate'
     ORDER BY id = @conversation DESC, updated DESC LIMIT ${MAX_CONVERSATIONS}`,
    { conversation, directory },
  );
  const query = `SELECT text FROM entries WHERE conversation = ? AND type = 'user' AND length(text) <= ${MAX_CHARACTERS}
                 ORDER BY id DESC LIMIT ${MAX_MESSAGES}`;
  const texts = recent.flatMap(({ id }) => sql.all<{ text: string }>(query, id).map(({ text }) => text));
  return [...new Set(texts)].slice(0, MAX_MESSAGES);
}
