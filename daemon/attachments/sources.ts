import { createReadStream } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { messageOf, systemCode, UsageError } from '../../base/errors.ts';
import { MAX_FILE_BYTES } from '../../protocol/limits.ts';
import type { Paths } from '../../system/paths.ts';
import { isAgtsOwn } from '../core/own-files.ts';
import { SIGNATURE_BYTES } from './formats.ts';
import { checkSize } from './prepare.ts';

/** Reads a file that a person has named, so no policy is asked. */
export async function readNamedFile(paths: Paths, cwd: string, path: string): Promise<Buffer> {
  try {
    const real = await realpath(resolve(cwd, path));
    const stats = await stat(real);
    if (stats.isDirectory()) throw new UsageError(`${path} is a directory. Attach the files in it one by one.`);
    if (!stats.isFile()) throw new UsageError(`${path} is not a regular file. Copy its content to one first.`);
    if (isAgtsOwn(paths, real, 'read', cwd))
      throw new UsageError(`${path} is one of agt's own files, which are never attached.`);
    const read = (bytes: number) => buffer(createReadStream(real, { end: bytes - 1 }));
    checkSize(path, await read(SIGNATURE_BYTES), stats.size);
    // One byte past the limit shows a file that has grown since.
    return await read(MAX_FILE_BYTES + 1);
  } catch (error) {
    if (!systemCode(error)) throw error;
    const why =
      systemCode(error) === 'ENOENT' ? 'does not exist' : `cannot be read (${messageOf(error).split(',')[0]})`;
    throw new UsageError(`${path} ${why}. Check the path.`);
  }
}
