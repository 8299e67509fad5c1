import type { Entry } from '../protocol/shapes/entry.ts';
import { indexEntries } from './search.ts';
import type { Sql } from './sql.ts';

/** An entry with the part that only the model that wrote it gets back. */
export type StoredEntry = Entry & { opaque?: unknown };

type Unsaved<E> = E extends unknown ? Omit<E, 'id' | 'at'> : never;
export type NewEntry = Unsaved<StoredEntry>;

interface Row {
  id: number;
  at: number;
  type: Entry['type'];
  text: string;
  fields: string;
}

/** Keeps one answer on the socket small, however large its entries are. */
const MAX_PAGE_CHARACTERS = 4_000_000;

/** A write to the search index costs as much as the rest of a commit, for one entry or for many. A search takes in the rest. */
const INDEXED_TOGETHER = 256;

/** From the entry `@from` back to the first, newest first. */
const ancestry = (floor = '0') => `
  WITH RECURSIVE chain(id) AS (
    SELECT @from UNION ALL SELECT parent FROM entries JOIN chain USING (id) WHERE parent > ${floor}
  )`;

const toEntry = ({ fields, ...row }: Row): StoredEntry => ({ ...row, ...JSON.parse(fields) });

/** Entries never change, and each points to the one before it, so transcripts form a tree that forks share. */
export class EntryTable {
  constructor(private readonly sql: Sql) {}

  insert(conversation: string, parent: number | null, entry: NewEntry): StoredEntry {
    const { type, text, ...fields } = entry;
    const at = Date.now();
    const { id } = this.sql.run(
      'INSERT INTO entries (conversation, parent, at, type, text, fields) VALUES (?, ?, ?, ?, ?, ?)',
      ...[conversation, parent, at, type, text, JSON.stringify(fields)],
    );
    if (id % INDEXED_TOGETHER === 0) indexEntries(this.sql);
    return { id, at, ...entry };
  }

  get(id: number): StoredEntry | undefined {
    return this.backwards(id).next().value;
  }

  parentOf(id: number): number | null {
    return this.sql.get<{ parent: number | null }>('SELECT parent FROM entries WHERE id = ?', id)?.parent ?? null;
  }

  /** The transcript that ends at `head`, newest first, down to but without the entry `after`. */
  *backwards(head: number | null, after = 0): Generator<StoredEntry, undefined> {
    for (let id = head; id !== null && id > after; ) {
      const found = this.sql.get<Row & { parent: number | null }>(
        'SELECT id, at, type, text, fields, parent FROM entries WHERE id = ?',
        id,
      );
      if (!found) return;
      const { parent, ...row } = found;
      yield toEntry(row);
      id = parent;
    }
  }

  /** What a model is shown: the latest summary, then the entries that it kept and all later ones. */
  window(head: number | null): StoredEntry[] {
    const kept: StoredEntry[] = [];
    let summary: Extract<StoredEntry, { type: 'summary' }> | undefined;
    for (const entry of this.backwards(head)) {
      if (summary && entry.id < (summary.keep ?? summary.id)) break;
      if (entry.type === 'summary') summary ??= entry;
      else kept.push(entry);
    }
    return (summary ? [...kept, summary] : kept).reverse();
  }

  /** The latest response and everything after it. */
  lastStep(head: number | null): StoredEntry[] {
    const step: StoredEntry[] = [];
    for (const entry of this.backwards(head)) {
      step.push(entry);
      if (entry.type === 'assistant') break;
    }
    return step.reverse();
  }

  /** All that the person has said, oldest first. */
  messages(head: number | null): StoredEntry[] {
    const query = `${ancestry()} SELECT id, at, type, text, fields FROM chain CROSS JOIN entries USING (id)
                   WHERE type = 'user' ORDER BY id`;
    return this.sql.all<Row>(query, { from: head }).map(toEntry);
  }

  /** Up to `limit` entries that end at `head`, oldest first. */
  last(head: number | null, limit: number): StoredEntry[] {
    return fillPage(this.backwards(head), limit).reverse();
  }

  /** Up to `limit` entries past `after` in the transcript that ends at `head`, oldest first. */
  after(head: number | null, after: number, limit: number): StoredEntry[] {
    // Ids only grow, so a short span holds few entries, and walking it costs far less than the query does.
    if ((head ?? 0) - after <= limit) return fillPage([...this.backwards(head, after)].reverse(), limit);
    const query = `${ancestry('@after')} SELECT id FROM chain ORDER BY id LIMIT @limit`;
    const last = this.sql.all<{ id: number }>(query, { from: head, after, limit }).at(-1);
    return fillPage([...this.backwards(last?.id ?? null, after)].reverse(), limit);
  }

  /** Deletes the entries of a deleted conversation that no other reaches. Those that a fork reaches become its own. */
  release(head: number | null, conversation: string): void {
    for (let id = head; id !== null && !this.#isReached(id); ) {
      const parent = this.parentOf(id);
      this.sql.run('DELETE FROM entries WHERE id = ?', id);
      id = parent;
    }
    const others = () => this.sql.get('SELECT 1 FROM entries WHERE conversation = ?', conversation);
    if (!others()) return;
    for (const heir of this.sql.all<{ id: string; head: number }>(
      'SELECT id, head FROM conversations ORDER BY created DESC',
    )) {
      this.sql.run(
        `${ancestry()} UPDATE entries SET conversation = @heir WHERE id IN chain AND conversation = @conversation`,
        { from: heir.head, heir: heir.id, conversation },
      );
      if (!others()) return;
    }
  }

  #isReached(id: number): boolean {
    const query = 'SELECT 1 FROM conversations WHERE head = @id UNION ALL SELECT 1 FROM entries WHERE parent = @id';
    return this.sql.get(query, { id }) !== undefined;
  }
}

function fillPage(entries: Iterable<StoredEntry>, limit: number): StoredEntry[] {
  const page: StoredEntry[] = [];
  let characters = 0;
  for (const entry of entries) {
    page.push(entry);
    characters += entry.text.length;
    if (page.length >= limit || characters >= MAX_PAGE_CHARACTERS) break;
  }
  return page;
}
