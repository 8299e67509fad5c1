// Turns bytes into text for everything that reads a person's files. jschardet names the encoding, and iconv-lite
// converts. Both are loaded on first use, and not bundled.
import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const iconv = (): typeof import('iconv-lite') => require('iconv-lite');
const jschardet = (): typeof import('jschardet') => require('jschardet');

/**
 * The encodings that the detector may choose, under its names and under their usual ones. With more of them, a few
 * accents in a Western file are often taken for Cyrillic, Hebrew or Big5.
 */
const encodings: Record<string, string> = {
  ascii: 'UTF-8',
  'utf-8': 'UTF-8',
  'utf-8-sig': 'UTF-8',
  'utf-16': 'UTF-16',
  'utf-16-le': 'UTF-16LE',
  'utf-16-be': 'UTF-16BE',
  cp1252: 'Windows-1252',
  cp932: 'Shift_JIS',
  euc_jis_2004: 'EUC-JP',
  gb18030: 'GB18030',
  cp949: 'EUC-KR',
};

/**
 * Whether `decode` has to ask the detector, whose models take 50 MB and a tenth of a second to load. Valid UTF-8 needs
 * no guess, and the detector would call some of it binary: a coloured log, or a note that begins with "BM".
 */
export const needsDetector = (bytes: Uint8Array): boolean => !isUtf8(bytes) || bytes.includes(0);

/** Text in another encoding makes a valid sequence by chance, but seldom several for each invalid one. */
const MIN_VALID_PER_INVALID = 4;

/** The detector rules UTF-8 out at the first bad byte, and every other character would then be misread. */
function isDamagedUtf8(bytes: Uint8Array): boolean {
  if (bytes.includes(0)) return false;
  const beyondAscii = new TextDecoder().decode(bytes).replace(/[\0-\x7f]+/g, '');
  const valid = beyondAscii.replaceAll('\ufffd', '').length;
  return valid >= MIN_VALID_PER_INVALID * (beyondAscii.length - valid);
}

/** The encoding of `bytes`, or undefined if they are not text. */
export function encodingOf(bytes: Uint8Array): string | undefined {
  if (!needsDetector(bytes) || isDamagedUtf8(bytes)) return 'UTF-8';
  const options = { includeEncodings: Object.keys(encodings), compatNames: false, maxBytes: bytes.length };
  return encodings[jschardet().chardet.detect(bytes, options).encoding ?? ''];
}

/** The text of a file, without its BOM. Undefined if it is not text. */
export function decode(bytes: Uint8Array, encoding = encodingOf(bytes)): string | undefined {
  return encoding && iconv().decode(bytes, encoding);
}

/** Decodes a file that arrives in pieces. */
export const decoderFor = (encoding: string) => iconv().getDecoder(encoding);

/** Encodes `text` the way that the file `like` is, with its BOM and byte order. What the encoding lacks becomes "?". */
export function encodeLike(like: Uint8Array, encoding: string, text: string): Buffer {
  const addBOM = iconv().decode(like.subarray(0, 4), encoding, { stripBOM: false }).startsWith('\ufeff');
  return iconv().encode(text, encoding === 'UTF-16' && like[0] === 0xfe ? 'UTF-16BE' : encoding, { addBOM });
}
