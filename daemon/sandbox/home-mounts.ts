import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import { followLinks } from '../../system/links.ts';
import { isWithin } from '../../system/paths.ts';
import { isHomeSetUp } from '../../system/sandboxed-places.ts';
import type { Scope } from '../core/scope.ts';
import { inPlace, type Mount, mountOver } from './mounts.ts';

/** Each is a mount, and bubblewrap's start-up time grows with the square of their number. */
const MAX_ENTRIES = 400;

/** The home directory, unless the config opens all of it for writing. */
export function guardedHome(scope: Scope): string | undefined {
  const home = followLinks(homeOf(scope));
  const isOpened = scope.config.sandbox.writable.some((path) =>
    isWithin(resolve(scope.conversation.workspace, expandHome(path, home)), home),
  );
  return isOpened || home === '/' ? undefined : home;
}

/**
 * Shows the home directory entry by entry. A mount over a file falls off when the file is replaced, as `~/.npmrc` and
 * `~/.claude.json` often are, so only what was never shown stays hidden. In a workspace that holds the home directory,
 * its folders can be written, and its set-up and top level cannot: a new `~/.bash_profile` would run at the next login.
 */
export function homeMounts(layout: Mount[], home: string | undefined): Mount[] {
  if (!home) return [];
  const { at, from, access } = mountOver(layout, home);
  if (access === 'hidden' || at !== from) return [];
  const entries = (attempt(() => readdirSync(home, { withFileTypes: true })) ?? [])
    .map((entry) => ({ entry, path: join(home, entry.name) }))
    .filter(({ path }) => !layout.some((mount) => mount.at === path));
  const isWritable = ({ entry, path }: (typeof entries)[number]) =>
    access === 'write' && entry.isDirectory() && !isHomeSetUp(home, path);
  if (entries.length > MAX_ENTRIES) {
    const folders = entries.filter(isWritable).slice(0, MAX_ENTRIES);
    return [inPlace(home, 'read'), ...folders.map(({ path }) => inPlace(path, 'write'))];
  }
  return [
    { ...inPlace(home, 'read'), isListing: true },
    ...entries.map((each) => inPlace(each.path, isWritable(each) ? 'write' : 'read')),
  ];
}

/** The entries of the home directory that a new shell is worth starting for. Programs replace dot files all the time. */
export const notableInHome = (home: string): string[] =>
  (attempt(() => readdirSync(home, { withFileTypes: true })) ?? [])
    .filter(
      (entry) =>
        !entry.name.startsWith('.') ||
        entry.name === '.gitconfig' ||
        (entry.isDirectory() && !entry.name.endsWith('.lock')),
    )
    .slice(0, MAX_ENTRIES)
    .map(({ name }) => join(home, name));
