import { type Box, drawBox } from '../draw/box.ts';
import { type Document, firstLines, joinDocuments } from '../draw/document.ts';
import { warn } from '../theme.ts';
import { type Area, type Canvas, contains } from '../tty/canvas.ts';
import { type Input, scrollOf } from '../tty/input.ts';
import { Reader } from './reader.ts';

/** A box above the input, with something to read whole before answering. */
export class Card {
  readonly #reader: Reader;
  #area?: Area;

  /** The `facts` stay in view under a long `body`, unless they are long themselves. */
  constructor(
    private readonly body: Document,
    private readonly facts: Document,
  ) {
    this.#reader = new Reader(body);
  }

  get isDrawn(): boolean {
    return this.#area !== undefined;
  }

  /** Takes the page keys, or the wheel over it, if it has more than it shows. */
  scroll(input: Input): boolean {
    const mine = this.#area && (input.type !== 'mouse' || contains(this.#area, input));
    if (!mine || !this.#reader.progress || !scrollOf(input, 0)) return false;
    this.#reader.handle(input);
    return true;
  }

  /** Draws at the foot of `area`, and returns the rows that it took. */
  draw(canvas: Canvas, area: Area, decoration: Box): number {
    const width = area.width - 4;
    const room = area.height - 2;
    const facts = firstLines(this.facts, width, room);
    const pinned = facts.length <= room / 2 ? facts : [];
    this.#reader.document = pinned.length > 0 ? this.body : joinDocuments(this.body, this.facts);
    const rows = firstLines(this.#reader.document, width, room - pinned.length).length;
    const gap = rows > 0 && pinned.length > 0 && rows + pinned.length < room ? [''] : [];
    const height = rows + gap.length + pinned.length + 2;
    if (room < 1) return 0;

    this.#area = { ...area, y: area.y + area.height - height, height };
    const inside = { x: area.x + 2, y: this.#area.y + 1, width, height: rows };
    this.#reader.draw(canvas, inside);
    canvas.put({ ...inside, y: inside.y + rows, height: gap.length + pinned.length }, [...gap, ...pinned]);
    drawBox(canvas, this.#area, {
      border: warn,
      ...decoration,
      hints: this.#reader.atEnd ? [] : [warn('↓ more: PgDn')],
    });
    return height;
  }
}
