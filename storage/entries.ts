import { wellFormed } from '../base/well-formed.ts';
import type { Entry } from '../protocol/shapes/entry.ts';
import { indexIfDue, reindex } from './search-index.ts';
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

const SELECT = 'SELECT id, at, type, text, fields FROM entries';

/** Asking whether the index is due costs as much as an insert, so it is done after this much text, or 32 entries. */
const INDEX_CHECK = 8192;

/** The part of a transcript that one conversation owns. */
interface Stretch {
  conversation: string;
  last: number;
}

const toEntry = ({ fields, ...row }: Row): StoredEntry => ({ ...row, ...JSON.parse(fields) });

/**
 * Entries never change once they are acted on, and each points to the one before it, so transcripts form a tree that forks share.
 * A conversation owns one unbroken stretch that ends at its head, so a transcript is a few ranges of an index.
 */
export class EntryTable {
  #unindexed = 0;

  constructor(private readonly sql: Sql) {}

  insert(conversation: string, parent: number | null, entry: NewEntry): StoredEntry {
    this.sql.refuseIfFrozen();
    const { type, text: given, ...fields } = entry;
    const text = wellFormed(given);
    const at = Date.now();
    const { id } = this.sql.run(
      'INSERT INTO entries (conversation, parent, at, type, text, fields) VALUES (?, ?, ?, ?, ?, ?)',
      ...[conversation, parent, at, type, text, JSON.stringify(fields)],
    );
    this.#unindexed += text.length + INDEX_CHECK / 32;
    if (this.#unindexed >= INDEX_CHECK) {
      this.#unindexed = 0;
      indexIfDue(this.sql);
    }
    return { id, at, ...entry, text };
  }

  /** Rewrites a message or a call that nothing has acted on yet. */
  amend({ id, at: _at, type: _type, text, ...fields }: StoredEntry): void {
    this.sql.refuseIfFrozen();
    this.sql.transaction(() => {
      this.sql.run(
        'UPDATE entries SET text = ?, fields = ? WHERE id = ?',
        wellFormed(text),
        JSON.stringify(fields),
        id,
      );
      reindex(this.sql, id);
    });
  }

  get(id: number): StoredEntry | undefined {
    return this.backwards(id).next().value;
  }

  parentOf(id: number): number | null {
    return this.sql.get<{ parent: number | null }>('SELECT parent FROM entries WHERE id = ?', id)?.parent ?? null;
  }

  /** Gives the entries that `from` owns past `after` to another owner. */
  handOver(from: string, to: string, after: number): void {
    this.sql.refuseIfFrozen();
    this.sql.run('UPDATE entries SET conversation = ? WHERE conversation = ? AND id > ?', to, from, after);
  }

  /** The last entry that the transcripts ending at `a` and `b` have in common. */
  lastShared(a: number | null, b: number | null): number | null {
    const [ours, theirs] = [this.#stretches(a), this.#stretches(b)];
    const shared = ours.flatMap(({ conversation, last }, at) =>
      theirs[at]?.conversation === conversation ? Math.min(last, theirs[at].last) : [],
    );
    return shared.at(-1) ?? null;
  }

  /** The transcript that ends at `head`, newest first. */
  *backwards(head: number | null): Generator<StoredEntry, undefined> {
    for (const row of this.#rowsBackwards(head)) yield toEntry(row);
  }

  /** What a model is shown, last first: the latest summary leads, then come the entries that it kept and all later ones. */
  *windowBackwards(head: number | null): Generator<StoredEntry> {
    let summary: Extract<StoredEntry, { type: 'summary' }> | undefined;
    for (const entry of this.backwards(head)) {
      if (summary && entry.id < (summary.keep ?? summary.id)) break;
      if (entry.type === 'summary') summary ??= entry;
      else yield entry;
    }
    if (summary) yield summary;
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

  /** The paths that a conversation's own calls of file tools named, also in the tails that rewinds have cut off. */
  editedPaths(conversation: string): string[] {
    const query = `SELECT DISTINCT fields ->> '$.input.path' AS path FROM entries
                   WHERE (conversation = @conversation OR conversation BETWEEN @conversation || '~' AND @conversation || '~~')
                     AND type = 'tool_call' AND fields ->> '$.effect' = 'edit' AND typeof(path) = 'text'`;
    return this.sql.all<{ path: string }>(query, { conversation }).map(({ path }) => path);
  }

  /** All that the person has said, oldest first. */
  messages(head: number | null): StoredEntry[] {
    const query = `${SELECT} WHERE conversation = @conversation AND type = 'user' AND id <= @last ORDER BY id`;
    return this.#stretches(head).flatMap((stretch) => this.sql.all<Row>(query, stretch).map(toEntry));
  }

  /** The first thing that the person said. */
  firstMessage(head: number | null): StoredEntry | undefined {
    for (const row of this.#rowsAfter(head, 0)) if (row.type === 'user') return toEntry(row);
    return undefined;
  }

  /** Up to `limit` entries that end at `head`, oldest first. */
  last(head: number | null, limit: number): StoredEntry[] {
    return fillPage(this.#rowsBackwards(head), limit).reverse();
  }

  /** Up to `limit` entries past `after` in the transcript that ends at `head`, oldest first. */
  after(head: number | null, after: number, limit: number): StoredEntry[] {
    return fillPage(this.#rowsAfter(head, after), limit);
  }

  *#rowsBackwards(head: number | null): Generator<Row> {
    for (let id = head; id !== null; ) {
      const found = this.sql.get<Row & { parent: number | null }>(
        'SELECT id, at, type, text, fields, parent FROM entries WHERE id = ?',
        id,
      );
      if (!found) return;
      const { parent, ...row } = found;
      yield row;
      id = parent;
    }
  }

  *#rowsAfter(head: number | null, after: number): Generator<Row> {
    const query = `${SELECT} WHERE conversation = @conversation AND id > @after AND id <= @last ORDER BY id`;
    for (const stretch of this.#stretches(head, after)) yield* this.sql.each<Row>(query, { ...stretch, after });
  }

  /** Those that reach past `after`, oldest first. */
  #stretches(head: number | null, after = 0): Stretch[] {
    const stretches: Stretch[] = [];
    for (let last = head; last !== null && last > after; ) {
      const first = this.sql.get<{ conversation: string; parent: number | null }>(
        `SELECT conversation, parent FROM entries
         WHERE conversation = (SELECT conversation FROM entries WHERE id = ?) ORDER BY id LIMIT 1`,
        last,
      );
      if (!first) break;
      stretches.unshift({ conversation: first.conversation, last });
      last = first.parent;
    }
    return stretches;
  }
}

function fillPage(rows: Iterable<Row>, limit: number): StoredEntry[] {
  const page: StoredEntry[] = [];
  let characters = 0;
  for (const row of rows) {
    page.push(toEntry(row));
    characters += row.text.length + row.fields.length;
    if (page.length >= limit || characters >= MAX_PAGE_CHARACTERS) break;
  }
  return page;
}
