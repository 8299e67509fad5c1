import { createReadStream, readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { attempt, messageOf, UsageError } from '../base/errors.ts';
import { formatBytes } from '../protocol/attachments.ts';
import { MAX_INLINE_BYTES } from '../protocol/limits.ts';
import type { FileSource } from '../protocol/shapes/attachment.ts';
import { decode } from '../system/encoding.ts';

const MAX_SCHEMA_BYTES = 1024 * 1024;

export const fileOption = {
  type: 'string',
  array: true,
  requiresArg: true,
  describe: 'Attach an image, a PDF or text; `-` stands for stdin',
} as const;

export const isStdin = (path: string): boolean => path === '-' || path === '/dev/stdin';

/** Whether only this process can read it, as with `-` and `<(git diff)`. */
export const isStream = (path: string): boolean =>
  isStdin(path) || /^\/(dev|proc\/self)\/fd\//.test(path) || attempt(() => statSync(path).isFIFO()) === true;

export const openFile = (path: string): NodeJS.ReadableStream =>
  isStdin(path) ? process.stdin : createReadStream(path);

export const nameOfFile = (path: string): string => (path === '-' ? 'stdin' : basename(path));

/** The `files` parameter for the values of `--file`. The daemon reads all but streams itself. */
export async function readFiles(paths: string[] | undefined): Promise<FileSource[] | undefined> {
  if (!paths) return undefined;
  let room = MAX_INLINE_BYTES;
  async function* bounded(path: string) {
    for await (const chunk of openFile(path)) {
      room -= chunk.length;
      if (room < 0)
        throw new UsageError(`Piped files are over ${formatBytes(MAX_INLINE_BYTES)}. Save them, and name the files.`);
      yield chunk;
    }
  }
  const files: FileSource[] = [];
  for (const path of paths) {
    if (!path) throw new UsageError('--file is empty. Name a file, or leave it out.');
    if (!isStream(path)) files.push({ path });
    else files.push({ name: nameOfFile(path), data: (await buffer(bounded(path))).toString('base64') });
  }
  return files;
}

/** The JSON Schema in a file, for `--schema`. */
export function readSchema(path: string): Record<string, unknown> {
  const refuse = (why: string) =>
    new UsageError(`--schema cannot use ${path}: ${why}. Name a file with a JSON Schema.`);
  let schema: unknown;
  try {
    if (statSync(path).size > MAX_SCHEMA_BYTES) throw new Error('it is over 1 MB');
    schema = JSON.parse(decode(readFileSync(path)) ?? '');
  } catch (error) {
    throw refuse(messageOf(error));
  }
  if (typeof schema !== 'object' || schema === null || Array.isArray(schema)) throw refuse('it holds no JSON object');
  return { ...schema };
}
