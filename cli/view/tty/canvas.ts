import type { Frame, ProgramStatus } from '../../../protocol/shapes/terminal.ts';

export interface Point {
  x: number;
  y: number;
}

export interface Area extends Point {
  width: number;
  height: number;
}

/** Styled text that owns `width` cells of a row. */
export interface Patch {
  x: number;
  width: number;
  text: string;
}

/** What the person's terminal should report. */
export type InputModes = Pick<Frame['modes'], 'application_cursor' | 'application_keypad' | 'mouse'>;

export const contains = ({ x, y, width, height }: Area, point: Point): boolean =>
  point.x >= x && point.x < x + width && point.y >= y && point.y < y + height;

export const inset = (area: Area, x: number, y = 0): Area => ({
  x: area.x + x,
  y: area.y + y,
  width: Math.max(1, area.width - 2 * x),
  height: Math.max(0, area.height - 2 * y),
});

/** The whole window's contents, built afresh for each draw. */
export class Canvas {
  readonly rows: Patch[][];
  cursor?: Point;
  /** As in DECSCUSR. 0 is the person's own. */
  cursorShape = 0;
  title = 'agt';
  status?: ProgramStatus;
  /** Who has the keyboard. Only a `message` has several lines, and only a `program` needs the keys as they are. */
  keyboard?: 'message' | 'program';
  modes: InputModes = { application_cursor: false, application_keypad: false, mouse: 'vt200' };
  /** Milliseconds until the window must be redrawn even if nothing happens. */
  lifetime = Number.POSITIVE_INFINITY;

  constructor(
    readonly width: number,
    readonly height: number,
  ) {
    this.rows = Array.from({ length: height }, () => []);
  }

  get area(): Area {
    return { x: 0, y: 0, width: this.width, height: this.height };
  }

  /** Fills an area from its top, cutting off what does not fit. Areas must not overlap. */
  put(area: Area, lines: string[]): void {
    const width = Math.min(area.width, this.width - area.x);
    if (width <= 0) return;
    for (let row = 0; row < area.height; row++) {
      this.rows[area.y + row]?.push({ x: area.x, width, text: lines[row] ?? '' });
    }
  }

  /** Empties the rows from `y` down, for something to be put over them. */
  clearFrom(y: number): void {
    for (const row of this.rows.slice(y)) row.length = 0;
  }

  redrawIn(milliseconds: number): void {
    this.lifetime = Math.min(this.lifetime, milliseconds);
  }
}
