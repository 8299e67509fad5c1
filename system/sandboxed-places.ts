// The directories that a sandbox has been able to write. What it planted there outlasts the sandbox, its conversation
// and the daemon, so the list is a file, which the CLI reads too.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { AgtError, attempt, messageOf } from '../base/errors.ts';
import { replaceSync } from './durable.ts';
import { traceLinks } from './links.ts';
import { findPaths, isWithin } from './paths.ts';

export interface SandboxedPlace {
  directory: string;
  /** The home directory, if this one holds it. The sandbox kept its set-up read-only. */
  home?: string;
  /** Guard files that did not exist, and so could not be made read-only. */
  missing: string[];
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

/** Call it before the sandbox starts. */
export function recordSandboxed(wanted: SandboxedPlace[]): void {
  const known = readPlaces();
  const places = new Map(known.map((place) => [place.directory, place]));
  for (const place of wanted) {
    const missing = new Set([...(places.get(place.directory)?.missing ?? []), ...place.missing]);
    places.set(place.directory, { ...place, missing: [...missing] });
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
  const places: Omit<SandboxedPlace, 'missing'>[] = [...readPlaces(), ...ofAgt.map((directory) => ({ directory }))];
  const { end, links } = attempt(() => traceLinks(path)) ?? { end: path, links: [] };
  const steps = [resolve(path), ...links, end].filter((step) => !systemPrograms.test(step));
  return places.find(({ directory, home }) =>
    steps.some((step) => isWithin(directory, step) && !(home && isHomeSetUp(home, step))),
  )?.directory;
}

/** The guard files around `directory` that have appeared since a sandbox was free to create them. */
export const unguardedFiles = (directory: string): string[] =>
  readPlaces()
    .filter((place) => isWithin(place.directory, directory))
    .flatMap(({ missing }) => missing.filter((path) => existsSync(path)));
