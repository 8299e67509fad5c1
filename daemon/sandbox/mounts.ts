import { lstatSync, type Stats } from 'node:fs';
import { join, relative } from 'node:path';
import { followLinks } from '../../system/links.ts';
import { isWithin } from '../../system/paths.ts';

/** Maps a path that a conversation sees, and all below it, to real files. A deeper mount overrides it. */
export interface Mount {
  at: string;
  /** Where the daemon finds the same files. */
  from: string;
  access: 'write' | 'read' | 'hidden';
  /** A directory that has only what is mounted in it. */
  isListing?: boolean;
}

export const inPlace = (path: string, access: Mount['access']): Mount => ({ at: path, from: path, access });

/** The deepest mount that contains `shown`. The last one wins a tie. */
export function mountOver(mounts: Mount[], shown: string): Mount {
  const deeper = (best: Mount, mount: Mount) =>
    mount.at.length >= best.at.length && isWithin(mount.at, shown) ? mount : best;
  return mounts.reduce(deeper, inPlace('/', 'read'));
}

export function realPath(mounts: Mount[], shown: string): string {
  const { at, from } = mountOver(mounts, shown);
  return at === from ? shown : join(from, relative(at, shown));
}

/** The absolute `path` with every symlink followed, as the kernel would among these mounts. It need not exist. */
export const follow = (mounts: Mount[], path: string): string => followLinks(path, (shown) => realPath(mounts, shown));

/** `lstat` that returns undefined on any error. */
export function tryLstat(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
