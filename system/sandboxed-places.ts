// The directories that a sandbox has been able to write. What it planted there outlasts the sandbox, its conversation
// and the daemon, so the list is a file, which the CLI reads too.

import { existsSync, lstatSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { AgtError, attempt, messageOf } from '../base/errors.ts';
import { replaceSync } from './durable.ts';
import { traceLinks } from './links.ts';
import { findPaths, isWithin } from './paths.ts';

export interface SandboxedPlace {
  directory: string;
  /** The home directory, if this one holds it. The sandbox kept its set-up read-only. */
  home?: string;
  /** When the first sandbox started there. */
  since: number;
  /** Guard files that no mount can make read-only, while a sandbox is at work: a link's target, or null if missing. */
  exposed: Record<string, string | null>;
  /** The exposed files that changed while a sandbox was at work. They stay listed until the person vouches for them. */
  suspect: string[];
}

/** Where the daemon finds a file, which for a copy is not at the path that the list has. */
type RealOf = (path: string) => string;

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
  if (JSON.stringify(places) === JSON.stringify(readPlaces())) return;
  const present = places.filter(({ directory }) => existsSync(directory));
  replaceSync(paths.sandboxedPlaces, `${JSON.stringify(present, null, 2)}\n`);
}

/** Empty for an ordinary file or directory. */
const stateOf = (path: string) => attempt(() => readlinkSync(path)) ?? (existsSync(path) ? '' : null);

/** Call it before a sandbox starts that can write these directories, and these guard files in them. */
export function recordSandboxed(directories: string[], home?: string, exposed: string[] = []): void {
  const places = new Map(readPlaces().map((place) => [place.directory, place]));
  for (const directory of directories) {
    const earlier = places.get(directory) ?? { directory, since: Date.now(), exposed: {}, suspect: [] };
    const added = exposed.filter(
      (path) => isWithin(directory, path) && !(path in earlier.exposed) && stateOf(path) !== '',
    );
    places.set(directory, {
      ...earlier,
      home: home && isWithin(directory, home) ? home : undefined,
      exposed: { ...earlier.exposed, ...Object.fromEntries(added.map((path) => [path, stateOf(path)])) },
    });
  }
  writePlaces([...places.values()]);
}

/**
 * Call it when a sandbox's run has ended. Returns the exposed files that have newly changed. If no sandbox `isAtWork`
 * there any more, the others are forgotten, so that what the person does to them next is their own.
 */
export function settleSandboxed(directories: string[], isAtWork: boolean, realOf: RealOf): string[] {
  const found: string[] = [];
  const settle = (place: SandboxedPlace): SandboxedPlace => {
    const changed = changedIn(place, realOf).filter((path) => !place.suspect.includes(path));
    found.push(...changed);
    const suspect = [...place.suspect, ...changed];
    const kept = Object.entries(place.exposed).filter(([path]) => isAtWork || suspect.includes(path));
    return { ...place, suspect, exposed: Object.fromEntries(kept) };
  };
  writePlaces(readPlaces().map((place) => (directories.includes(place.directory) ? settle(place) : place)));
  return found;
}

const changedIn = ({ exposed }: SandboxedPlace, realOf: RealOf): string[] =>
  Object.keys(exposed).filter((path) => stateOf(realOf(path)) !== exposed[path]);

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
  const places: Pick<SandboxedPlace, 'directory' | 'home'>[] = [
    ...readPlaces(),
    ...ofAgt.map((directory) => ({ directory })),
  ];
  const { end, links } = attempt(() => traceLinks(path)) ?? { end: path, links: [] };
  const steps = [resolve(path), ...links, end].filter((step) => !systemPrograms.test(step));
  return places.find(({ directory, home }) =>
    steps.some((step) => isWithin(directory, step) && !(home && isHomeSetUp(home, step))),
  )?.directory;
}

/** Whether the file at `path` has changed since the first sandbox started there. No program can set that time back. */
export function isNewerThanSandbox(path: string, real: string): boolean {
  const starts = readPlaces().flatMap(({ directory, since }) => (isWithin(directory, path) ? since : []));
  const changes = [lstatSync, statSync].map((stat) => attempt(() => stat(real).ctimeMs) ?? 0);
  return starts.length === 0 || Math.max(...changes) >= Math.min(...starts);
}

/** The guard files around `directory` that a sandbox may have made, and the links to them that it may have replaced. */
export function tamperedAround(directory: string, realOf: RealOf): { made: string[]; replaced: string[] } {
  const places = readPlaces().filter((place) => isWithin(place.directory, directory));
  const changed = (wasMissing: boolean) =>
    places.flatMap((place) => changedIn(place, realOf).filter((path) => (place.exposed[path] === null) === wasMissing));
  return { made: changed(true), replaced: changed(false) };
}
