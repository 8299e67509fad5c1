import { wellFormed } from '../base/well-formed.ts';
import type { Effort, Mode } from '../protocol/modes.ts';
import type { Usage } from '../protocol/shapes/entry.ts';
import type { Sql } from './sql.ts';

export type DriverName = 'model' | 'mcp' | 'acp';

export interface Conversation {
  id: string;
  name: string | null;
  /** How it came to be. */
  kind: 'conversation' | 'fork' | 'delegate' | 'race';
  /** Who works its runs. A race has none. */
  driver: DriverName | null;
  parent: string | null;
  /** The `tool_call` entry that started a delegate. */
  parent_call: number | null;
  /** Its latest entry. A fork starts as a second pointer to one of its parent's. */
  head: number | null;
  title: string;
  model: string;
  effort: Effort | null;
  mode: Mode;
  budget: number | null;
  /** Comma-separated names, or null for all. */
  tools: string | null;
  /** The person's terminal that stands in for `main`. */
  term: string | null;
  /** JSON: the rules, hosts and directories that it was given. Null for none. */
  permissions: string | null;
  /** What joins its system prompt. */
  instructions: string | null;
  /** Where its files really are. */
  workspace: string;
  /** If the workspace is a copy, the directory that it stands in for. */
  origin: string | null;
  /** The machine that its copy is on. Null for this computer. */
  machine: string | null;
  input_tokens: number;
  cached_tokens: number;
  output_tokens: number;
  /** USD for the steps whose price is known. */
  cost: number;
  unpriced_steps: number;
  context_used: number;
  context_size: number | null;
  /** JSON: what its system prompt says of the situation. Null until its first request. */
  situation: string | null;
  /** Whether its latest answer has been shown to nobody. */
  unread: 0 | 1;
  created: number;
  updated: number;
}

/** More than run at once. */
const MAX_REMEMBERED = 512;

/** A title is cut from a message, perhaps in the middle of a character. */
const tidy = (row: Partial<Conversation>): Partial<Conversation> =>
  row.title ? { ...row, title: wellFormed(row.title.replace(/\p{Surrogate}$/u, '')) } : row;

export class ConversationTable {
  /** A step reads its conversation many times over, and a row is wide. */
  readonly #rows = new Map<string, Readonly<Conversation>>();

  constructor(private readonly sql: Sql) {
    sql.onRollback(() => this.#rows.clear());
  }

  insert(conversation: Conversation): void {
    const columns = Object.keys(conversation);
    const values = columns.map((column) => `@${column}`);
    this.sql.run(`INSERT INTO conversations (${columns}) VALUES (${values})`, tidy(conversation));
  }

  /** To keep its place among the latest, pass its `updated` as it is. */
  update(id: string, changes: Partial<Conversation>): void {
    const row = { updated: Date.now(), ...tidy(changes) };
    const assignments = Object.keys(row).map((column) => `${column} = @${column}`);
    this.sql.run(`UPDATE conversations SET ${assignments} WHERE id = @id`, { ...row, id });
    const known = this.#rows.get(id);
    if (known) this.#rows.set(id, { ...known, ...row });
  }

  addUsage(id: string, { input, cached, output, cost }: Usage): void {
    const before = this.get(id);
    if (!before) return;
    this.update(id, {
      input_tokens: before.input_tokens + input,
      cached_tokens: before.cached_tokens + cached,
      output_tokens: before.output_tokens + output,
      cost: before.cost + (cost ?? 0),
      unpriced_steps: before.unpriced_steps + (cost === null ? 1 : 0),
    });
  }

  /** Its entries stay until the next sweep. */
  delete(id: string): void {
    // Its children change too.
    this.#rows.clear();
    this.sql.transaction(() => {
      this.sql.run('DELETE FROM conversations WHERE id = ?', id);
      this.sql.run('INSERT OR IGNORE INTO deleted_conversations VALUES (?)', id);
    });
  }

  get(id: string): Conversation | undefined {
    const row = this.#rows.get(id) ?? this.sql.get<Conversation>('SELECT * FROM conversations WHERE id = ?', id);
    if (this.#rows.size === MAX_REMEMBERED) this.#rows.clear();
    if (row) this.#rows.set(id, row);
    return row;
  }

  named(name: string): Conversation | undefined {
    return this.sql.get('SELECT * FROM conversations WHERE name = ?', name);
  }

  /** The first few whose id starts so. */
  withPrefix(prefix: string): Conversation[] {
    return this.sql.all("SELECT * FROM conversations WHERE id >= @prefix AND id < @prefix || '~' LIMIT 5", { prefix });
  }

  /**
   * An editor opens `agt mcp` for every session, so one that was never used comes last.
   * A pick changes several in one millisecond, and then their heads tell which was last.
   */
  latestIn(workspace: string): Conversation | undefined {
    return this.sql.get(
      `SELECT * FROM conversations
       WHERE (workspace = @workspace AND kind != 'delegate') OR (origin = @workspace AND kind = 'conversation')
       ORDER BY driver IS 'mcp' AND head IS NULL, updated DESC, head DESC LIMIT 1`,
      { workspace },
    );
  }

  children(parent: string): Conversation[] {
    return this.sql.all('SELECT * FROM conversations WHERE parent = ? ORDER BY created, rowid', parent);
  }

  /** The ids of all its delegates, and of theirs, and then its own. */
  withDelegates(id: string): string[] {
    const delegates = this.children(id).filter(({ kind }) => kind === 'delegate');
    return [...delegates.flatMap((delegate) => this.withDelegates(delegate.id)), id];
  }

  unread(): string[] {
    return this.sql.all<{ id: string }>('SELECT id FROM conversations WHERE unread').map(({ id }) => id);
  }

  /** The ids of those without a parent, newest first. */
  recentRoots(limit = -1): string[] {
    const query = 'SELECT id FROM conversations WHERE parent IS NULL ORDER BY updated DESC LIMIT ?';
    return this.sql.all<{ id: string }>(query, limit).map(({ id }) => id);
  }
}
