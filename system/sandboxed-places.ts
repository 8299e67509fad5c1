// The directories that a sandbox has been able to write. What it planted there outlasts the sandbox, its conversation
// and the daemon, so the list is a file, which the CLI reads too.

import { existsSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { AgtError, attempt, messageOf } from '../base/errors.ts';
import { replaceSync } from './durable.ts';
import { traceLinks } from './links.ts';
import { findPaths, isWithin } from './paths.ts';

export interface SandboxedPlace {
  directory: string;
  /** The home directory, if this one holds it. The sandbox kept its set-up read-only. */
  home?: string;
  /** Guard files that no mount could make read-only, as they then were: a link's target, or null if missing. */
  unguarded: Record<string, string | null>;
}

const paths = findPaths();
/** These are trusted even in a workspace as wide as `/`, since nothing could run without them. */
const systemPrograms = /^(\/usr)?\/s?bin(\/|$)/;

let cache: { stamp: string; places: SandboxedPlace[] } | undefined;

function readPlaces(): SandboxedPlace[] {
  const stats = attempt(() => statSync(paths.sandboxedPlaces, { throwIfNoEntry: false }));
  if (!stats) return [];
  const stamp = `${stats.ino} ${stats.ctimeMs} ${stats.size}`;
  try {
    if (cache?.stamp !== stamp) cache = { stamp, places: [...JSON.parse(readFileSync(paths.sandboxedPlaces, 'utf8'))] };
    return cache.places;
  } catch (error) {
    throw new AgtError({
      problem: `Cannot read ${paths.sandboxedPlaces}, which lists where sandboxes have written (${messageOf(error)})`,
      fix: 'Remove it if you trust the files of your projects.',
    });
  }
}

/** Directories that are gone are dropped, which bounds the list. */
function writePlaces(places: SandboxedPlace[]): void {
  const present = places.filter(({ directory }) => existsSync(directory));
  replaceSync(paths.sandboxedPlaces, `${JSON.stringify(present, null, 2)}\n`);
}

/** Empty for an ordinary file or directory. */
const stateOf = (path: string) => attempt(() => readlinkSync(path)) ?? (existsSync(path) ? '' : null);

/** Call it before a sandbox starts that can write these directories, and these guard files in them. */
export function recordSandboxed(directories: string[], home?: string, unguarded: string[] = []): void {
  const known = readPlaces();
  const places = new Map(known.map((place) => [place.directory, place]));
  for (const directory of directories) {
    const earlier = places.get(directory)?.unguarded ?? {};
    const added = unguarded.filter((path) => isWithin(directory, path) && !(path in earlier) && stateOf(path) !== '');
    places.set(directory, {
      directory,
      home: home && isWithin(directory, home) ? home : undefined,
      unguarded: { ...earlier, ...Object.fromEntries(added.map((path) => [path, stateOf(path)])) },
    });
  }
  if (JSON.stringify([...places.values()]) !== JSON.stringify(known)) writePlaces([...places.values()]);
}

/** The listed directories that hold `directory` or lie in it. */
export const sandboxedAround = (directory: string): string[] =>
  readPlaces()
    .map((place) => place.directory)
    .filter((listed) => isWithin(listed, directory) || isWithin(directory, listed));

export function forgetSandboxed(directories: string[]): void {
  writePlaces(readPlaces().filter(({ directory }) => !directories.includes(directory)));
}

/** Whether `path` is among what a login shell, git and most other programs obey: `~/.*` and `~/bin`. */
export const isHomeSetUp = (home: string, path: string): boolean =>
  path !== home && isWithin(home, path) && /^\/?(\.|bin(\/|$))/i.test(path.slice(home.length));

/** The directory in which a sandbox could have written `path`, or a link on the way to it. */
export function sandboxedPlaceOf(path: string): string | undefined {
  const ofAgt = [paths.workspaces, paths.sandboxes, paths.caches];
  const places: Omit<SandboxedPlace, 'unguarded'>[] = [...readPlaces(), ...ofAgt.map((directory) => ({ directory }))];
  const { end, links } = attempt(() => traceLinks(path)) ?? { end: path, links: [] };
  const steps = [resolve(path), ...links, end].filter((step) => !systemPrograms.test(step));
  return places.find(({ directory, home }) =>
    steps.some((step) => isWithin(directory, step) && !(home && isHomeSetUp(home, step))),
  )?.directory;
}

/**
 * The guard files around `directory` that a sandbox may have made, and the links to guard files that it may have
 * replaced. `realOf` says where a copy has them.
 */
export function tamperedAround(
  directory: string,
  realOf = (path: string) => path,
): { made: string[]; replaced: string[] } {
  const changed = readPlaces()
    .filter((place) => isWithin(place.directory, directory))
    .flatMap(({ unguarded }) => Object.entries(unguarded))
    .filter(([path, state]) => stateOf(realOf(path)) !== state);
  return {
    made: changed.filter(([, state]) => state === null).map(([path]) => path),
    replaced: changed.filter(([, state]) => state !== null).map(([path]) => path),
  };
}
