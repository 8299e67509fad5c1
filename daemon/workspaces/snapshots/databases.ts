// A SQLite database is up to four files. Any mix of their versions from different moments is corrupt.
import type { Name } from '../../../system/names.ts';

const SUFFIXES = ['-wal', '-journal', '-shm'];

/** The database that a file would belong to, going by its name. Any other file stands for itself. */
export function databaseOf(name: Name): Name {
  const suffix = SUFFIXES.find((each) => name.endsWith(each));
  return suffix ? name.slice(0, -suffix.length) : name;
}

export const filesOfDatabase = (database: Name): Name[] => [database, ...SUFFIXES.map((suffix) => database + suffix)];

/** The databases that have a log or a journal among these files. */
export const databasesAmong = (names: Iterable<Name>): Set<Name> =>
  new Set([...names].flatMap((name) => (databaseOf(name) === name ? [] : databaseOf(name))));

/** Readers write to the `-shm` file too, and SQLite rebuilds it, so a change to it means nothing. */
export const holdsData = (name: Name): boolean => !name.endsWith('-shm');
