import { chmod, mkdir, rmdir } from 'node:fs/promises';
import { inspect, type Name, parentsOf, pathOf } from '../../../system/names.ts';
import { SPECIAL_BITS } from '../snapshots/modes.ts';
import type { DirectoryChange } from '../snapshots/snapshot.ts';

/**
 * Makes, removes and sets the modes of directories, as far as that loses nothing, and returns those that it changed.
 * `made` are those that were just made to hold files.
 */
export async function changeDirectories(root: string, changes: DirectoryChange[], made: Name[]): Promise<Name[]> {
  const fresh = new Set(made.map((name) => `${name}/`));
  const topDown = changes.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  for (const { name, from, to } of topDown) {
    if (from !== undefined || to === undefined || !(await isReal(root, parentsOf(name).slice(0, -1)))) continue;
    if (await succeeds(mkdir(pathOf(root, name), { mode: 0o700 }))) fresh.add(name);
  }

  const changed: Name[] = [];
  for (const { name, from, to } of topDown.reverse()) {
    const path = pathOf(root, name);
    const now = (await isReal(root, parentsOf(name))) ? await inspect(path) : undefined;
    if (!now || (to !== undefined && !fresh.has(name) && (now.mode & 0o777) !== from)) continue;
    if (await succeeds(to === undefined ? rmdir(path) : chmod(path, (now.mode & SPECIAL_BITS) | to)))
      changed.push(name);
  }
  return changed;
}

/** Whether each is a directory, and no link to one. */
async function isReal(root: string, names: Name[]): Promise<boolean> {
  for (const name of names)
    if (!(await inspect(pathOf(root, name)).catch(() => undefined))?.isDirectory()) return false;
  return true;
}

export const succeeds = (work: Promise<unknown>): Promise<boolean> =>
  work.then(
    () => true,
    () => false,
  );
