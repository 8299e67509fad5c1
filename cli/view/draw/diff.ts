import { chop, clean, hang, styleEach, styleRange } from '../text.ts';
import { bad, bold, dim, good, plain, type Style, underline } from '../theme.ts';
import { type Document, documentOf } from './document.ts';
import { languageOf, runsOf } from './highlight.ts';
import { changeTotals } from './status.ts';

export interface DiffLine {
  /** `+`, `-` or a space; `@` between hunks; `f` for a file's name; `\` for any other remark. */
  kind: string;
  text: string;
  number?: number;
  language?: string;
}

/** A longer line is not one that a person wrote. */
const MAX_COLOURED = 1000;

/** Headers that say nothing that the file's name does not. */
const noise = /^(diff |index |Index: |={10}|--- |$)/;

/** Reads a unified diff. Hunks are counted out, so that no changed line can pass for a header and go unseen. */
export function parseDiff(patch: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [oldLine, oldLeft, newLine, newLeft] = [0, 0, 0, 0];
  let [named, binary] = [false, false];
  let language = '';
  for (const line of patch.split('\n')) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    if ((oldLeft > 0 || newLeft > 0) && /^[-+ ]/.test(line)) {
      const kind = line.charAt(0);
      lines.push({ kind, text: line.slice(1), number: kind === '-' ? oldLine : newLine, language });
      if (kind !== '+') [oldLine, oldLeft] = [oldLine + 1, oldLeft - 1];
      if (kind !== '-') [newLine, newLeft] = [newLine + 1, newLeft - 1];
    } else if (hunk) {
      if (!named && lines.length > 0) lines.push({ kind: '@', text: '' });
      named = false;
      [oldLine, oldLeft] = [Number(hunk[1]), Number(hunk[2] ?? 1)];
      [newLine, newLeft] = [Number(hunk[3]), Number(hunk[4] ?? 1)];
    } else if (line.startsWith('diff --git ')) {
      lines.push({ kind: 'f', text: line.replace(/^diff --git .* "?b\/(.*?)"?$/, '$1') });
      [named, binary] = [true, false];
    } else if (line.startsWith('+++ ')) language = languageOf(line.replace(/"?(\t.*)?$/, ''));
    else if (line === 'GIT binary patch') {
      lines.push({ kind: '\\', text: 'Binary content differs' });
      binary = true;
    } else if (!binary && !noise.test(line)) lines.push({ kind: '\\', text: line });
  }
  return lines;
}

export function diffStat(lines: DiffLine[]): string {
  const total = (sign: string) => lines.filter(({ kind }) => kind === sign).length;
  return changeTotals({ added: total('+'), removed: total('-') });
}

/** Each file's name, and its lines. */
export function filesOf(lines: DiffLine[]): [string, DiffLine[]][] {
  const files: [string, DiffLine[]][] = [];
  for (const line of lines) {
    if (line.kind === 'f') files.push([line.text, []]);
    else files.at(-1)?.[1].push(line);
  }
  return files;
}

/** One block for each line of the diff. */
export function diffDocument(lines: DiffLine[]): Document {
  const digits = String(lines.reduce((most, { number = 0 }) => Math.max(most, number), 0)).length;
  return documentOf(lines, ({ kind, text, number, language = '' }, width, at) => {
    const line = clean(text);
    if (kind === '@') return [dim('⋮'.padStart(digits))];
    if (kind === 'f') return [...(at > 0 ? [''] : []), ...styleEach(bold, chop(line, width))];
    if (kind === '\\') return styleEach(dim, chop(line, width));
    const style = { '+': good, '-': bad }[kind] ?? plain;
    const other = counterpart(lines, at);
    const changed = other ? difference(line, clean(other.text)) : ([0, 0] satisfies [number, number]);
    // What goes stays red, so that it is never read as code that is there.
    const runs = (kind !== '-' && line.length <= MAX_COLOURED && runsOf(line, language, style)) || [[line, style]];
    const rows = styleRows(chop(line, width - digits - 3), runs, changed);
    const gutter = String(number).padStart(digits);
    return hang(
      kind === ' ' ? `${dim(gutter)}   ` : style(`${gutter} ${bold(kind)} `),
      kind === ' ' ? styleEach(dim, rows) : rows,
    );
  });
}

/** Gives the rows that `chop` made of a line the styles of its runs, and stresses the part that changed. */
function styleRows(rows: string[], runs: [string, Style][], [from, to]: [number, number]): string[] {
  let rowStart = 0;
  return rows.map((row) => {
    let runStart = -rowStart;
    const parts = runs.map(([text, style]) => {
      const start = Math.max(0, runStart);
      runStart += text.length;
      const range: [number, number] = [from - rowStart - start, to - rowStart - start];
      return styleRange(
        [row.slice(start, Math.max(0, runStart))],
        range,
        (part) => bold(underline(style(part))),
        style,
      );
    });
    rowStart += row.length;
    return parts.join('');
  });
}

/** Where one line replaces one other, the other. */
function counterpart(lines: DiffLine[], at: number): DiffLine | undefined {
  const removed = lines[at]?.kind === '-' ? at : at - 1;
  const kinds = [-1, 0, 1, 2].map((offset) => lines[removed + offset]?.kind ?? ' ').join('');
  return /^[^-]-\+[^+]$/.test(kinds) ? lines[removed === at ? at + 1 : removed] : undefined;
}

/**
 * The range of `line` left after dropping the leading and trailing words it shares with `other`, unless that is most of
 * it.
 */
function difference(line: string, other: string): [number, number] {
  const words = (text: string): string[] => text.match(/\w+|./gsu) ?? [];
  const [ours, theirs] = [words(line), words(other)];
  const shortest = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < shortest && ours[head] === theirs[head]) head++;
  while (head + tail < shortest && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const [from, to] = [ours.slice(0, head).join('').length, ours.slice(0, ours.length - tail).join('').length];
  return to - from > 0.7 * line.trim().length ? [0, 0] : [from, to];
}
