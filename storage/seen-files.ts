import type { Sql } from './sql.ts';

export interface SeenFile {
  /** Of the content that the model last read or wrote, if it has. */
  hash: string | null;
  /** The latest tool call that set out to change the file, with the hashes that it went from and to. */
  call: number | null;
  before: string | null;
  after: string | null;
}

/** What each conversation knows of the files that it has read and written. */
export class SeenFileTable {
  constructor(private readonly sql: Sql) {}

  get(conversation: string, path: string): SeenFile | undefined {
    const query = 'SELECT hash, call, before, after FROM seen_files WHERE conversation = ? AND path = ?';
    return this.sql.get(query, conversation, path);
  }

  see(conversation: string, path: string, hash: string | null): void {
    this.sql.run(
      `INSERT INTO seen_files (conversation, path, hash) VALUES (@conversation, @path, @hash)
       ON CONFLICT DO UPDATE SET hash = @hash WHERE hash IS NOT @hash`,
      { conversation, path, hash },
    );
  }

  intend(conversation: string, path: string, change: Omit<SeenFile, 'hash'>): void {
    this.sql.run(
      `INSERT INTO seen_files (conversation, path, call, before, after) VALUES (@conversation, @path, @call, @before, @after)
       ON CONFLICT DO UPDATE SET call = @call, before = @before, after = @after`,
      { conversation, path, ...change },
    );
  }
}
