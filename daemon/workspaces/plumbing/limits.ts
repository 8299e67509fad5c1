import { realpathSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { homedir } from 'node:os';
import { AgtError } from '../../../base/errors.ts';

/** Left free, so that a snapshot or a copy is not what fills the disk. */
const RESERVE_BYTES = 32 * 1024 * 1024;

/** The directory is beyond what agt snapshots. The message is a clause that says why. */
export class OverLimit extends AgtError {}

/** Why a directory is too broad to snapshot as a project, if it is. */
export function whyNoProject(directory: string): string | undefined {
  if (directory === '/') return 'it is the root directory';
  try {
    return directory === realpathSync(homedir()) ? 'it is your home directory' : undefined;
  } catch {
    return undefined;
  }
}

/** Bytes that agt may still write below `path`. */
export async function roomAt(path: string): Promise<number> {
  const { bavail, bsize } = await statfs(path);
  return Math.max(0, bavail * bsize - RESERVE_BYTES);
}
