import { type FSWatcher, readFileSync, statfsSync, watch } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { attempt, systemCode } from '../base/errors.ts';
import { coveredBy, isAbsence, type Name, pathOf } from './names.ts';

/** The kernel drops events without a word once 16,384 are queued. So many at once may be the rest of such a flood. */
const BURST = 1024;
/** With more names than this, a scan is as quick. */
const MAX_REPORTED = 10_000;
/** ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs. On a network, others write unseen. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e];

/** All watchers share one kernel queue and one allowance. */
const shared = { watches: 0, eventsThisTurn: 0, floods: 0 };

/** Half of the allowance, since the person's editor needs watches too. Only Linux reports a write before it returns. */
const maxWatches = (): number =>
  Number(attempt(() => readFileSync('/proc/sys/fs/inotify/max_user_watches', 'utf8')) ?? 0) / 2;

/** Resolves once every write made before the call has been reported. The second turn is sure to have polled. */
export async function eventsDelivered(): Promise<void> {
  await nextTurn();
  await nextTurn();
}

/** Collects the names that change below a directory. It is a hint: it misses writes through `mmap` or a hard link. */
export class Watcher {
  readonly #watches = new Map<Name, FSWatcher>();
  #reported = new Set<Name>();
  #floods = shared.floods;
  #isWhole = false;
  #allowance: number;

  constructor(private readonly root: string) {
    const isLocal = LOCAL_FILE_SYSTEMS.includes(attempt(() => statfsSync(root).type) ?? 0);
    this.#allowance = isLocal ? maxWatches() : 0;
  }

  /** Whether it has heard of every change since `take`, as far as it can tell. */
  get isWhole(): boolean {
    return this.#isWhole && this.#floods === shared.floods;
  }

  get reported(): ReadonlySet<Name> {
    return this.#reported;
  }

  watches(directory: Name): boolean {
    return this.#watches.has(directory);
  }

  /** Hands over the names so far. */
  take(): Set<Name> {
    const reported = this.#reported;
    this.#reported = new Set();
    return reported;
  }

  /** Drops the watches that may no longer be on the directory of their name. Returns whether there were any. */
  dropStale(reported: Iterable<Name>): boolean {
    const stale = [...reported].map((name) => `${name}/`).filter((name) => this.#watches.has(name));
    if (stale.length > 0) this.#drop(coveredBy(stale));
    return stale.length > 0;
  }

  /** Starts afresh. It is whole again if every directory is then added, and nothing is lost meanwhile. */
  restart(): void {
    this.close();
    this.#floods = shared.floods;
    this.#isWhole = this.#allowance > 0;
  }

  /** Watches a directory, whose name is empty or ends in a slash. Returns whether that is new. */
  add(directory: Name): boolean {
    if (!this.#isWhole || this.#watches.has(directory)) return false;
    if (shared.watches >= this.#allowance) return this.#giveUp();
    try {
      const options = { encoding: 'latin1', persistent: false } as const;
      const watcher = watch(pathOf(this.root, directory), options, (_, name) => this.#hear(directory, name));
      this.#watches.set(
        directory,
        watcher.on('error', () => this.distrust()),
      );
      shared.watches++;
      return true;
    } catch (error) {
      return isAbsence(error) || systemCode(error) === 'EACCES' ? false : this.#giveUp();
    }
  }

  keepOnly(directories: Set<Name>): void {
    this.#drop((name) => !directories.has(name));
  }

  distrust(): void {
    this.#isWhole = false;
  }

  close(): void {
    this.#drop(() => true);
    this.#reported.clear();
    this.distrust();
  }

  /** An event about the watched directory itself has no name, since its path ends in a slash. */
  #hear(directory: Name, child: Name | null): void {
    if (shared.eventsThisTurn++ === 0) setImmediate(() => Object.assign(shared, { eventsThisTurn: 0 }));
    if (shared.eventsThisTurn === BURST) shared.floods++;
    const name = child ? directory + child : directory.slice(0, -1);
    if (name === '' || this.#reported.size === MAX_REPORTED) this.distrust();
    else this.#reported.add(name);
  }

  #giveUp(): false {
    this.#allowance = 0;
    this.close();
    return false;
  }

  #drop(isDropped: (directory: Name) => boolean): void {
    for (const [directory, watcher] of this.#watches) {
      if (!isDropped(directory)) continue;
      watcher.close();
      this.#watches.delete(directory);
      shared.watches--;
    }
  }
}
