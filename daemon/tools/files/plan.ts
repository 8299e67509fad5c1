// Works out what a change would make of a file. It touches no disk, so that a worker thread can do it.
import { isUtf8 } from 'node:buffer';
import { wellFormed } from '../../../base/well-formed.ts';
import { decode, encodeLike, needsDetector } from '../../../system/encoding.ts';
import { runJob } from '../../../system/jobs.ts';
import { type Finder, hasPlaceholder, mask, redactorOf } from '../../core/redact.ts';
import { hashOf, MAX_WHOLE_BYTES, textOf, tooBig } from './content.ts';
import { linesOf, unifiedDiff } from './diff.ts';
import { applyEdits, type Edit } from './edits.ts';
import { toLf, usualEnd, withEndsOf } from './line-ends.ts';
import { finderFor, type Masking } from './masking.ts';
import { MaskedText } from './placeholders.ts';

export type Change = { edits: Edit[] } | { content: string; append?: boolean | undefined };

/** With more text than this, finding a diff or a near match could hold up the daemon. */
const MAX_INLINE = 10_000;

/** All the text that a change would put into the file. */
export const addedBy = (change: Change): string =>
  'edits' in change ? change.edits.map((edit) => edit.new).join('\n') : change.content;

/** `planChange`, in a worker thread unless it is quick. */
export const plan: typeof planChange = (request) => {
  const { bytes = new Uint8Array(), change } = request;
  const isQuick = bytes.length + addedBy(change).length <= MAX_INLINE && !needsDetector(bytes);
  return isQuick ? planChange(request) : runJob('planChange', [request]);
};

interface Request {
  name: string;
  /** Undefined if there is no such file yet. */
  bytes: Uint8Array | undefined;
  change: Change;
  /** What is kept out of errors that quote the file. Its `secrets` are kept out of the diff too. */
  masking: Masking;
  wantsDiff: boolean;
}

/** The file's new bytes, its hashes before and after, and what to tell the model. Throws if the change does not apply. */
export async function planChange({ name, bytes, change, masking, wantsDiff }: Request) {
  const find = finderFor(masking);
  const file = bytes && { bytes, ...textOf(name, bytes) };
  const keepsText = 'edits' in change || change.append;
  if (
    file &&
    keepsText &&
    file.encoding !== 'UTF-8' &&
    !encodeLike(file.bytes, file.encoding, file.text).equals(file.bytes)
  ) {
    throw new Error(
      `${name} seems to be in the encoding ${file.encoding}, but has bytes that would not be written back as they are, so it was not changed. Use a command such as sed, or convert it with iconv first.`,
    );
  }
  const { text, report } = apply(name, file?.text, withRealValues(change, file?.text ?? '', find), (each) =>
    mask(each, find(each)),
  );
  if (text.length > MAX_WHOLE_BYTES) throw tooBig();
  const written: Uint8Array = file ? encodeWhole(name, file, wellFormed(text)) : Buffer.from(text);
  const redact = redactorOf(masking.secrets);
  const shown = (each: string) => redact(wellFormed(toLf(each)));
  return {
    bytes: written,
    before: bytes ? hashOf(bytes) : null,
    after: hashOf(written),
    report,
    diff: wantsDiff ? await unifiedDiff(name, file && shown(file.text), shown(text)) : '',
  };
}

function withRealValues(change: Change, existing: string, find: Finder): Change {
  const matched = 'edits' in change ? change.edits.map(({ old }) => old) : [];
  if (![addedBy(change), ...matched].some(hasPlaceholder)) return change;
  const text = toLf(existing);
  const masked = new MaskedText(text, find(text));
  return 'edits' in change
    ? { edits: change.edits.map((edit) => masked.restoreEdit(edit)) }
    : { ...change, content: masked.restore(change.content) };
}

function apply(name: string, existing: string | undefined, change: Change, redact: (text: string) => string) {
  if ('edits' in change) {
    const { text, places } = applyEdits(name, existing ?? '', change.edits, redact);
    return { text, report: `Edited ${name} (${places}).` };
  }
  const { length } = linesOf(change.content);
  const size = `${length} ${length === 1 ? 'line' : 'lines'}`;
  if (existing === undefined) return { text: change.content, report: `Created ${name} (${size}).` };
  // An existing file keeps its BOM or lack of one, so drop any from the new content.
  const content = change.content.replace(/^\ufeff/, '');
  return change.append
    ? { text: existing + withEndsOf('', content, usualEnd(existing)), report: `Appended to ${name} (${size}).` }
    : { text: withEndsOf(existing, content), report: `Wrote ${name} (${size}).` };
}

/** An invalid byte of UTF-8 is read as U+FFFD. This gives the lines that have one their own bytes back. */
function withDamagedLines(name: string, original: Uint8Array, encoded: Buffer): Buffer {
  const linesIn = (bytes: Uint8Array) =>
    Buffer.from(bytes)
      .toString('latin1')
      .split(/([\r\n])/);
  const asRead = (line: string) => Buffer.from(Buffer.from(line, 'latin1').toString()).toString('latin1');
  const replacement = asRead('\xff');
  const damaged = linesIn(original)
    .map((line) => ({ line, read: asRead(line) }))
    .filter(({ read }) => read.includes(replacement));
  const lines = linesIn(encoded).map((line) => {
    if (!line.includes(replacement)) return line;
    const at = damaged.findIndex(({ read }) => read === line);
    if (at >= 0) return damaged.splice(at, 1)[0]?.line;
    throw new Error(
      `${name} has a byte that is not UTF-8, shown as \ufffd, in a line that would change. Replace that character too, or use a command such as sed.`,
    );
  });
  return Buffer.from(lines.join(''), 'latin1');
}

/** Throws unless the file's encoding can hold all of `text`. */
function encodeWhole(name: string, { bytes, encoding }: { bytes: Uint8Array; encoding: string }, text: string): Buffer {
  const encoded = encodeLike(bytes, encoding, text);
  if (encoding === 'UTF-8' && !isUtf8(bytes)) return withDamagedLines(name, bytes, encoded);
  if (encoding.startsWith('UTF') || decode(encoded, encoding) === text) return encoded;
  const lacking = [...new Set(text)].find((each) => decode(encodeLike(bytes, encoding, each), encoding) !== each);
  throw new Error(
    `${name} is in the encoding ${encoding}, which has no "${lacking}". Write it another way, or convert the file with iconv first.`,
  );
}
