import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import { inPlace, type Mount, mountOver, tryLstat } from './mounts.ts';
import { enclosingRepository } from './repositories.ts';

/**
 * Makes all that git trusts read-only, and shows the rest of a repository that the private `/tmp` would cover.
 * `found` are the git paths in the writable directories. `lfs` stands in for each repository's LFS store.
 */
export function gitMounts(layout: Mount[], root: Mount, found: string[], lfs: string): Mount[] {
  const isCopy = root.at !== root.from;
  // An added directory may hold the original, which the copy covers.
  const trusted = found.filter((path) => !isCopy || !isWithin(root.at, path));
  const { tree, git } = isCopy ? { tree: undefined, git: [] } : enclosingRepository(root.from);
  const covered = tree !== undefined && mountOver(layout, tree).at === '/tmp' ? [tree] : [];
  const readOnly = [...trusted, ...covered, ...git].filter((path) => mountOver(layout, path).access === 'write');
  return [
    ...(isCopy ? ownGitDirectory(root) : []),
    ...readOnly.map((path) => inPlace(path, 'read')),
    ...[...trusted, ...git]
      .filter((path) => mountOver(layout, path).access !== 'hidden')
      .flatMap((path) => lfsStore(path, lfs)),
  ];
}

/** A copy's git directory is the agent's to write. As a mount point, it cannot be swapped for a link to another. */
function ownGitDirectory({ at, from }: Mount): Mount[] {
  const mount: Mount = { at: join(at, '.git'), from: join(from, '.git'), access: 'write' };
  return tryLstat(mount.from)?.isDirectory() ? [mount] : [];
}

/** Even `git status` makes LFS write to its store, which may hold the only copy of a file that was never pushed. */
function lfsStore(gitDirectory: string, from: string): Mount[] {
  const at = join(gitDirectory, 'lfs');
  if (!tryLstat(at)?.isDirectory()) return [];
  mkdirSync(from, { recursive: true });
  return [{ at, from, access: 'write' }];
}
