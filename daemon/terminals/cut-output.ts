// Cuts long output down to what a result holds: its two ends, and the error lines between them.

import { headOf, tailOf } from '../../base/clip.ts';
import type { Excerpt } from '../../protocol/host.ts';
import { MAX_OUTPUT } from '../../protocol/limits.ts';
import type { ToolCall } from '../core/tool-call.ts';
import type { Machine } from '../machines/machine.ts';

/** For the line that says what was cut, with its path. */
const CUT_NOTE = 600;
/** An end is cut at a line's end if that costs no more than this. */
const MAX_PART_LINE = 500;
/** Dropped where the host cut, since part of a secret is not recognised. Longer than a 4,096-bit key in PEM. */
const EDGE = 4000;
/** The room for error lines, which the two ends give up, and for each one. */
const ERRORS = { room: 3000, line: 240 };
/** Bounds the search in a log that is all errors. */
const MAX_MATCHES = 20_000;
/** Output from between calls gets what the command's own leaves free, within these bounds. */
const MEANWHILE = { least: 400, most: 4000 };

/** The words stand alone, so that `error.c`, `-Werror` and `test_failed_login` do not count. */
const errorWord =
  /(?<![\w/.-])(?:error|fatal|panic(?:ked)?|fail(?:ed|ure)?|exception|traceback|segmentation fault|undefined reference|not ok|ERR!|\w+Error(?=:)|\w+Exception(?=:))(?![\w/-]|\.\w)/gi;
const allWell = /^\W*(ok|pass(ed)?)\b|[✓✔]|\b(ok|PASSED)( +\[ *\d+%\])?$|\b(0|no) (error|fail)/;

/** Redacted, and then cut if it is too long. `cwd` is where the paths in it start. */
export async function outputText(
  machine: Machine,
  call: ToolCall,
  { text, cut }: Excerpt,
  cwd: string,
): Promise<string> {
  const { redact } = call.scope;
  await redact.refresh({ text: `${call.input.command ?? ''}\n${text}\n${cut?.tail ?? ''}`, cwd });
  if (!cut) return redact(text);
  const saved = cut.file ? await machine.saveOutput(call, cut.file) : undefined;
  const [start, end] = [redact(text).slice(0, -EDGE), redact(cut.tail).slice(EDGE)];
  const cutWith = (reserved: number) => {
    const ends = endsOf(start, end, reserved);
    return { ...ends, middle: saved && middleOf(saved.text, cut.overflowed ? 0 : ends.head.length, ends.tail.length) };
  };
  const plain = cutWith(0);
  const { head, tail, middle } = plain.middle?.errors ? cutWith(ERRORS.room) : plain;
  const missing = `${cut.overflowed ? 'about ' : ''}${leftOut(cut.length, head, tail)}`;
  if (!saved || !middle) return `${head}\n[… ${missing}. It could not be saved …]\n${tail}`;
  const where = `${cut.overflowed ? 'The last 8 MB are' : 'All of it is'} in ${saved.path}`;
  const note = `${missing}. ${where} (read lines ${middle.first}-${middle.last} for this part)`;
  const errors = middle.errors && `. Lines there that look like errors:]\n${middle.errors}[… the output ends with`;
  return `${head}\n[… ${note}${errors} …]\n${tail}`;
}

/** For output gathered over several waits, or grown by redaction. */
export function bounded(text: string): string {
  if (text.length <= MAX_OUTPUT) return text;
  const { head, tail } = endsOf(text, text, 0);
  return `${head}\n[… ${leftOut(text.length, head, tail)} …]\n${tail}`;
}

/** The section for what was printed between calls, to follow `output`. `text` is already redacted. */
export function meanwhileSection(text: string, output: string): string {
  const room = Math.min(Math.max(MAX_OUTPUT - output.length, MEANWHILE.least), MEANWHILE.most);
  if (text.length <= room) return text && `[meanwhile: printed before this call]\n${text}`;
  return `[meanwhile: the end of what was printed before this call]\n${wholeLines(tailOf(text, room))}`;
}

const wholeLines = (tail: string) => tail.replace(new RegExp(`^.{0,${MAX_PART_LINE}}\\n`), '');

function endsOf(start: string, end: string, reserved: number): { head: string; tail: string } {
  const room = (MAX_OUTPUT - CUT_NOTE - reserved) / 2;
  const head = headOf(start, room).replace(new RegExp(`\\n.{0,${MAX_PART_LINE}}$`), '');
  return { head, tail: wholeLines(tailOf(end, room)) };
}

const leftOut = (length: number, head: string, tail: string) =>
  `${Math.max(0, length - head.length - tail.length).toLocaleString('en-US')} characters left out`;

/** The numbers of the first and last line between the ends, and the error lines there, numbered, each kind once. */
function middleOf(whole: string, headLength: number, tailLength: number) {
  const from = headLength + (whole[headLength] === '\n' && headLength > 0 ? 1 : 0);
  const to = Math.max(from + 1, whole.trimEnd().length - tailLength);
  const lineAt = lineCounter(whole);
  const first = lineAt(from);
  const kinds = new Set<string>();
  let [errors, more, matches, searched] = ['', 0, 0, from];
  for (const { index } of whole.slice(from, to).matchAll(errorWord)) {
    const at = from + index;
    if (++matches > MAX_MATCHES) break;
    if (at < searched) continue;
    searched = whole.indexOf('\n', at) + 1 || whole.length;
    const start = Math.max(whole.lastIndexOf('\n', at) + 1, at - ERRORS.line / 2);
    const line = headOf(tailOf(whole.slice(0, searched), searched - start), ERRORS.line).trim();
    if (allWell.test(line) || kinds.has(line)) continue;
    kinds.add(line);
    if (errors.length + 2 * ERRORS.line < ERRORS.room) errors += `${lineAt(at)}: ${line}\n`;
    else more++;
  }
  const rest = more > 0 ? `[and ${matches > MAX_MATCHES ? 'at least ' : ''}${more} more]\n` : '';
  return { first, last: lineAt(to - 1), errors: errors + rest };
}

/** Returns a function from an offset to its line's number. The offsets must not decrease. */
function lineCounter(text: string): (offset: number) => number {
  let [line, next] = [1, text.indexOf('\n')];
  return (offset) => {
    for (; next !== -1 && next < offset; line++) next = text.indexOf('\n', next + 1);
    return line;
  };
}
