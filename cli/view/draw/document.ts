import { canHighlight } from './highlight.ts';

/** Blocks of text that are laid out one at a time, so that a long document costs only what is seen of it. */
export interface Document {
  length: number;
  block(index: number, width: number): string[];
}

/** A line of a block. */
export interface Position {
  index: number;
  line: number;
}

/** Blocks that a document remembers: a few screenfuls. */
const KEPT_BLOCKS = 500;

export function documentOf<T>(items: T[], layOut: (item: T, width: number, index: number) => string[]): Document {
  const kept = new Map<string, string[]>();
  return {
    length: items.length,
    block(index, width) {
      const item = items[index];
      if (kept.size > KEPT_BLOCKS) kept.clear();
      const key = `${index} ${width} ${canHighlight()}`;
      const lines = kept.get(key) ?? (item === undefined ? [] : layOut(item, width, index));
      kept.set(key, lines);
      return lines;
    },
  };
}

export const joinDocuments = (...documents: Document[]): Document =>
  documents.reduce((first, second) => ({
    length: first.length + second.length,
    block: (index, width) =>
      index < first.length ? first.block(index, width) : second.block(index - first.length, width),
  }));

/** The position `by` lines further down. Past the last line it is `{ index: length, line: 0 }`. */
export function move(document: Document, width: number, from: Position, by: number): Position {
  const height = (index: number) => document.block(index, width).length;
  let index = Math.min(from.index, document.length);
  let line = from.line + by;
  while (line < 0 && index > 0) line += height(--index);
  while (index < document.length && line >= height(index)) line -= height(index++);
  return { index, line: index < document.length ? Math.max(0, line) : 0 };
}

/** The top of the last screenful. */
export const lastPage = (document: Document, width: number, height: number): Position =>
  move(document, width, { index: document.length, line: 0 }, -height);

/** Up to `height` lines from `top` on, each with the index of its block. */
export function read(document: Document, width: number, top: Position, height: number): [string, number][] {
  const lines: [string, number][] = [];
  for (let { index, line } = top; index < document.length && lines.length < height; index++, line = 0) {
    for (const text of document.block(index, width).slice(line, line + height - lines.length))
      lines.push([text, index]);
  }
  return lines;
}

export const firstLines = (document: Document, width: number, count: number): string[] =>
  read(document, width, { index: 0, line: 0 }, count).map(([text]) => text);
