import type { Stats } from 'node:fs';
import { extname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { IgnoredVersion } from '../../../storage/change-sets.ts';
import { coveredBy, inBatches, inspect, type Name, pathOf } from '../../../system/names.ts';
import { MAX_FILE_BYTES } from '../../../system/tree/limits.ts';
import { EMPTY_TREE, type Version } from '../plumbing/git.ts';
import type { Archive } from './archive.ts';
import { databaseOf, databasesAmong, holdsData } from './databases.ts';
import { filesIn } from './delta.ts';
import { STAGING_PREFIX } from './git-index.ts';

/** Room for settings and small databases, but not for a build that puts its output beside the sources. */
const MAX_FILES = 1_000;
const MAX_BYTES = 200 * 1024 * 1024;
/** A big file that changes between calls this often in a run is a server's log or database. Storing it would slow each step. */
const MAX_CHANGES_BETWEEN_CALLS = 5;
/** Storing a file of up to this size takes little longer than starting git. */
const SMALL_BYTES = 1024 * 1024;
/** How often a database is copied, if it keeps being written meanwhile. */
const MAX_COPY_ATTEMPTS = 3;

export interface IgnoredState {
  /** A git tree of `files`, which keeps their content from being collected. */
  tree: string;
  files: (IgnoredVersion & { name: Name })[];
  /** Ignored directories, and ignored files that are past the limits or unreadable. */
  unheld: Name[];
  /** For the unheld files that were looked at: a stamp that changes when the file does. */
  stamps?: [Name, string][];
}

export const NO_IGNORED: IgnoredState = { tree: EMPTY_TREE, files: [], unheld: [], stamps: [] };

/** Keeps copies of the ignored files that lie outside ignored directories, and of any that a file tool changes. */
export class IgnoredFiles {
  #state = NO_IGNORED;
  /** The snapshot's list of ignored names that `#state` was made from. */
  #listed: Name[] = [];
  /** What `lstat` said of each file when it was last stored or passed over. */
  #seen = new Map<Name, Stats>();
  readonly #written = new Set<Name>();
  /** The written files that `#listed` covers, unless that is yet to be worked out. */
  #writtenIgnored: Name[] | undefined;
  readonly #changesBetweenCalls = new Map<Name, number>();

  constructor(
    private readonly archive: Archive,
    private readonly root: string,
  ) {}

  beginRun(): void {
    this.#written.clear();
    this.#writtenIgnored = [];
    this.#changesBetweenCalls.clear();
  }

  /** Covers a file that a file tool is about to change, even inside an ignored directory. */
  willWrite(name: Name): void {
    this.#written.add(name);
    this.#writtenIgnored = undefined;
  }

  /**
   * `listed` is what the latest snapshot ignores, and `touched` what may have changed since the last update, if that is
   * known. Returns the same object if nothing has changed.
   */
  async update(listed: Name[], touched: Set<Name> | undefined, isBetweenCalls: boolean): Promise<IgnoredState> {
    const mayHaveChanged = (name: Name) => !touched || touched.has(name) || this.#written.has(name);
    const isSameList = listed === this.#listed || isDeepStrictEqual(listed, this.#listed);
    const written = (isSameList && this.#writtenIgnored) || [...this.#written].filter(coveredBy(listed));
    this.#writtenIgnored = written;
    const isUntouched = touched && written.length === 0 && ![...touched].some((name) => this.#seen.has(name));
    if (isSameList && isUntouched) return this.#state;

    // A file that has just stopped being ignored is read once more, since the same call may have overwritten it.
    const wasListed = this.#listed.filter((name) => this.#seen.has(name));
    const names = [...new Set([...written, ...rarestFirst(listed), ...wasListed])].slice(0, MAX_FILES);
    const databases = databasesAmong([...names, ...this.#seen.keys()]);
    const inDatabases = names.filter((name) => databases.has(databaseOf(name)));
    const found = await inBatches(names, async (name): Promise<[Name, Stats | undefined]> => {
      const last = this.#seen.get(name);
      const isCurrent = last && !mayHaveChanged(name) && !databases.has(databaseOf(name));
      return [name, isCurrent ? last : await this.#look(name, last)];
    });
    if (isBetweenCalls) this.#countChanges(found);
    const { seen, stored } = await this.#storeAtRest(new Map(found), inDatabases);
    const held = new Set(stored.files.map(({ name }) => name));
    const unheld = [...new Set([...listed, ...seen.keys()])].filter(
      (name) => !held.has(name) && !name.startsWith(STAGING_PREFIX),
    );
    const stamps = [...seen].flatMap(([name, file]): [Name, string][] =>
      held.has(name) || !file.isFile() ? [] : [[name, stampOf(file)]],
    );
    const state = { tree: stored.tree, files: stored.files, unheld, stamps };
    this.#seen = seen;
    this.#listed = listed;
    if (!isDeepStrictEqual(state, this.#state)) this.#state = state;
    return this.#state;
  }

  /** Returns `last` itself if the file has not changed. */
  async #look(name: Name, last: Stats | undefined): Promise<Stats | undefined> {
    const file = await inspect(pathOf(this.root, name)).catch(() => undefined);
    return file && last && stampOf(file) === stampOf(last) ? last : file;
  }

  #countChanges(found: [Name, Stats | undefined][]): void {
    for (const [name, file] of found) {
      if (!file || file.size <= SMALL_BYTES || file === (this.#seen.get(name) ?? file)) continue;
      this.#changesBetweenCalls.set(name, (this.#changesBetweenCalls.get(name) ?? 0) + 1);
    }
  }

  /** A database that is written while it is copied is copied again, and in the end left out. */
  async #storeAtRest(found: Map<Name, Stats | undefined>, inDatabases: Name[]) {
    const isTooBusy = (name: Name) =>
      (this.#changesBetweenCalls.get(name) ?? 0) > MAX_CHANGES_BETWEEN_CALLS && !this.#written.has(name);
    const leftOut = new Set([...found.keys()].filter(isTooBusy).map(databaseOf));
    for (let attempts = 1; ; attempts++) {
      const seen = new Map([...found].flatMap(([name, file]) => (file ? [[name, file] as const] : [])));
      const stored = await this.#store(seen, withinLimits(seen, leftOut));
      const copied = inDatabases.filter((name) => holdsData(name) && !leftOut.has(databaseOf(name)));
      await inBatches(copied, async (name) => found.set(name, await this.#look(name, seen.get(name))));
      const torn = copied.filter((name) => found.get(name) !== seen.get(name));
      if (torn.length === 0) return { seen, stored };
      if (attempts >= MAX_COPY_ATTEMPTS) for (const name of torn) leftOut.add(databaseOf(name));
    }
  }

  async #store(seen: Map<Name, Stats>, names: Name[]): Promise<Pick<IgnoredState, 'tree' | 'files'>> {
    const { archive, root } = this;
    const before = new Map(this.#state.files.map((file) => [file.name, file]));
    const unchanged = names.flatMap((name) => (seen.get(name) === this.#seen.get(name) && before.get(name)) || []);
    if (unchanged.length === names.length && names.length === before.size) return this.#state;
    const kept = new Set(unchanged.map(({ name }) => name));
    const fresh = names.filter((name) => !kept.has(name));
    const entries = unchanged.map(({ name, version }): [Name, Version] => [name, version]);
    const tree = await archive.buildTree(entries, undefined, { root, names: fresh });
    archive.packs.noteStored(fresh.reduce((sum, name) => sum + (seen.get(name)?.size ?? 0), 0));
    const files = [...(await filesIn(archive.git, tree))].map(([name, version]) => {
      const { mode = 0, mtimeMs = 0 } = seen.get(name) ?? {};
      return { name, version, mode: mode & 0o777, mtime: mtimeMs };
    });
    return { tree, files };
  }
}

const stampOf = ({ ino, size, ctimeMs }: Stats): string => `${ino} ${size} ${ctimeMs}`;

/** Of a database's files, all or none. */
function withinLimits(files: Map<Name, Stats>, leftOut: Set<Name>): Name[] {
  const omitted = new Set(leftOut);
  let room = MAX_BYTES;
  for (const [name, file] of files) {
    const fits = (file.isFile() || file.isSymbolicLink()) && file.size <= Math.min(room, MAX_FILE_BYTES);
    if (!fits) omitted.add(databaseOf(name));
    else if (!omitted.has(databaseOf(name))) room -= file.size;
  }
  return [...files.keys()].filter((name) => !omitted.has(databaseOf(name)));
}

/** The files among these names, with a `.env` or a `dev.db` ahead of a thousand `.o` files. */
function rarestFirst(listed: Name[]): Name[] {
  const files = listed.filter((name) => !name.endsWith('/'));
  const counts = new Map<string, number>();
  for (const extension of files.map(extname)) counts.set(extension, (counts.get(extension) ?? 0) + 1);
  return files
    .map((name) => ({ name, count: counts.get(extname(name)) ?? 0 }))
    .sort((a, b) => a.count - b.count)
    .map(({ name }) => name);
}
