// Writes another tree's changes into a directory. They may be hostile, so no write leaves it, enters `.git` or follows a link.
import {
  chmodSync,
  closeSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeSync,
} from 'node:fs';
import { AgtError, attempt } from '../../base/errors.ts';
import { yieldIfDue } from '../../base/yield.ts';
import type { Piece } from '../../protocol/machine.ts';
import { flush } from '../durable.ts';
import { type Name, parentsOf, pathOf, textOf } from '../names.ts';
import { isGitDirectory, MAX_FILE_BYTES } from './limits.ts';

/** Most of the paths asked about are absent, and an error for each would take longer than writing the file. */
const statOf = (path: string | Buffer) => lstatSync(path, { throwIfNoEntry: false });

/**
 * `scratch` is a file outside the tree and on its file system, in which each new file is put together. With `durable`,
 * that is synced before it takes the old one's place.
 */
export async function applyPieces(root: string, pieces: Piece[], scratch: string, durable: boolean): Promise<void> {
  const isDirectory = (name: Name) => attempt(() => statOf(pathOf(root, name))?.isDirectory());
  const makeDirectory = (name: Name) => {
    if (isDirectory(name)) return;
    rmSync(pathOf(root, name), { force: true });
    mkdirSync(pathOf(root, name));
  };

  for (const piece of pieces) {
    await yieldIfDue();
    const { name, state, more } = piece;
    checkName(name);
    const path = pathOf(root, name);
    if (state === null) {
      if (!parentsOf(name).every(isDirectory)) continue;
      // A directory stays while it holds something that is ignored.
      if (isDirectory(name)) attempt(() => rmdirSync(path));
      else rmSync(path, { force: true });
      continue;
    }
    const [, kind, detail = ''] = /^(\w+) (.*)$/s.exec(state) ?? [];
    const mode = Number.parseInt(detail, 8) & 0o777;
    if (kind !== 'directory' && !piece.offset && statOf(scratch)) rmSync(scratch);
    if (kind === 'link') symlinkSync(Buffer.from(detail, 'latin1'), scratch);
    else if (kind !== 'directory') append(scratch, piece);
    if (more) continue;
    if (kind !== 'link' && kind !== 'directory') {
      chmodSync(scratch, mode | 0o400);
      if (durable) await flush(scratch);
    }
    for (const parent of parentsOf(name)) makeDirectory(parent);
    if (kind === 'directory') {
      makeDirectory(name);
      chmodSync(path, mode | 0o700);
    } else {
      if (isDirectory(name)) rmSync(path, { recursive: true });
      renameSync(scratch, path);
    }
  }
}

function checkName(name: Name): void {
  const isPlain = (part: string) => !/^\.{0,2}$|[^\x01-\xff]/.test(part) && !isGitDirectory(part);
  if (!name.split('/').every(isPlain)) throw new AgtError(`${JSON.stringify(textOf(name))} is no file of the copy`);
}

function append(scratch: string, { name, data = '', offset = 0 }: Piece): void {
  const bytes = Buffer.from(data, 'base64');
  const isInOrder = !offset || (lstatSync(scratch).isFile() && lstatSync(scratch).size === offset);
  if (!isInOrder || offset + bytes.length > MAX_FILE_BYTES) throw new AgtError(`${textOf(name)} came out of order`);
  const fd = openSync(scratch, offset ? 'a' : 'wx', 0o600);
  try {
    for (let written = 0; written < bytes.length; ) written += writeSync(fd, bytes, written);
  } finally {
    closeSync(fd);
  }
}
