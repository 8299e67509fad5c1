// A program in the sandbox can swap a directory for a link at any moment, and these functions run outside it.
// So they follow no link: each name is opened inside the directory opened before it.

import { type BigIntStats, constants, existsSync } from 'node:fs';
import { access, type FileHandle, lstat, mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { systemCode } from '../base/errors.ts';
import type { FileFacts, Listed, NotAFile } from '../protocol/machine.ts';
import { flush } from './durable.ts';
import { runProgram } from './run-program.ts';

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY, W_OK } = constants;
/** Linux's way to hold a directory that may be entered but not listed. Node has no name for it. */
const O_PATH = 0o10000000;

/** Node has no `openat`, but `/proc/self/fd/N/name` is the same. Without `/proc` there is no sandbox to guard. */
const hasProc = existsSync('/proc/self/fd');

/** Calls `use` with a path that leads to the directory `real`, whatever is renamed meanwhile. */
async function inDirectory<T>(real: string, create: boolean, use: (held: string) => Promise<T>): Promise<T> {
  if (real === '/') return use('/');
  return inDirectory(dirname(real), create, async (parent) => {
    const path = join(parent, basename(real));
    const enter = () => open(path, (hasProc ? O_PATH : O_RDONLY) | O_DIRECTORY | O_NOFOLLOW);
    const directory = await enter().catch(async (error) => {
      if (!create || systemCode(error) !== 'ENOENT') throw error;
      await mkdir(path).catch(unless('EEXIST'));
      return enter();
    });
    return use(hasProc ? `/proc/self/fd/${directory.fd}` : path).finally(() => directory.close());
  });
}

const unless = (code: string) => (error: unknown) => {
  if (systemCode(error) !== code) throw error;
  return undefined;
};

const statOf = (path: string) => lstat(path, { bigint: true }).catch(unless('ENOENT'));

export interface OpenFile {
  kind: 'file';
  facts: FileFacts;
  /** Up to `length` bytes. */
  read(start: number, length: number): Promise<Buffer>;
}

export type Opened = OpenFile | { kind: NotAFile };

const factsOf = ({ ino, size, mtimeNs, mode, uid, gid, nlink }: BigIntStats): FileFacts => ({
  ...{ size: Number(size), mode: Number(mode) & 0o7777, uid: Number(uid), gid: Number(gid) },
  links: Number(nlink),
  version: `${ino} ${size} ${mtimeNs}`,
});

/** The size that a file reports is only a hint: those in `/proc` say 0. */
async function readBytes(handle: FileHandle, start: number, length: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for (let size = 0; size < length; ) {
    const buffer = Buffer.allocUnsafe(Math.min(length - size, Math.max(size, 64 * 1024)));
    const { bytesRead } = await handle.read(buffer, 0, buffer.length, start + size);
    if (bytesRead === 0) break;
    chunks.push(buffer.subarray(0, bytesRead));
    size += bytesRead;
  }
  return Buffer.concat(chunks);
}

function kindOf(stats: BigIntStats): NotAFile {
  if (stats.isDirectory()) return 'directory';
  if (stats.isFIFO()) return 'FIFO';
  if (stats.isSymbolicLink()) return 'link';
  return stats.isSocket() ? 'socket' : 'device';
}

/** Opens a regular file. For anything else it only reports the kind, because opening a device can have side effects. */
export async function withFile<T>(real: string, use: (opened: Opened) => Promise<T>): Promise<T> {
  const found = await inDirectory(dirname(real), false, async (directory) => {
    const path = join(directory, basename(real));
    const stats = await lstat(path, { bigint: true });
    return stats.isFile() ? open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY) : kindOf(stats);
  }).catch(unless('ENOENT'));
  if (typeof found !== 'object') return use({ kind: found ?? 'missing' });
  try {
    const stats = await found.stat({ bigint: true });
    const read = (start: number, length: number) => readBytes(found, start, length);
    return await use(stats.isFile() ? { kind: 'file', facts: factsOf(stats), read } : { kind: kindOf(stats) });
  } finally {
    await found.close();
  }
}

export async function list(real: string): Promise<Listed[]> {
  const entries = await inDirectory(real, false, (held) => readdir(held, { withFileTypes: true }));
  return entries.map((entry) => ({
    name: entry.name,
    kind: entry.isDirectory() ? 'directory' : entry.isSymbolicLink() ? 'link' : 'other',
  }));
}

/**
 * Puts `bytes` at `real` in one step, with the mode, owner and attributes of `previous`, unless the file there is no longer that.
 * `tag` names the temporary file, so that a second try clears away what a crash left of the first.
 */
export function replace(
  real: string,
  bytes: Uint8Array,
  previous: FileFacts | undefined,
  tag: string,
): Promise<boolean> {
  return inDirectory(dirname(real), true, async (directory) => {
    const [path, temporary] = [join(directory, basename(real)), join(directory, `.agt-${tag}.tmp`)];
    // A rename needs no permission on the file, and would get around a deliberate `chmod -w`.
    if (previous) await access(path, W_OK).catch(unless('ENOENT'));
    await rm(temporary, { force: true });
    try {
      await writeNew(temporary, bytes, previous && { ...previous, path });
      const now = await statOf(path);
      if ((now && factsOf(now).version) !== previous?.version) return false;
      await rename(temporary, path);
      await flush(directory);
      return true;
    } finally {
      await rm(temporary, { force: true });
    }
  });
}

async function writeNew(
  path: string,
  bytes: Uint8Array,
  like: (FileFacts & { path: string }) | undefined,
): Promise<void> {
  const file = await open(path, 'wx', like ? 0o600 : 0o666);
  try {
    if (like) {
      // Only root can give a file away, but anyone can keep a group that they are in.
      const own = (uid: number) => file.chown(uid, like.gid);
      await own(like.uid).catch(() => own(-1).catch(() => {}));
      await copyAttributes(like.path, file);
    }
    await file.writeFile(bytes);
    // Last, since a write clears the set-id bits.
    if (like) await file.chmod(like.mode).catch(unless('EPERM'));
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Copies extended attributes and the ACL, for which Node has no call. GNU's cp can, where the file system has them. */
async function copyAttributes(from: string, to: FileHandle): Promise<void> {
  if (!hasProc) return;
  const source = await open(from, O_PATH | O_NOFOLLOW).catch(unless('ENOENT'));
  try {
    if (!(await source?.stat())?.isFile()) return;
    const held = [source, to].map((file) => `/proc/${process.pid}/fd/${file?.fd}`);
    await runProgram('cp', ['--attributes-only', '--preserve=mode,xattr', ...held], { mayFail: true });
  } finally {
    await source?.close();
  }
}

/** The files of this computer, or of a container. */
export type Disk = typeof localDisk;

export const localDisk = { withFile, list, replace };
