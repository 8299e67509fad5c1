import { chop, clean, hang, styleRange, wrap } from '../text.ts';
import { blue, dim, good, warn } from '../theme.ts';
import { type Document, documentOf } from './document.ts';
import { highlight, languageOf } from './highlight.ts';

/** A file, highlighted by its extension, with line numbers. */
export function fileDocument(path: string, text: string): Document {
  const lines = highlight(clean(text.replace(/\n$/, '')), languageOf(path)).split('\n');
  const digits = String(lines.length).length;
  return documentOf(lines, (line, width, at) =>
    hang(`${dim(String(at + 1).padStart(digits))} `, wrap(line, width - digits - 1)),
  );
}

/** Indented JSON, coloured a line at a time: a request can run to megabytes. */
export function jsonDocument(value: unknown): Document {
  return documentOf(JSON.stringify(value ?? null, null, 2).split('\n'), (line, width) => {
    const [, indent = '', key = '', rest = ''] = /^( *)("(?:[^"\\]|\\.)*": )?(.*)$/s.exec(clean(line)) ?? [];
    const margin = indent.slice(0, width >> 1);
    const style = rest.startsWith('"') ? good : /^[[\]{}]/.test(rest) ? dim : warn;
    const rows = styleRange(chop(key + rest, width - margin.length), [0, key.length], blue, style);
    return hang(margin, rows);
  });
}
