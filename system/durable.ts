// A power cut keeps only what was synced, so a file is synced before the database or an answer refers to it.
import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { systemCode } from '../base/errors.ts';

/** Some file systems cannot sync a directory, and one that may be entered but not read cannot be opened. */
function unlessImpossible(error: unknown): void {
  if (!['EINVAL', 'ENOTSUP', 'EACCES'].includes(systemCode(error) ?? '')) throw error;
}

/** Syncs a file's content, or a directory's entries and so its renames, to disk. */
export function flush(path: string): Promise<void> {
  return open(path)
    .then((file) => file.sync().finally(() => file.close()))
    .catch(unlessImpossible);
}

export function flushSync(path: string): void {
  let fd: number | undefined;
  try {
    fd = openSync(path, 'r');
    fsyncSync(fd);
  } catch (error) {
    unlessImpossible(error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Replaces a file of agt's own, whole or not at all. Only its owner can read it. */
export function replaceSync(path: string, content: string): void {
  const draft = `${path}.new`;
  rmSync(draft, { force: true });
  writeFileSync(draft, content, { mode: 0o600, flush: true });
  renameSync(draft, path);
  flushSync(dirname(path));
}
