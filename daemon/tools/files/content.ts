import { createHash } from 'node:crypto';
import type { Opened } from '../../../system/disk.ts';
import { decode, encodingOf } from '../../../system/encoding.ts';
import type { Target } from './target.ts';

/**
 * The largest file handled whole, in a fraction of a second. Bigger files are read in pieces, and cannot be changed.
 */
export const MAX_WHOLE_BYTES = 16 * 1024 * 1024;

export const tooBig = (): Error => new Error('The file would grow past 16 MB. Use a command instead.');

/** As much as git looks at to tell a binary file. */
const SNIFFED = 8000;

export const hashOf = (bytes: Uint8Array): string => createHash('sha256').update(bytes).digest('base64url');

/** Throws if the file is binary. `bytes` may be only the start of a file of this `size`. */
export function textOf(name: string, bytes: Uint8Array, size = bytes.length): { text: string; encoding: string } {
  const encoding = encodingOf(bytes);
  const text = encoding && decode(bytes, encoding);
  if (encoding && text !== undefined && !text.slice(0, SNIFFED).includes('\0')) return { text, encoding };
  throw new Error(`${name} is a binary file of ${size} bytes. Use a command such as file, xxd or strings on it.`);
}

/** The error for a target that exists, and is not a regular file. */
export function notAFile({ name }: Target, kind: Exclude<Opened['kind'], 'file' | 'missing'>): Error {
  if (kind === 'directory') return new Error(`${name} is a directory. Name a file in it.`);
  return new Error(`${name} is a ${kind}, not a regular file. Use a command on it instead.`);
}
