// These read synchronously: a few hundred small files take less time than as many turns of the event loop.
import { lstatSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt, messageOf, systemCode } from '../../base/errors.ts';
import { decode } from '../../system/encoding.ts';
import type { Places } from './places.ts';

const MAX_BYTES = 1024 * 1024;
const MAX_CACHED_BYTES = 16 * 1024 * 1024;
/** A file that is changed twice within one tick of the kernel's clock keeps its time. */
const CLOCK_TICK_MS = 20;
/** In one folder. */
const MAX_ENTRIES = 1000;

/** Why a file is skipped. */
export class Unusable extends Error {
  constructor(
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

/** It is sound, but needs something that agt lacks. */
export class Unsupported extends Unusable {}

export interface TextFile {
  real: string;
  /** With plain line ends. */
  text: string;
}

/** A file of a set-up, or undefined if there is none. Throws `Unusable`. */
export function readTextFile(places: Places, path: string, personal: boolean): TextFile | undefined {
  return read(path, (link) => {
    const real = link.isSymbolicLink()
      ? realpathSync.native(path)
      : join(places.realDirectory(dirname(path)), basename(path));
    const objection = places.objection(path, real, personal);
    if (objection) throw new Unusable(objection);
    return real;
  });
}

/** As `readTextFile`, for a file that only agt reads. No model is given its text, so it may lie anywhere. */
export const readOwnFile = (path: string): TextFile | undefined => read(path, () => realpathSync.native(path));

function read(path: string, follow: (link: Stats) => string): TextFile | undefined {
  const link = attempt(() => lstatSync(path, { throwIfNoEntry: false }));
  if (!link) return undefined;
  try {
    const real = follow(link);
    return cached(real, link.isSymbolicLink() ? statSync(real) : link);
  } catch (error) {
    if (error instanceof Unusable) throw error;
    throw new Unusable(systemCode(error) === 'ENOENT' ? 'it is a link to nothing' : messageOf(error));
  }
}

const cache = new Map<string, { stamp: string; file: TextFile }>();
let cachedBytes = 0;

/** An unchanged file is the same object, so what was parsed from it can be kept too. */
function cached(real: string, stats: Stats): TextFile {
  if (!stats.isFile()) throw new Unusable('it is not a regular file');
  if (stats.size > MAX_BYTES) throw new Unusable('it is over 1 MB');
  const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  const known = cache.get(real);
  if (known?.stamp === stamp) return known.file;
  const text = decode(readFileSync(real));
  if (text === undefined) throw new Unusable('it is not text');
  const file = { real, text: text.replace(/\r\n?/g, '\n') };
  cachedBytes += stats.size + real.length;
  if (cachedBytes > MAX_CACHED_BYTES) {
    cache.clear();
    cachedBytes = 0;
  }
  if (Date.now() - stats.ctimeMs > CLOCK_TICK_MS) cache.set(real, { stamp, file });
  return file;
}

/** Sorted, so that the prompt is the same at every run. Editors' backups and lock files begin with a dot or `#`. */
export const namesIn = (directory: string): string[] =>
  (attempt(() => readdirSync(directory)) ?? [])
    .filter((name) => !/^[.#]/.test(name) && name !== 'node_modules')
    .sort()
    .slice(0, MAX_ENTRIES);

export const isDirectory = (path: string): boolean => attempt(() => statSync(path).isDirectory()) ?? false;
