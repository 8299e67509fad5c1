import { basename } from 'node:path';
import { formatBytes } from '../../base/bytes.ts';
import { UsageError } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import { MAX_FILE_BYTES, MAX_PROMPT_BYTES } from '../../protocol/limits.ts';
import { needsDetector } from '../../system/encoding.ts';
import { idOf, type NewAttachment } from '../core/attachments.ts';
import { decode } from './decode.ts';
import { formatOf } from './formats.ts';

/** A PDF is sent as it is. In base64 this leaves room for the rest of the smallest request limit, Google's 20 MB. */
const MAX_PDF_BYTES = 10 * 1024 * 1024;

type Redact = (text: string) => string;
type Content = Omit<NewAttachment, 'id' | 'name' | 'bytes'>;

/** Throws if a file of `size` bytes that begins with `start` is too large, so that it need not be read. */
export function checkSize(name: string, start: Buffer, size: number): void {
  const format = formatOf(start);
  const [what, limit, advice] =
    format === 'PDF'
      ? ['a PDF', MAX_PDF_BYTES, 'Take some pages out with qpdf, or its text with pdftotext']
      : format
        ? ['an image', MAX_FILE_BYTES, 'Scale it down first']
        : ['text', MAX_PROMPT_BYTES, 'Name it in the message instead, so that the model reads what it needs'];
  if (size <= limit) return;
  throw new UsageError(
    `${name} is ${formatBytes(size)}, and the limit for ${what} is ${formatBytes(limit)}. ${advice}.`,
  );
}

/** Makes an attachment of an image, a PDF or text. Throws what is wrong with any other file, calling it `path`. */
export async function prepare(
  path: string,
  data: Buffer,
  redact: Redact,
  signal?: AbortSignal,
): Promise<NewAttachment> {
  checkSize(path, data, data.length);
  const content = await contentOf(path, data, redact, signal);
  const name = visibleLine(redact(basename(path))).slice(-255) || 'file';
  return { id: idOf(content.data), name, bytes: content.data.length, ...content };
}

async function contentOf(path: string, data: Buffer, redact: Redact, signal?: AbortSignal): Promise<Content> {
  const format = formatOf(data);
  if (format === 'HEIC' || format === 'BMP')
    throw new UsageError(`${path} is a ${format} image, which agt cannot decode. Convert it to PNG or JPEG first.`);
  if (format === 'PDF') {
    const { pages, text } = await decode('pdf', path, data, signal);
    const redacted = redact(text);
    // A secret cannot be taken out of a PDF itself.
    if (redacted !== text) return asText(`[Only the text of this PDF is given, since it holds a secret.]\n${redacted}`);
    return { mime: 'application/pdf', data, pages, text, text_bytes: Buffer.byteLength(text) };
  }
  if (format) return decode('image', path, data, signal);
  if (data.length === 0) throw new UsageError(`${path} is empty. Check that it was written.`);
  const text = needsDetector(data) ? await decode('text', path, data, signal) : new TextDecoder().decode(data);
  return asText(redact(text.replace(/\r\n?/g, '\n')));
}

const asText = (text: string): Content => ({ mime: 'text/plain', data: Buffer.from(text) });
