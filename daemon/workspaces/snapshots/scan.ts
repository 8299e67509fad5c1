import { constants, type Stats } from 'node:fs';
import { access, realpath } from 'node:fs/promises';
import { formatBytes } from '../../../base/bytes.ts';
import { AgtError, messageOf } from '../../../base/errors.ts';
import { coveredBy, inBatches, inspect, type Name, parentsOf, pathOf } from '../../../system/names.ts';
import { Aborted, type ProgramResult, TooMuchOutput } from '../../../system/run-program.ts';
import { MAX_FILE_BYTES, MAX_FILES, MAX_NEW_BYTES } from '../../../system/tree/limits.ts';
import type { Watcher } from '../../../system/watcher.ts';
import { EMPTY_FILE, EMPTY_TREE, setEntries, splitRecords, type Version } from '../plumbing/git.ts';
import { OverLimit, roomAt } from '../plumbing/limits.ts';
import { dotGitsOf } from './dot-gits.ts';
import type { GitIndex } from './git-index.ts';
import { commonUmask, Modes } from './modes.ts';
import { type Facts, NO_FACTS, type Snapshot, unseenIn } from './snapshot.ts';
import { type Layout, mayHaveEmptied, walk } from './walk.ts';

/** git looks into a nested repository only once the index has an entry below it. The next round removes this one. */
const PLACEHOLDER = '.agt-placeholder';

/** For this many files, one pack takes half the time and a third of the room of an object file for each. */
const PACKED_FROM = 200;
const INTO_ONE_PACK = ['-c', 'core.bigFileThreshold=1', '-c', 'pack.compression=1'];

const STATUS = ['status', '--porcelain', '-z', '--untracked-files=all', '--ignored=matching', '--no-renames'];

/** git fails on a file that shrinks while it is read. After this many failures, files that keep changing are left out. */
const PATIENCE = 2;
const MAX_ATTEMPTS = 6;
/** git compares times in whole seconds, so it misses a `chmod` that comes this soon after a change. */
const RECENT_MS = 2_000;

export interface ScanTarget {
  index: GitIndex;
  /** The latest snapshot, which may be ahead of the index. */
  latest: Snapshot | undefined;
  /** Files to take in even if they are ignored. */
  include: Name[];
  /** Names whose modes may have changed since `latest`. */
  touched: Name[];
  /** Whether `touched` names every change, and no directory has changed. */
  isHintWhole: boolean;
  /** The watcher to add every directory to. */
  watcher: Watcher | undefined;
}

/**
 * Brings agt's index of a directory up to date. With nothing changed, that is one `git status`.
 * `git add -A` would miss the files of nested repositories, and could not say what it left out.
 */
export class Scan {
  /** Whether an ignore file was among the changes. */
  rulesChanged = false;
  /** Files whose modes the next scan must look at again. */
  readonly recent: Name[] = [];
  /** The inodes of files that the scan dropped, and that may have been renamed. */
  missingInodes: number[] = [];

  readonly #repositories: Set<Name>;
  readonly #opened = new Set<Name>();
  readonly #uncaptured = new Map<Name, string>();
  /** What `lstat` said of each name that was looked at. */
  readonly #seen = new Map<Name, Stats | undefined>();
  readonly #removed: Name[] = [];
  #ignored: Name[] = [];
  #dirty = false;
  #bytes = 0;

  constructor(private readonly target: ScanTarget) {
    this.#repositories = new Set(target.latest?.repositories);
  }

