import type { Entry } from '../../../protocol/shapes/entry.ts';
import { unstyled } from '../../print/cells.ts';
import { type CallResult, resultsOf } from '../draw/call.ts';
import { type Document, lastPage, move, type Position, read } from '../draw/document.ts';
import { entryLines, queuedLines, responseLines } from '../draw/entry.ts';
import { canHighlight } from '../draw/highlight.ts';
import { Markdown } from '../draw/markdown.ts';
import type { Session } from '../state/session.ts';
import { hint, markMatches, spread } from '../text.ts';
import { accent } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';

/** Stands for the id of the block after the last entry: the draft, and whatever else is not yet an entry. */
const TAIL = Number.POSITIVE_INFINITY;

/** A conversation's transcript, as a document of one block an entry. */
export class TranscriptPane implements Document {
  area: Area = { x: 0, y: 0, width: 1, height: 1 };
  /** What is being looked for. */
  #sought?: RegExp;
  /** The entry that a search has come to, which shows unfolded, and the row of it. */
  #found?: { id: number; line: number };
  #unfoldAll = false;
  /** Entries whose folding the person has toggled from the default. */
  readonly #toggled = new WeakSet<Entry>();
  /** The top line, while the reader is away from the end. */
  #anchor?: { id: number; line: number };
  /** A scroll that is waiting for more entries to be fetched. */
  #owed?: { lines: number; atHand: Entry[] };
  #rows: (Entry | undefined)[] = [];
  #outcomes?: { of: Entry[]; byCall: Map<number, CallResult> };
  readonly #laidOut = new WeakMap<object, { key: string; lines: string[] }>();
  readonly #markdown = new Markdown();
  #activity: string[] = [];

  constructor(private readonly session: Session) {}

  get length(): number {
    return this.#entries.length + 1;
  }

  get following(): boolean {
    return !this.#anchor;
  }

  follow(): void {
    this.#anchor = undefined;
    this.#owed = undefined;
  }

  /** Scrolls to the next row of an entry that has what is sought, going up or down. False if it has no more. */
  reveal(id: number, direction: -1 | 1): boolean {
    const index = this.#entries.findIndex((entry) => entry.id === id);
    const from = this.#found?.id === id ? this.#found.line : undefined;
    this.#found = { id, line: from ?? 0 };
    const rows = this.block(index, this.area.width).flatMap((text, row) =>
      this.#sought && unstyled(text).search(this.#sought) >= 0 ? row : [],
    );
    const ahead = rows.filter((row) => from === undefined || (row - from) * direction > 0);
    // A match that wraps is in no row, but its entry is still the one.
    const line = ahead.at(direction < 0 ? -1 : 0) ?? (from === undefined ? 0 : undefined);
    if (line === undefined) return false;
    this.#found = { id, line };
    this.#anchorAt(move(this, this.area.width, { index, line }, -(this.area.height >> 1)));
    return true;
  }

  seek(pattern: RegExp | undefined): void {
    this.#sought = pattern;
    if (pattern) this.#found = undefined;
  }

  toggleAll(): void {
    this.#unfoldAll = !this.#unfoldAll;
  }

  toggleAt(y: number): void {
    const entry = this.#rows[y - this.area.y];
    if (entry && entry.id === this.#found?.id) this.#found = undefined;
    else if (entry && !this.#toggled.delete(entry)) this.#toggled.add(entry);
  }

  scroll(lines: number): void {
    const { hasNewer, hasOlder } = this.session.history;
    const from = this.#top();
    this.#anchorAt(move(this, this.area.width, from, lines));
    const to = this.#top();
    const rest = to.index === from.index ? lines - (to.line - from.line) : 0;
    const waits = rest !== 0 && (lines > 0 ? hasNewer : hasOlder);
    this.#owed = waits ? { lines: rest, atHand: this.#entries } : undefined;
  }

  /** `activity` goes below the last entry. */
  draw(canvas: Canvas, area: Area, activity: string[]): void {
    this.area = area;
    this.#activity = activity;
    if (this.#owed && this.#owed.atHand !== this.#entries) this.scroll(this.#owed.lines);
    const top = this.#top();
    const seen = read(this, area.width, top, area.height);
    const sought = this.#sought;
    const lines = seen.map(([text]) => (sought ? markMatches(text, sought) : text));
    this.#rows = seen.map(([, index]) => this.#entries[index]);
    if (this.#anchor) lines[area.height - 1] = spread('', `${accent('↓')} ${hint('End', 'latest')}`, area.width);
    canvas.put(area, lines);
    this.session.history.seen(top.index, seen.at(-1)?.[1] ?? top.index, this.following);
  }

  block(index: number, width: number): string[] {
    const entry = this.#entries[index];
    if (!entry) return this.#tail(width);
    if (this.#outcomes?.of !== this.#entries) this.#outcomes = { of: this.#entries, byCall: resultsOf(this.#entries) };
    const outcome = this.#outcomes.byCall.get(entry.id) ?? {};
    const look = { width, unfolded: entry.id === this.#found?.id || this.#unfoldAll !== this.#toggled.has(entry) };
    const state = [width, look.unfolded, outcome.result?.id, outcome.approval?.id];
    return this.#remembered(entry, state, () => entryLines(entry, outcome, look));
  }

  get #entries(): Entry[] {
    return this.session.history.entries;
  }

  /** The position of the top row. Drops the anchor once the end is in view. */
  #top(): Position {
    const { width, height } = this.area;
    const anchor = this.#anchor;
    if (anchor) {
      const found = this.#entries.findIndex(({ id }) => id >= anchor.id);
      const top = move(this, width, { index: found < 0 ? this.#entries.length : found, line: anchor.line }, 0);
      if (move(this, width, top, height).index < this.length) return top;
    }
    const last = lastPage(this, width, height);
    // An anchor past the entries at hand would make the view jump when the next ones arrive.
    if (anchor && this.session.history.hasNewer) this.#anchorAt(last);
    else this.follow();
    return last;
  }

  #anchorAt({ index, line }: Position): void {
    this.#anchor = { id: this.#entries[index]?.id ?? TAIL, line };
  }

  #tail(width: number): string[] {
    const { draft, queued, history } = this.session;
    if (history.hasNewer) return [];
    const look = { width, unfolded: this.#unfoldAll };
    const state = [width, look.unfolded, draft.text.length, draft.reasoning.length];
    const response = this.#remembered(draft, state, () => responseLines(draft, look, this.#markdown));
    return [...response, ...this.#activity, ...queuedLines(queued, width)];
  }

  #remembered(source: object, state: unknown[], layOut: () => string[]): string[] {
    const key = [...state, canHighlight()].join();
    const known = this.#laidOut.get(source);
    const lines = known?.key === key ? known.lines : layOut();
    this.#laidOut.set(source, { key, lines });
    return lines;
  }
}
