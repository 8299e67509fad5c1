import { createReadStream, statSync } from 'node:fs';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { formatBytes } from '../base/bytes.ts';
import { attempt, UsageError } from '../base/errors.ts';
import { MAX_INLINE_BYTES } from '../protocol/limits.ts';
import type { FileSource } from '../protocol/shapes/attachment.ts';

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
