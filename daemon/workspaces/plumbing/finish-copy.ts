// `cp` reports the files that it missed only in prose. So when `cp` fails, the rest is copied here, where each failure has a code.
import { constants, lstatSync, type Stats } from 'node:fs';
import { copyFile, mkdir, readdir, readlink, rm, symlink, utimes } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { AgtError, attempt, messageOf, systemCode } from '../../../base/errors.ts';

/** A live directory loses files while it is copied. */
const GONE = ['ENOENT', 'ENOTDIR'];
/** A directory may hold files that are not the person's to read. */
const FORBIDDEN = ['EACCES', 'EPERM'];
/** Comparing this many files takes a few milliseconds, after which other work gets a turn. */
const FILES_PER_TURN = 250;

/** Copies whatever `to` still lacks of `from`, as reflinks or not at all if `mustClone`. Returns the unreadable paths. */
export async function finishCopy(from: string, to: string, mustClone: boolean): Promise<string[]> {
  const cloning = mustClone ? constants.COPYFILE_FICLONE_FORCE : constants.COPYFILE_FICLONE;
  const unreadable: string[] = [];
  let visited = 0;

  async function visit(source: Buffer, target: Buffer): Promise<void> {
    if (++visited % FILES_PER_TURN === 0) await nextTurn();
    for (const name of await complete(source, target, cloning).catch((error) => excuse(error, source))) {
      await visit(childOf(source, name), childOf(target, name));
    }
  }

  function excuse(error: unknown, source: Buffer): [] {
    const code = systemCode(error) ?? '';
    if (FORBIDDEN.includes(code)) unreadable.push(source.toString());
    else if (!GONE.includes(code)) throw new AgtError(messageOf(error));
    return [];
  }

  await visit(Buffer.from(from), Buffer.from(to));
  return unreadable;
}

/** Copies one entry, unless it is there already. Returns the names in it, if it is a directory. */
async function complete(source: Buffer, target: Buffer, cloning: number): Promise<Buffer[]> {
  const original = lstatSync(source);
  const copy = attempt(() => lstatSync(target));
  if (!copy || !isCopyOf(original, copy)) {
    await rm(target, { force: true, recursive: true });
    if (original.isDirectory()) await mkdir(target, { mode: original.mode | 0o700 });
    else if (original.isSymbolicLink()) await symlink(await readlink(source, 'buffer'), target);
    else if (original.isFile()) {
      await copyFile(source, target, cloning);
      await utimes(target, original.atime, original.mtime);
    }
  }
  return original.isDirectory() ? readdir(source, 'buffer') : [];
}

/** `cp` sets a file's time only once all of it is written. */
const isCopyOf = (original: Stats, copy: Stats): boolean =>
  (original.mode & constants.S_IFMT) === (copy.mode & constants.S_IFMT) &&
  (!original.isFile() || (original.size === copy.size && original.mtimeMs === copy.mtimeMs));

/** Names are bytes, and need not be UTF-8. */
const childOf = (directory: Buffer, name: Buffer) => Buffer.concat([directory, Buffer.from('/'), name]);
