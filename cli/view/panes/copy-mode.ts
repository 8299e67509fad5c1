import { clamp, clean, graphemes, hint, markMatches, patternOf, styleRange, widthOf } from '../text.ts';
import { inverse, warn } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';
import { type Input, pressed, scrollOf } from '../tty/input.ts';
import { Field } from './field.ts';

/** Where each row of a terminal begins in its text. */
function rowStarts(text: string, width: number): number[] {
  const starts: number[] = [];
  let offset = 0;
  for (const line of text.split('\n')) {
    starts.push(offset);
    let [at, used] = [offset, 0];
    for (const [character, cells] of widthOf(clean(line)) > width ? graphemes(line) : []) {
      if (used + cells > width) [starts[starts.length], used] = [at, 0];
      [at, used] = [at + character.length, used + cells];
    }
    offset += line.length + 1;
  }
  return starts;
}

/** A terminal's text as it was at one moment, to search and to copy from with the keys of vi. Wrapped lines are whole. */
export class CopyMode {
  /** The text to look for, while it is being typed. */
  query?: Field;
  readonly #starts: number[];
  #cursor: number;
  #selection?: { from: number; lines: boolean };
  #sought?: RegExp;
  #missed = false;
  #top: number;
  #height: number;

  /** `back` is how many rows the reader had scrolled up. */
  constructor(
    private readonly text: string,
    { width, height }: Area,
    back: number,
  ) {
    this.#starts = rowStarts(text, width);
    const last = Math.max(0, this.#starts.length - 1 - back);
    this.#cursor = this.#starts[last] ?? 0;
    this.#top = Math.max(0, last + 1 - height);
    this.#height = height;
  }

  get hints(): string[] {
    const place = this.#missed ? 'not found' : `${this.#row + 1}/${this.#starts.length}`;
    const next = this.#sought ? [hint('n N', 'earlier, later')] : [];
    return [place, hint('y', 'copy'), hint('v V', 'select'), hint('/', 'find'), ...next, hint('Esc', 'return')];
  }

  draw(canvas: Canvas, area: Area): void {
    const row = this.#row;
    this.#height = area.height;
    this.#top = clamp(this.#top, row - area.height + 1, row);
    const [from, to] = this.#selection ? this.#range() : [0, 0];
    const lines = this.#starts.slice(this.#top, this.#top + area.height).map((start, at) => {
      const text = this.#rowText(this.#top + at);
      const [line = ''] = styleRange([text], [from - start, to - start], (part) => inverse(clean(part)), clean);
      return this.#sought && !this.#selection ? markMatches(line, this.#sought, (part) => inverse(warn(part))) : line;
    });
    canvas.put(area, lines);
    const before = this.text.slice(this.#starts[row], this.#cursor);
    canvas.cursor = { x: area.x + widthOf(clean(before)), y: area.y + row - this.#top };
  }

  /** Returns the text to copy, or '' for none, once the person is done. */
  handle(input: Input): string | undefined {
    this.#missed = false;
    if (this.query) this.#typeQuery(this.query, input);
    else if (pressed(input, 'y', 'enter')) return this.text.slice(...this.#range());
    else if (pressed(input, 'escape') && this.#selection) this.#selection = undefined;
    else if (pressed(input, 'escape', 'q', 'ctrl+c')) return '';
    else if (pressed(input, 'v', 'space', 'shift+v'))
      this.#selection = { from: this.#cursor, lines: pressed(input, 'shift+v') };
    else if (pressed(input, '/', '?', 'ctrl+f')) this.query = new Field();
    else if (pressed(input, 'n', 'shift+n')) this.#find(pressed(input, 'n') ? -1 : 1);
    else this.#cursor = clamp(this.#destination(input) ?? this.#cursor, 0, this.text.length);
    return undefined;
  }

  #typeQuery(query: Field, input: Input): void {
    if (query.handle(input) || !pressed(input, 'enter', 'escape', 'ctrl+c')) return;
    this.query = undefined;
    if (!pressed(input, 'enter')) return;
    if (query.value) this.#sought = patternOf(query.value);
    this.#find(-1);
  }

  /** Goes round at either end. */
  #find(direction: -1 | 1): void {
    const all = this.#sought ? Array.from(this.text.matchAll(this.#sought), ({ index }) => index) : [];
    const ordered = direction < 0 ? all.reverse() : all;
    const found = ordered.find((index) => (index - this.#cursor) * direction > 0) ?? ordered[0];
    this.#missed = found === undefined;
    this.#cursor = found ?? this.#cursor;
  }

  #destination(input: Input): number | undefined {
    const [cursor, row, text] = [this.#cursor, this.#row, this.text];
    const rows = pressed(input, 'up', 'k') ? -1 : pressed(input, 'down', 'j') ? 1 : scrollOf(input, this.#height);
    if (rows) {
      const to = clamp(row + rows, 0, this.#starts.length - 1);
      return (
        (this.#starts[to] ?? 0) + Math.min(cursor - (this.#starts[row] ?? 0), Math.max(0, this.#rowText(to).length - 1))
      );
    }
    const ahead = (pattern: RegExp) => cursor + (pattern.exec(text.slice(cursor))?.[0].length ?? 0);
    if (pressed(input, 'left', 'h'))
      return cursor - (/.$/su.exec(text.slice(Math.max(0, cursor - 2), cursor))?.[0].length ?? 0);
    if (pressed(input, 'right', 'l')) return ahead(/^./su);
    if (pressed(input, 'w')) return ahead(/^\S*\s+/);
    if (pressed(input, 'e')) return ahead(/^.\s*\S*(?=\S)/su);
    if (pressed(input, 'b'))
      return Math.max(...[' ', '\n', '\t'].map((gap) => text.slice(0, cursor).trimEnd().lastIndexOf(gap))) + 1;
    if (pressed(input, '0', 'home')) return this.#lineAround(cursor)[0];
    if (pressed(input, '$', 'end')) return Math.max(cursor, this.#lineAround(cursor)[1] - 1);
    if (pressed(input, 'g')) return 0;
    return pressed(input, 'shift+g') ? this.#starts.at(-1) : undefined;
  }

  /** What is selected, or else the cursor's line. */
  #range(): [number, number] {
    const { from = this.#cursor, lines = true } = this.#selection ?? {};
    const [first, last] = [Math.min(from, this.#cursor), Math.max(from, this.#cursor)];
    if (lines) return [this.#lineAround(first)[0], this.#lineAround(last)[1]];
    return [first, last + String.fromCodePoint(this.text.codePointAt(last) ?? 0).length];
  }

  #lineAround(offset: number): [number, number] {
    const end = this.text.indexOf('\n', offset);
    return [this.text.slice(0, offset).lastIndexOf('\n') + 1, end < 0 ? this.text.length : end];
  }

  get #row(): number {
    return this.#starts.findLastIndex((start) => start <= this.#cursor);
  }

  #rowText(row: number): string {
    return this.text.slice(this.#starts[row], this.#starts[row + 1]).replace(/\n$/, '');
  }
}