  async run(): Promise<Facts & { tree: string }> {
    const { index, touched, isHintWhole } = this.target;
    // `git status` would refresh the entry of a file whose mode alone has changed, and say nothing.
    const stale =
      isHintWhole || !index.snapshot ? '' : (await this.#compare(['diff-files', '--name-only', '-z'])).output;
    await inBatches([...touched, ...splitRecords(stale)], (name) => this.#look(name).catch(() => {}));
    while (await this.#round());
    const layout = this.#mayHaveNewLayout() ? await this.#walk() : undefined;
    const repositories = [...this.#repositories].sort();
    const dotGits = await dotGitsOf(index.root, repositories);
    return {
      tree: index.snapshot && !this.#dirty ? index.snapshot.tree : (await index.git(['write-tree'])).output.trim(),
      ignored: this.#ignored.sort(),
      uncaptured: [...this.#uncaptured].sort(),
      repositories,
      ...(dotGits.length > 0 && { dotGits }),
      ...this.#modesAndEmpty(layout),
    };
  }

  /** True if the round came upon a directory that git has yet to look into. */
  async #round(): Promise<boolean> {
    const { index } = this.target;
    const { changed, deleted, untracked, nested } = await this.#status();
    for (const name of nested) {
      this.#opened.add(name);
      this.#repositories.add(name);
    }
    const forced = await this.#wantedAmongIgnored();
    if (untracked.length > 0 && (await index.count()) - deleted.length + untracked.length > MAX_FILES) {
      throw tooManyFiles();
    }

    const candidates = [...changed, ...untracked, ...forced];
    const holdable = await inBatches(candidates, (name) => this.#canHold(name));
    const added = candidates.filter((_, at) => holdable[at]);
    const removed = [...deleted, ...changed.filter((_, at) => !holdable[at])];
    if (added.length + removed.length + nested.length === 0) return false;
    const bytes = added.reduce((sum, name) => sum + (this.#seen.get(name)?.size ?? 0), 0);
    await this.#checkRoom(bytes);

    if (deleted.length > 0 && untracked.length > 0) this.missingInodes = await index.missingInodes();
    this.#dirty = true;
    this.rulesChanged ||= [...added, ...removed].some((name) => name.endsWith('.gitignore'));
    await setEntries(index.git, [
      ...removed.map((name): [Name, undefined] => [name, undefined]),
      ...nested.map((name): [Name, Version] => [name + PLACEHOLDER, EMPTY_FILE]),
    ]);
    await this.#add(added);
    if (index.snapshot) index.archive.packs.noteStored(bytes);
    const taken = new Set(added);
    this.#ignored = this.#ignored.filter((name) => !taken.has(name));
    for (const name of removed) this.#removed.push(name);
    const nowDirectories = await inBatches(removed, async (name) => (await this.#look(name))?.isDirectory());
    return nested.length > 0 || nowDirectories.includes(true);
  }

  async #add(names: Name[], attempt = 1): Promise<void> {
    if (names.length === 0) return;
    const { index } = this.target;
    const packing = names.length >= PACKED_FROM ? INTO_ONE_PACK : [];
    try {
      const input = `${names.join('\0')}\0`;
      await index.git([...packing, 'update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { input });
    } catch (error) {
      if (error instanceof Aborted || attempt === MAX_ATTEMPTS) throw error;
      const stamps = names.map((name) => stampOf(this.#seen.get(name)));
      const now = await inBatches(names, async (name) => stampOf(await this.#look(name)));
      const changing = names.filter((_, at) => stamps[at] !== now[at]);
      if (changing.length === 0 && attempt > PATIENCE) throw error;
      await index.unlock();
      const dropped = attempt > PATIENCE ? changing : [];
      for (const name of dropped) this.#uncaptured.set(name, stampOf(this.#seen.get(name)));
      await setEntries(
        index.git,
        dropped.map((name) => [name, undefined]),
      );
      await this.#add(
        names.filter((name) => !this.#uncaptured.has(name)),
        attempt + 1,
      );
    }
  }

  /** git reads a file whose times say nothing. If that keeps failing, the recently changed ones are taken in afresh. */
  async #compare(args: string[], attempt = 1): Promise<ProgramResult> {
    const { index } = this.target;
    try {
      return await index.git(args);
    } catch (error) {
      if (error instanceof TooMuchOutput) throw tooManyFiles();
      if (error instanceof Aborted || attempt === MAX_ATTEMPTS) throw error;
      await index.unlock();
      const afresh = attempt > PATIENCE ? this.recent : [];
      await setEntries(
        index.git,
        afresh.map((name) => [name, undefined]),
      );
      return this.#compare(args, attempt + 1);
    }
  }

  async #status() {
    const { output, errors } = await this.#compare([...STATUS, '--ignore-submodules=all']);
    const found: Record<'changed' | 'deleted' | 'untracked' | 'nested', Name[]> = {
      changed: [],
      deleted: [],
      untracked: [],
      nested: [],
    };
    this.#ignored = [];
    for (const record of splitRecords(output)) {
      const [staged, unstaged] = record;
      const name = record.slice(3);
      if (staged === '!') this.#ignored.push(name);
      else if (staged !== '?') {
        this.#dirty ||= staged !== ' ';
        if (unstaged !== ' ') found[unstaged === 'D' ? 'deleted' : 'changed'].push(name);
      } else if (!name.endsWith('/')) found.untracked.push(name);
      else if (!this.#opened.has(name)) found.nested.push(name);
    }
    for (const [, name = ''] of errors.matchAll(/could not open directory '(.+?\/)': /gs)) {
      this.#uncaptured.set(name, 'unreadable');
    }
    return found;
  }

  async #wantedAmongIgnored(): Promise<Name[]> {
    if (this.#ignored.length === 0) return [];
    const { index, include } = this.target;
    const wanted = [...include, ...(await index.tracked.list([...this.#repositories]))].filter(
      coveredBy(this.#ignored),
    );
    const isDirect = await inBatches(wanted, async (name) => {
      const parent = parentsOf(name).at(-1);
      if (parent === undefined) return true;
      const path = pathOf(index.root, parent);
      return (await realpath(path, 'buffer').catch(() => undefined))?.equals(path);
    });
    return wanted.filter((_, at) => isDirect[at]);
  }

  async #canHold(name: Name): Promise<boolean> {
    try {
      const file = await this.#look(name);
      if (!file || file.isDirectory() || this.#uncaptured.has(name)) return false;
      if (file.isSymbolicLink()) return true;
      if (!file.isFile() || file.size > MAX_FILE_BYTES) {
        this.#uncaptured.set(name, stampOf(file));
        return false;
      }
      const isOwnToRead = file.uid === process.getuid?.() && file.mode & 0o400;
      if (!isOwnToRead) await access(pathOf(this.target.index.root, name), constants.R_OK);
      return true;
    } catch (error) {
      this.#uncaptured.set(name, messageOf(error).split(':')[0] ?? '');
      return false;
    }
  }

  async #look(name: Name): Promise<Stats | undefined> {
    const file = await inspect(pathOf(this.target.index.root, name));
    this.#seen.set(name, file);
    if (file?.isFile() && file.ctimeMs > Date.now() - RECENT_MS) this.recent.push(name);
    return file;
  }

  async #checkRoom(bytes: number): Promise<void> {
    this.#bytes += bytes;
    if (this.#bytes > MAX_NEW_BYTES) {
      throw new OverLimit(`it has ${formatBytes(this.#bytes)} of new files that are not ignored`);
    }
    const room = await roomAt(this.target.index.archive.path);
    if (bytes > room) throw new AgtError(`the disk has no room for ${formatBytes(bytes)} more`);
  }

  get #isUnseen(): (name: Name) => boolean {
    return unseenIn({ ignored: this.#ignored, uncaptured: [...this.#uncaptured] });
  }

  #mayHaveNewLayout(): boolean {
    const { index, isHintWhole, latest } = this.target;
    const isUnseen = this.#isUnseen;
    const wasIgnored = latest?.ignored.filter((name) => name.endsWith('/')) ?? [];
    return (
      !isHintWhole ||
      this.rulesChanged ||
      !wasIgnored.every(isUnseen) ||
      [...this.#seen].some(([name, file]) => file?.isDirectory() && !isUnseen(`${name}/`)) ||
      mayHaveEmptied(index.root, this.#removed, isUnseen)
    );
  }

  async #walk(): Promise<Layout> {
    const { index, watcher } = this.target;
    let watchesMore = false;
    const layout = await walk(index.root, this.#isUnseen, (directory) => {
      if (watcher?.add(directory)) watchesMore = true;
    });
    watcher?.keepOnly(new Set(layout.directories.keys()));
    // What was written between `git status` and a new watch is known to neither.
    if (watchesMore) while (await this.#round());
    return layout;
  }

  #modesAndEmpty(layout: Layout | undefined): Pick<Facts, 'umask' | 'modes' | 'empty'> {
    const latest = this.target.latest ?? { ...NO_FACTS, tree: EMPTY_TREE };
    const isUnseen = this.#isUnseen;
    const files = [...this.#seen].map(([name, file]) => {
      const isHeld = file && !file.isDirectory() && !isUnseen(name);
      return [name, isHeld ? file.mode : undefined] as const;
    });
    const seesAll = layout && (latest.umask === null || latest.tree === EMPTY_TREE);
    const modes = new Modes(seesAll ? { umask: commonUmask(files.map(([, mode]) => mode)), modes: [] } : latest);
    for (const [name, mode] of files) modes.note(name, mode);
    if (layout) modes.forgetDirectories();
    for (const [name, mode] of layout?.directories ?? []) if (name) modes.note(name, mode);
    const filled = new Set(files.flatMap(([name, mode]) => (mode === undefined ? [] : parentsOf(name))));
    return { ...modes.facts, empty: (layout ?? latest).empty.filter((name) => !filled.has(name.slice(0, -1))) };
  }
}

const stampOf = (file: Stats | undefined) => `${file?.size} ${file?.mtimeMs}`;

const tooManyFiles = () => new OverLimit(`it has over ${MAX_FILES.toLocaleString('en')} files that are not ignored`);
