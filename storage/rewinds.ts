import type { Conversation } from './conversations.ts';
import type { Run } from './runs.ts';
import type { Sql } from './sql.ts';
import type { ShellState } from './terminals.ts';

/** What one rewind cut off, kept for a redo. */
export interface Rewind {
  id: number;
  conversation: string;
  at: number;
  /** The entry that it went back to just before. */
  target: number;
  /** Absent if only files were rewound. */
  tail?: Tail;
  /** The change sets that it took back. Absent if only the conversation was rewound. */
  changeSets?: number[];
}

/** The end of a transcript, and the state that went with it. */
export interface Tail extends Pick<Conversation, 'head' | 'title' | 'context_used'> {
  /** Owns the entries in place of the conversation. It is an id with no row, so no list or search finds them. */
  archive: string;
  /** The last entry that stayed. */
  base: number | null;
  runs: Run[];
  /** By terminal. */
  shells: Record<string, ShellState>;
}

export class RewindTable {
  constructor(private readonly sql: Sql) {}

  add({ conversation, target, ...details }: Omit<Rewind, 'id' | 'at'>): void {
    const query = 'INSERT INTO rewinds (conversation, at, target, details) VALUES (?, ?, ?, ?)';
    this.sql.run(query, conversation, Date.now(), target, JSON.stringify(details));
  }

  latest(conversation: string): Rewind | undefined {
    const query = 'SELECT * FROM rewinds WHERE conversation = ? ORDER BY id DESC LIMIT 1';
    const row = this.sql.get<Rewind & { details: string }>(query, conversation);
    return row && { ...row, ...JSON.parse(row.details) };
  }

  delete(id: number): void {
    this.sql.run('DELETE FROM rewinds WHERE id = ?', id);
  }
}
