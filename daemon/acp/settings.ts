// Reads and writes the small files of an agent's set-up.
import { randomUUID } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { AgtError, messageOf, systemCode } from '../../base/errors.ts';
import { flushSync } from '../../system/durable.ts';
import { decode } from '../../system/encoding.ts';
import { followLinks } from '../../system/links.ts';

/** `.claude.json` grows with each project, to some megabytes. */
const MAX_BYTES = 64 * 1024 * 1024;

export const fieldsOf = (value: unknown): Record<string, unknown> =>
  typeof value === 'object' && value !== null ? { ...value } : {};

export const listOf = (value: unknown): Record<string, unknown>[] => (Array.isArray(value) ? value.map(fieldsOf) : []);

/** Undefined if there is no such file. Throws for a link, a pipe or the like, which a sandbox may have put there. */
export function readPlainFile(path: string, maxBytes = MAX_BYTES): Buffer | undefined {
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(fd);
    if (!stats.isFile() || stats.size > maxBytes) throw new Error(`${path} is not a file of at most ${maxBytes} bytes`);
    return readFileSync(fd);
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return undefined;
    throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** The text of one of the person's files, or undefined if it is missing. */
export function readText(path: string): string | undefined {
  const bytes = readPlainFile(followLinks(path));
  return bytes && decode(bytes);
}

export function readSettings(path: string, parse: (text: string) => unknown): Record<string, unknown> | undefined {
  try {
    const text = readText(path);
    return text?.trim() ? fieldsOf(parse(text)) : undefined;
  } catch (error) {
    // A parser's message can quote the file, and so a key.
    const why = systemCode(error) ? messageOf(error) : 'it is not well formed';
    throw new AgtError(`${path} cannot be read: ${why}. Mend it, and then \`agt resume\`.`);
  }
}

/** By rename, so that a reader never sees half of it, and a link in its place is replaced and not followed. */
export function replaceFile(path: string, text: string | Buffer, { durable = false } = {}): void {
  const scratch = `${path}.${randomUUID()}.tmp`;
  try {
    writeFileSync(scratch, text, { flag: 'wx', mode: 0o600 });
    if (durable) flushSync(scratch);
    renameSync(scratch, path);
  } finally {
    rmSync(scratch, { force: true });
  }
}
