import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { Mutex } from '../../base/mutex.ts';
import { yieldIfDue } from '../../base/yield.ts';
import { directoryOf, nameOf, textOf } from '../../system/names.ts';
import { eventsDelivered, Watcher } from '../../system/watcher.ts';
import { secretFilesAmong } from '../core/secret-files.ts';
import { tryLstat } from '../sandbox/mounts.ts';

/** Those nearest the top come first. A project of 200,000 files has about as many, and a home directory more. */
const MAX_DIRECTORIES = 20_000;
/** A second change within this time may leave a directory's own time as it was, on the coarsest file systems. */
const CLOCK_TICK_MS = 2000;

/** What is installed or cached is public, and can be larger than all the rest. */
const skipped = new Set(['.git', 'node_modules', 'site-packages', '__pycache__']);

/** Paths below the root. A directory's ends in a slash. */
interface Listing {
  /** For a directory that is not watched. Undefined if it could have changed again without its time showing it. */
  version: string | undefined;
  directories: string[];
  files: string[];
  hasGit: boolean;
}

/** Absolute paths. */
interface Found {
  files: string[];
  /** Each `.git`, whether a directory or a file that points to one. */
  repositories: string[];
}

/** Keeps track of the secret files and the repositories below a directory, ignored or not. */
export class SecretTree {
  #listings = new Map<string, Listing>();
  #found: Found = { files: [], repositories: [] };
  readonly #watcher: Watcher;
  readonly #turns = new Mutex();

  constructor(private readonly root: string) {
    this.#watcher = new Watcher(root);
  }

  /** Takes in every change that was made before the call. */
  find(): Promise<Found> {
    return this.#turns.run(async () => {
      await eventsDelivered();
      const reported = this.#watcher.take();
      const hasMoved = this.#watcher.dropStale(reported);
      const changed = [...reported].map(textOf).filter((name) => this.#matters(name));
      for (const name of changed) this.#listings.delete(directoryOf(name));
      if (!this.#watcher.isWhole || hasMoved || changed.length > 0) await this.#walk();
      return this.#found;
    });
  }

  close(): void {
    this.#watcher.close();
  }

  #matters(name: string): boolean {
    if (basename(name) === '.git' || secretFilesAmong([name]).length > 0) return true;
    return this.#listings.has(`${name}/`) || (tryLstat(join(this.root, name))?.isDirectory() ?? false);
  }

  async #walk(): Promise<void> {
    if (!this.#watcher.isWhole) this.#watcher.restart();
    const listings = new Map<string, Listing>();
    const found: Found = { files: [], repositories: [] };
    const queue = [''];
    for (const directory of queue) {
      if (listings.size === MAX_DIRECTORIES) break;
      await yieldIfDue();
      const listing = this.#listingOf(directory);
      listings.set(directory, listing);
      for (const each of listing.directories) queue.push(each);
      for (const each of listing.files) found.files.push(join(this.root, each));
      if (listing.hasGit) found.repositories.push(join(this.root, directory, '.git'));
    }
    this.#watcher.keepOnly(new Set([...listings.keys()].map(nameOf)));
    this.#listings = listings;
    this.#found = found;
  }

  #listingOf(directory: string): Listing {
    const known = this.#listings.get(directory);
    const name = nameOf(directory);
    if (known && this.#watcher.watches(name)) return known;
    this.#watcher.add(name);
    const path = `${this.root}/${directory}`;
    const version = this.#watcher.watches(name) ? undefined : versionOf(path);
    if (version && known?.version === version) return known;

    // No program of the agent's can list a directory that the daemon cannot.
    const entries = attempt(() => readdirSync(path, { withFileTypes: true })) ?? [];
    const directories = entries.filter((entry) => entry.isDirectory() && !skipped.has(entry.name));
    return {
      version,
      directories: directories.map(({ name }) => `${directory}${name}/`),
      files: secretFilesAmong(entries.filter((entry) => !entry.isDirectory()).map(({ name }) => directory + name)),
      hasGit: entries.some(({ name }) => name === '.git'),
    };
  }
}

function versionOf(directory: string): string | undefined {
  const stats = tryLstat(directory);
  return stats && Date.now() - stats.ctimeMs > CLOCK_TICK_MS ? `${stats.ino} ${stats.ctimeMs}` : undefined;
}
