import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { visible } from '../../../protocol/visible.ts';
import { dim, type Style } from './theme.ts';

export const widthOf = visibleWidth;

const segmenter = new Intl.Segmenter();
const isAscii = (text: string) => /^[ -~]*$/.test(text);

export const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(value, most));

/** Untrusted text, safe to draw and to measure. */
export const clean = (text: string): string => visible(text.replaceAll('\r\n', '\n')).replaceAll('\t', '    ');

export const shorten = (text: string, width: number): string =>
  widthOf(text) > width ? truncateToWidth(text, Math.max(0, width), '…') : text;

export const pad = (text: string, width: number): string => text + ' '.repeat(Math.max(0, width - widthOf(text)));

/** Wraps styled text at spaces. */
export const wrap = (text: string, width: number): string[] => wrapTextWithAnsi(text, Math.max(2, width));

/** Cuts one plain line into rows, keeping every space: for commands and code, where spaces matter. */
export function chop(line: string, width: number): string[] {
  const room = Math.max(2, width);
  if (isAscii(line)) return line.match(new RegExp(`.{1,${room}}`, 'g')) ?? [''];
  const rows: string[] = [];
  let row = '';
  let used = 0;
  for (const [character, cells] of graphemes(line)) {
    if (used + cells > room) {
      rows.push(row);
      [row, used] = ['', 0];
    }
    row += character;
    used += cells;
  }
  return [...rows, row];
}

/** Plain text without its first `columns` cells. Half of a wide character becomes a space. */
export function dropColumns(text: string, columns: number): string {
  if (isAscii(text)) return text.slice(columns);
  let [dropped, at] = [0, 0];
  for (const [character, cells] of graphemes(text)) {
    if (dropped >= columns) break;
    dropped += cells;
    at += character.length;
  }
  return ' '.repeat(Math.max(0, dropped - columns)) + text.slice(at);
}

function* graphemes(text: string): Generator<[string, number]> {
  // V8 copies the whole input for each segment, so a long line goes in pieces.
  for (const piece of text.match(/.{1,500}/gsu) ?? []) {
    for (const { segment } of segmenter.segment(piece)) yield [segment, widthOf(segment)];
  }
}

/** Puts `first` before the first line and `rest` before the others. */
export const hang = (first: string, lines: string[], rest = ' '.repeat(widthOf(first))): string[] =>
  lines.map((line, at) => (at === 0 ? first : rest) + line);

/** `left` and `right` at the two ends of a row. `left` gives way. */
export function spread(left: string, right: string, width: number): string {
  if (!right) return shorten(left, width);
  const room = width - widthOf(right) - 1;
  return `${pad(shorten(left, room), room)} ${right}`;
}

/** As many of the first `parts` as fit in a row. */
export function joinFitting(parts: string[], width: number, separator = dim(' · ')): string {
  const kept = parts.filter(Boolean);
  while (kept.length > 0 && widthOf(kept.join(separator)) > width) kept.pop();
  return kept.join(separator);
}

/** A key and what it does. */
export const hint = (key: string, action: string): string => `${key} ${dim(action)}`;

export const styleEach = (style: Style, lines: string[]): string[] => lines.map((line) => style(line));
