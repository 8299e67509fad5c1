import { listingLines } from '../draw/listing.ts';
import type { Board } from '../state/board.ts';
import { Changes } from '../state/changes.ts';
import { listRows, needsPerson, type Row, rankOf, type Wishes } from '../state/listing.ts';
import { clamp } from '../text.ts';
import { dim } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';

/** Rows kept in view on either side of the selected one. */
const MARGIN = 2;

/** The list at home, and the row of it that is selected. */
export class ListingPane {
  area: Area = { x: 0, y: 0, width: 1, height: 1 };
  readonly #wishes: Wishes = { filter: '', unfolded: new Set() };
  readonly #changes: Changes;
  #listed = { state: '', rows: [] as Row[] };
  /** Where the selected row was, should it go. */
  #place = 0;
  #top = 0;

  constructor(
    private readonly boards: Board[],
    redraw: () => void,
  ) {
    this.#changes = new Changes(redraw);
  }

  get rows(): Row[] {
    const { filter, unfolded, held } = this.#wishes;
    const state = JSON.stringify([this.boards.map(({ version }) => version), filter, unfolded.size, held]);
    if (state !== this.#listed.state) this.#listed = { state, rows: listRows(this.boards, this.#wishes) };
    return this.#listed.rows;
  }

  /** If its row has gone, the one that has taken that place. */
  get selected(): Row | undefined {
    const { rows } = this;
    const { held } = this.#wishes;
    const row =
      rows.find(({ key }) => key === held?.key) ?? rows.slice(this.#place).find(canSelect) ?? rows.findLast(canSelect);
    if (row && (row.key !== held?.key || rankOf(row) < held.rank))
      this.#wishes.held = { key: row.key, rank: rankOf(row) };
    if (row) this.#place = rows.indexOf(row);
    return row;
  }

  select(key: string): void {
    if (key !== this.#wishes.held?.key) this.#wishes.held = { key, rank: Number.POSITIVE_INFINITY };
  }

  set filter(text: string) {
    this.#wishes.filter = text;
    this.#place = 0;
  }

  unfold({ key }: Row): void {
    this.#wishes.unfolded.add(key);
  }

  move(by: number): void {
    const rows = this.rows.filter(canSelect);
    const { key } = this.selected ?? {};
    const row = rows[clamp(rows.findIndex((each) => each.key === key) + by, 0, rows.length - 1)];
    if (row) this.select(row.key);
  }

  /** False if no other needs the person. Those that wait go before those with an answer. */
  moveToNeedy(): boolean {
    const { key } = this.selected ?? {};
    const { rows } = this;
    const at = rows.findIndex((each) => each.key === key);
    const isOwn = (row: Row) =>
      row.type !== 'conversation' || (row.info.kind !== 'race' && row.info.kind !== 'delegate');
    const [next] = [...rows.slice(at + 1), ...rows.slice(0, at)]
      .filter((row) => needsPerson(row) && isOwn(row))
      .sort((a, b) => rankOf(a) - rankOf(b));
    if (next) this.select(next.key);
    return next !== undefined;
  }

  selectAt(y: number): void {
    const row = this.rows[this.#top + y - this.area.y];
    if (row && canSelect(row)) this.select(row.key);
  }

  draw(canvas: Canvas, area: Area): void {
    const { key } = this.selected ?? {};
    const { rows } = this;
    const at = rows.findIndex((row) => row.key === key);
    const margin = Math.min(MARGIN, (area.height - 1) >> 1);
    this.area = area;
    this.#top = clamp(
      clamp(this.#top, at + margin + 1 - area.height, at - margin),
      0,
      Math.max(0, rows.length - area.height),
    );
    const lines = listingLines(canvas, rows.slice(this.#top, this.#top + area.height), key, this.#changes, area.width);
    canvas.put(
      area,
      rows.length > 0 ? lines : [dim(this.#wishes.filter ? 'Nothing fits.' : 'No conversations or terminals yet.')],
    );
  }

  /** How many rows are out of view. */
  get overflow(): string {
    const below = this.rows.length - this.#top - this.area.height;
    return [this.#top > 0 && `↑${this.#top}`, below > 0 && `↓${below}`].filter(Boolean).join(' ');
  }
}

const canSelect = ({ type }: Row) => type !== 'heading';
