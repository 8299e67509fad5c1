import type { OpenFile } from '../../../system/disk.ts';
import { decoderFor, needsDetector } from '../../../system/encoding.ts';
import { runJob } from '../../../system/jobs.ts';
import { mask, redactorOf } from '../../core/redact.ts';
import type { ToolCall } from '../../core/tool-call.ts';
import { hashOf, MAX_WHOLE_BYTES, textOf } from './content.ts';
import { toLf } from './line-ends.ts';
import { finderFor, type Masking } from './masking.ts';
import { Page, type Window } from './page.ts';

/** Few enough lines to count without keeping the daemon's other work waiting. */
const PIECE_BYTES = 1024 * 1024;
/** A page may begin or end inside a key, so a text up to this long is masked before it is paged. */
const MAX_MASKED_WHOLE = 128 * 1024;

/** A page of a text file. `hash` is of the whole file, if it is small enough to be changed. */
export async function readText(
  name: string,
  file: OpenFile,
  window: Window,
  masking: Masking,
  call: ToolCall,
): Promise<{ text: string; hash?: string }> {
  if (file.facts.size > MAX_WHOLE_BYTES) return { text: await readInPieces(name, file, window, call) };
  const bytes = await file.read(0, MAX_WHOLE_BYTES);
  const args: Parameters<typeof pageOf> = [name, bytes, window, masking];
  return bytes.length > PIECE_BYTES || needsDetector(bytes) ? runJob('pageOf', args) : pageOf(...args);
}

export function pageOf(name: string, bytes: Uint8Array, window: Window, masking: Masking) {
  const { text, encoding } = textOf(name, bytes);
  const lines = toLf(text);
  const isMaskedWhole = lines.length <= MAX_MASKED_WHOLE || masking.secretFile !== undefined;
  const page = new Page(window, isMaskedWhole ? (masked) => masked : redactorOf(masking.secrets));
  page.add(isMaskedWhole ? mask(lines, finderFor(masking)(lines)) : lines);
  return { text: withEncoding(page.finish(true), encoding), hash: hashOf(bytes) };
}

async function readInPieces(
  name: string,
  { read, facts: { size } }: OpenFile,
  window: Window,
  call: ToolCall,
): Promise<string> {
  const { encoding } = await runJob('textOf', [name, await read(0, PIECE_BYTES), size]);
  const decoder = decoderFor(encoding);
  const page = new Page(window, call.scope.redact);
  let position = 0;
  let heldBack = '';
  while (position < size && !page.full) {
    call.stopped.throwIfAborted();
    // A CRLF can straddle two pieces.
    const text = heldBack + decoder.write(await read(position, PIECE_BYTES));
    position += PIECE_BYTES;
    heldBack = text.endsWith('\r') ? '\r' : '';
    page.add(text.slice(0, text.length - heldBack.length).replaceAll('\r\n', '\n'));
  }
  return withEncoding(page.finish(position >= size), encoding);
}

/** Any encoding but Unicode's is a guess, which the model can judge by the text. */
const withEncoding = (text: string, encoding: string) =>
  encoding.startsWith('UTF')
    ? text
    : `${text.replace(/\n$/, '')}\n[encoding taken to be ${encoding}; if the text looks wrong, read it with iconv]`;
