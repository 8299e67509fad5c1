import type { Frame } from '../../../protocol/shapes/terminal.ts';
import type { Point } from './canvas.ts';
import type { Mouse } from './input.ts';

type Modes = Frame['modes'];

/** The old encoding has one byte for each coordinate, counted from 33. */
const MAX_LEGACY_CELL = 222;
const LEGACY_RELEASE = 3;

/** A paste as the program asked to get it. */
export const encodePaste = (text: string, modes: Modes | undefined): string =>
  modes?.bracketed_paste ? `\x1b[200~${text}\x1b[201~` : text;

/** A mouse report for `cell`, as the program asked to get it. */
export function encodeMouse(
  { button, release }: Mouse,
  cell: Point,
  modes: Modes,
): { data: string; binary?: true } | undefined {
  if (modes.sgr_mouse) return { data: `\x1b[<${button};${cell.x + 1};${cell.y + 1}${release ? 'm' : 'M'}` };
  if (Math.max(cell.x, cell.y) > MAX_LEGACY_CELL) return undefined;
  const code = release ? button | LEGACY_RELEASE : button;
  return { data: `\x1b[M${String.fromCharCode(32 + code, 33 + cell.x, 33 + cell.y)}`, binary: true };
}

/** Without mouse reports, terminals turn the wheel into arrow keys for a full-screen program. */
export const wheelAsArrows = (lines: number, modes: Modes): string =>
  `\x1b${modes.application_cursor ? 'O' : '['}${lines < 0 ? 'A' : 'B'}`.repeat(Math.abs(lines));
