import { constants } from 'node:fs';
import type { Name } from '../../../system/names.ts';
import { modeOf, type Version } from '../plumbing/git.ts';
import type { Facts } from './snapshot.ts';

const USUAL_UMASK = 0o022;
/** Setuid, setgid and sticky, which no snapshot holds. */
export const SPECIAL_BITS = 0o7000;

/** The permissions of a snapshot's files and directories. Only those that depart from its umask take room. */
export class Modes {
  readonly #umask: number;
  readonly #unusual: Map<Name, number>;

  constructor({ umask, modes }: Pick<Facts, 'umask' | 'modes'>) {
    this.#umask = umask ?? USUAL_UMASK;
    this.#unusual = new Map(modes);
  }

  ofDirectory(name: Name): number {
    return this.#unusual.get(name) ?? this.#usual(true);
  }

  ofFile(name: Name, version: Version | undefined): number | undefined {
    if (!version || modeOf(version) === '120000') return undefined;
    const isExecutable = modeOf(version) === '100755';
    const mode = this.#unusual.get(name) ?? this.#usual(isExecutable);
    return withExecutable(mode, isExecutable);
  }

  /** Takes a mode as `lstat` gives it, or undefined for what is no longer held. */
  note(name: Name, mode: number | undefined): void {
    const hasNone = mode === undefined || (mode & constants.S_IFMT) === constants.S_IFLNK;
    if (hasNone || (mode & 0o777) === this.#usual(name.endsWith('/') || (mode & 0o100) !== 0))
      this.#unusual.delete(name);
    else this.#unusual.set(name, mode & 0o777);
  }

  forgetDirectories(): void {
    for (const name of this.#unusual.keys()) if (name.endsWith('/')) this.#unusual.delete(name);
  }

  get facts(): Pick<Facts, 'umask' | 'modes'> {
    return { umask: this.#umask, modes: [...this.#unusual].sort(([a], [b]) => (a < b ? -1 : 1)) };
  }

  #usual(isExecutable: boolean): number {
    return (isExecutable ? 0o777 : 0o666) & ~this.#umask;
  }
}

/** Unless the owner's execute bit agrees already, sets it wherever the read bit is set, or clears it everywhere. */
export function withExecutable(mode: number, isExecutable: boolean): number {
  if (isExecutable === ((mode & 0o100) !== 0)) return mode;
  return isExecutable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
}

/** The umask that most of these modes follow. */
export function commonUmask(modes: Iterable<number | undefined>): number {
  const counts = new Map([[USUAL_UMASK, 0]]);
  for (const mode of modes) {
    if (mode === undefined || (mode & constants.S_IFMT) === constants.S_IFLNK) continue;
    const umask = ~withExecutable(mode, true) & 0o077;
    counts.set(umask, (counts.get(umask) ?? 0) + 1);
  }
  return [...counts].reduce((best, each) => (each[1] > best[1] ? each : best))[0];
}
