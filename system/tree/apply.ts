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
import type { Piece, State, TreeEntry } from '../../protocol/machine.ts';
import { flush } from '../durable.ts';
import { type Name, parentsOf, pathOf, textOf } from '../names.ts';
import { isGitDirectory, MAX_FILE_BYTES } from './limits.ts';

/** Most of the paths asked about are absent, and an error for each would take longer than writing the file. */
const statOf = (path: string | Buffer) => lstatSync(path, { throwIfNoEntry: false });

export interface Applying {
  /** A file outside the tree and on its file system, in which each new file is put together. */
  scratch: string;
  /** Whether a new file is synced before it takes the old one's place. */
  durable: boolean;
  /** Asked just before whatever is at the entry's name is replaced or removed. */
  mayReplace(entry: TreeEntry): Promise<boolean>;
}

/** Returns the names that it left as they were, because something else would have been lost. */
export async function applyPieces(root: string, pieces: Piece[], applying: Applying): Promise<Name[]> {
  const refused: Name[] = [];
  for (const piece of pieces) {
    await yieldIfDue();
    checkName(piece.name);
    await stage(piece, applying);
    if (piece.more) continue;
    const isWritten = (await applying.mayReplace(piece)) && write(root, piece, applying.scratch);
    if (!isWritten) refused.push(piece.name);
  }
  return refused;
}

/** Whether the way to a name leads only through directories, and so through no link. */
export const isReachable = (root: string, name: Name): boolean =>
  parentsOf(name).every((parent) => statOf(pathOf(root, parent))?.isDirectory());

function parse(state: State | null) {
  const [, kind, detail = ''] = /^(\w+) (.*)$/s.exec(state ?? '') ?? [];
  return { kind, detail, mode: Number.parseInt(detail, 8) & 0o777 };
}

/** Makes a link in the scratch file's place, or adds a file's piece to it. */
async function stage(piece: Piece, { scratch, durable }: Applying): Promise<void> {
  const { kind, detail, mode } = parse(piece.state);
  if (piece.state === null || kind === 'directory') return;
  if (!piece.offset && statOf(scratch)) rmSync(scratch);
  if (kind === 'link') return symlinkSync(Buffer.from(detail, 'latin1'), scratch);
  append(scratch, piece);
  if (piece.more) return;
  chmodSync(scratch, mode | 0o400);
  if (durable) await flush(scratch);
}

function write(root: string, { name, state }: TreeEntry, scratch: string): boolean {
  const path = pathOf(root, name);
  if (state === null) {
    // A directory stays while it holds something else, such as an ignored file.
    if (isReachable(root, name)) clear(path);
    return true;
  }
  for (const parent of parentsOf(name)) {
    const stats = statOf(pathOf(root, parent));
    if (!stats) mkdirSync(pathOf(root, parent));
    else if (!stats.isDirectory()) return false;
  }
  const { kind, mode } = parse(state);
  const isDirectory = statOf(path)?.isDirectory();
  if (kind === 'directory') {
    if (!isDirectory && clear(path)) mkdirSync(path);
    chmodSync(path, mode | 0o700);
    return true;
  }
  if (isDirectory && !clear(path)) return false;
  renameSync(scratch, path);
  return true;
}

/** Removes a file, a link or an empty directory. Returns false for a directory that stays. */
function clear(path: Buffer): boolean {
  if (statOf(path)?.isDirectory()) return attempt(() => rmdirSync(path) ?? true) ?? false;
  rmSync(path, { force: true });
  return true;
}

export function checkName(name: Name): void {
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
