import { visibleWidth, wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { visible, visibleLine } from '../../base/visible.ts';
import { isNarrow, measuredBy, piecesOf, STYLE, unstyled } from '../print/cells.ts';
import { dim, inverse, type Style } from './theme.ts';

/** The view counts cells as pi-tui does, or rows that pi-tui wrapped would be cut short. */
const { widthOf, shorten, pad, graphemes } = measuredBy(visibleWidth);

export { graphemes, pad, shorten, widthOf };

export const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(value, most));

/** Untrusted text, safe to draw and to measure. */
export const clean = (text: string): string => visible(text.replaceAll('\r\n', '\n')).replaceAll('\t', '    ');

/** An untrusted argument of a tool, on one line. */
export const valueLine = (value: unknown): string =>
  visibleLine(typeof value === 'string' ? value : JSON.stringify(value));

/** Wraps styled text at spaces. */
export function wrap(text: string, width: number): string[] {
  const rows: string[] = [];
  // Each piece goes on from the last row of the piece before.
  for (const piece of piecesOf(text)) rows.push(...wrapTextWithAnsi((rows.pop() ?? '') + piece, Math.max(2, width)));
  return rows;
}

/** Cuts one plain line into rows, after a space if one is near. Unlike `wrap` it drops none: in code they matter. */
export function chop(line: string, width: number): string[] {
  const room = Math.max(2, width);
  const rows: string[] = [];
  let row = '';
  let used = 0;
  for (const [character, cells] of graphemes(line)) {
    if (used + cells > room) {
      const afterSpace = row.lastIndexOf(' ') + 1;
      const end = afterSpace > row.length * 0.6 ? afterSpace : row.length;
      rows.push(row.slice(0, end));
      row = row.slice(end);
      used = widthOf(row);
    }
    row += character;
    used += cells;
  }
  return [...rows, row];
}

/** Plain text without its first `columns` cells. Half of a wide character becomes a space. */
export function dropColumns(text: string, columns: number): string {
  if (isNarrow(text)) return text.slice(columns);
  let [dropped, at] = [0, 0];
  for (const [character, cells] of graphemes(text)) {
    if (dropped >= columns) break;
    dropped += cells;
    at += character.length;
  }
  return ' '.repeat(Math.max(0, dropped - columns)) + text.slice(at);
}

/** Puts `first` before the first line and `rest` before the others. */
export const hang = (first: string, lines: string[], rest = ' '.repeat(widthOf(first))): string[] =>
  lines.map((line, at) => (at === 0 ? first : rest) + line);

/** Puts `left` and `right` at the two ends of a row, shortening `left` if need be. */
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

/**
 * Styles the rows that `chop` made of a line: its characters `from` one index `to` another `inside`, the rest
 * `outside`.
 */
export function styleRange(rows: string[], [from, to]: [number, number], inside: Style, outside: Style): string[] {
  let offset = 0;
  return rows.map((row) => {
    const [start, end] = [Math.max(0, from - offset), Math.max(0, to - offset)];
    offset += row.length;
    return outside(row.slice(0, start)) + inside(row.slice(start, end)) + outside(row.slice(end));
  });
}

/** Finds a text as it is, whatever its case. */
export const patternOf = (text: string): RegExp => new RegExp(text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&'), 'giu');

/** Shows where `pattern` matches a styled line. */
export function markMatches(line: string, pattern: RegExp, style: Style = inverse): string {
  const marked = new Set(
    [...unstyled(line).matchAll(pattern)].flatMap(({ index, 0: { length } }) =>
      Array.from({ length }, (_, at) => index + at),
    ),
  );
  let offset = 0;
  const mark = (character: string) => {
    offset += character.length;
    return marked.has(offset - 1) ? style(character) : character;
  };
  return marked.size === 0
    ? line
    : line
        .split(STYLE)
        .map((part, at) => (at % 2 ? part : [...part].map(mark).join('')))
        .join('');
}
