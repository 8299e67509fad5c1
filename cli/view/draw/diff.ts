import { type Document, documentOf } from './document.ts';
import { chop, clean, hang, styleEach } from './text.ts';
import { bad, bold, dim, good, plain, type Style } from './theme.ts';

interface DiffLine {
  /** `+`, `-` or a space; `@` between hunks; `f` for a file's name; `\` for any other remark. */
  kind: string;
  text: string;
  number?: number;
}

/** Headers that say nothing that the file's name does not. */
const noise = /^(diff |index |Index: |={10}|--- |\+\+\+ |$)/;

/** Reads a unified diff. Hunks are counted out, so that no changed line can pass for a header and go unseen. */
export function parseDiff(patch: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [oldLine, oldLeft, newLine, newLeft] = [0, 0, 0, 0];
  let named = false;
  for (const line of patch.split('\n')) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    if ((oldLeft > 0 || newLeft > 0) && /^[-+ ]/.test(line)) {
      const kind = line.charAt(0);
      lines.push({ kind, text: line.slice(1), number: kind === '-' ? oldLine : newLine });
      if (kind !== '+') [oldLine, oldLeft] = [oldLine + 1, oldLeft - 1];
      if (kind !== '-') [newLine, newLeft] = [newLine + 1, newLeft - 1];
    } else if (hunk) {
      if (!named && lines.length > 0) lines.push({ kind: '@', text: '' });
      named = false;
      [oldLine, oldLeft] = [Number(hunk[1]), Number(hunk[2] ?? 1)];
      [newLine, newLeft] = [Number(hunk[3]), Number(hunk[4] ?? 1)];
    } else if (line.startsWith('diff --git ')) {
      lines.push({ kind: 'f', text: line.replace(/^diff --git .* "?b\/(.*?)"?$/, '$1') });
      named = true;
    } else if (!noise.test(line)) lines.push({ kind: '\\', text: line });
  }
  return lines;
}

export function diffStat(lines: DiffLine[]): string {
  const total = (sign: string) => lines.filter(({ kind }) => kind === sign).length;
  return `${good(`+${total('+')}`)} ${bad(`-${total('-')}`)}`;
}

/** One block for each line of the diff. */
export function diffDocument(lines: DiffLine[]): Document {
  const digits = String(lines.reduce((most, { number = 0 }) => Math.max(most, number), 0)).length;
  return documentOf(lines, ({ kind, text, number }, width, at) => {
    const rows = (style: Style, room: number) => styleEach(style, chop(clean(text), room));
    if (kind === '@') return [dim('⋮'.padStart(digits))];
    if (kind === 'f') return [...(at > 0 ? [''] : []), ...rows(bold, width)];
    if (kind === '\\') return rows(dim, width);
    const style = { '+': good, '-': bad }[kind] ?? plain;
    return hang(`${dim(String(number).padStart(digits))} ${style(kind)} `, rows(style, width - digits - 3));
  });
}
