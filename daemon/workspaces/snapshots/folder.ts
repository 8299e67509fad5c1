import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { AgtError, attempt } from '../../../base/errors.ts';
import { Mutex } from '../../../base/mutex.ts';
import { coveredBy, inspect, type Name, nameOf } from '../../../system/names.ts';
import { Aborted } from '../../../system/run-program.ts';
import { eventsDelivered, Watcher } from '../../../system/watcher.ts';
import { OverLimit, whyNoProject } from '../plumbing/limits.ts';
import type { Archive } from './archive.ts';
import { amend, type Capture, capture } from './capture.ts';
import { GitIndex } from './git-index.ts';
import { isCopy, type Project } from './project.ts';
import { Scan } from './scan.ts';
import { Sidecars } from './sidecar.ts';
import { NO_FACTS, type Snapshot } from './snapshot.ts';
import { withIgnored } from './with-ignored.ts';

/** Watches outlast a run by this much, since setting them up again costs a walk and a second scan. */
const WATCH_MS = 5 * 60_000;

/** Finding out that a directory is over a limit can take seconds, so the verdict stands for this many times as long. */
const OVER_LIMIT_FACTOR = 100;

/** A scan was given up because its run was stopped. */
export class Stopped extends Aborted {}

export interface ScanOptions {
  /** Files that this one snapshot holds even if they are ignored. */
  include?: Name[];
  /** Drop files that have become ignored. Not for the middle of a run, where that would hide its edits to them. */
  tidy?: boolean;
  /** A missing directory is then an empty one, and no error. */
  mayBeGone?: boolean;
}

/** A directory that is snapshotted: the person's, or a copy. */
export class Folder {
  /** The last snapshot that was taken. A capture moves it ahead of the index. */
  latest: Snapshot | undefined;
  readonly root: string;
  sidecars: Sidecars;
  readonly #index: GitIndex;
  readonly #mutex = new Mutex();
  /** How many pieces of work, each of which may scan, are under way or waiting. */
  #scanners = 0;
  #next: Promise<Snapshot> | undefined;
  #mayHoldIgnored = true;
  readonly #ignoredDirectories = new Map<string, boolean>();
  #watcher: Watcher | undefined;
  #unwatching: NodeJS.Timeout | undefined;
  #inode: number | undefined;
  /** Files that were stored from captures since the last scan. */
  #taken = new Set<Name>();
  /** Files that git may wrongly take for unchanged in mode. */
  #recent: Name[] = [];
  #unreported = new Set<Name>();
  #missingInodes: number[] = [];
  #overLimit: { error: OverLimit; until: number } | undefined;

  /** `state` is agt's own directory, which is left out if it lies inside. */
  constructor(
    readonly archive: Archive,
    readonly project: Project,
    state: string,
  ) {
    const { root } = project;
    const indexDirectory = join(archive.path, 'folders', isCopy(project) ? basename(root) : 'home');
    this.root = root;
    this.#index = new GitIndex(archive, project, indexDirectory, state);
    this.sidecars = new Sidecars(archive, project);
  }

  /** Runs `work` while nothing else snapshots or changes this directory through agt. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    this.#scanners++;
    return this.#mutex.run(() => work().finally(() => this.#scanners--));
  }

  /** Snapshots the directory. Callers that ask before the next scan begins share its result. */
  snapshot(): Promise<Snapshot> {
    this.#next ??= this.exclusively(() => {
      this.#next = undefined;
      return this.scan();
    });
    return this.#next;
  }

  /** As `snapshot`, from within `exclusively`. */
  async scan(options: ScanOptions = {}): Promise<Snapshot> {
    this.sidecars.noteTouched(undefined);
    return withIgnored(this.archive, this.root, await this.#scan(options), options.include ?? []);
  }

  async #scan(options: ScanOptions): Promise<Snapshot> {
    const why = whyNoProject(this.root);
    if (why) throw new OverLimit(why);
    const began = Date.now();
    if (this.#overLimit && this.#overLimit.until > began) throw this.#overLimit.error;
    const top = await inspect(this.root);
    if (!top?.isDirectory()) return this.#scanGone(options);
    if (top.ino !== this.#inode) this.#watcher?.distrust();
    this.#inode = top.ino;
    try {
      await this.#index.open();
      return await this.#update(options);
    } catch (error) {
      const until = began + (Date.now() - began) * OVER_LIMIT_FACTOR;
      if (error instanceof OverLimit) this.#overLimit = { error, until };
      if (error instanceof OverLimit || error instanceof Aborted) throw error;
      // A crash left the index locked, or ahead of the archive.
      await this.#index.reset(this.#index.snapshot);
      return this.#update(options);
    }
  }

  /** Makes the next scan find out afresh whether the directory is over a limit. */
  forgetLimit(): void {
    this.#overLimit = undefined;
  }

  /** Follows changes from the next scan on, which makes captures possible. */
  watch(): void {
    clearTimeout(this.#unwatching);
    this.#watcher ??= new Watcher(this.root);
  }

  unwatchLater(): void {
    clearTimeout(this.#unwatching);
    if (this.#watcher) this.#unwatching = setTimeout(() => this.#unwatch(), WATCH_MS).unref();
  }

  /** Whether the watcher knows of changes that no snapshot has yet. */
  get hasReported(): boolean {
    return this.#watcher?.isWhole === true && this.#watcher.reported.size > 0;
  }

  /** Reads what has changed, if that is known and little. Call it after `eventsDelivered`, and `store` it at once. */
  capture(): Capture | undefined {
    const watcher = this.#watcher;
    if (!watcher?.isWhole || !this.latest || this.#scanners > 0) return undefined;
    if (attempt(() => lstatSync(this.root).ino) !== this.#inode) return undefined;
    if ([...watcher.reported].some((name) => watcher.watches(`${name}/`))) return undefined;
    const captured = capture(this.root, watcher.reported, this.latest);
    if (captured) this.sidecars.noteTouched(watcher.take());
    return captured;
  }

  /** Gives `work` its turn, and the means to make a snapshot of a capture. */
  store<T>(captured: Capture, work: (take: () => Promise<Snapshot>) => Promise<T>): Promise<T> {
    return this.#mutex.run(() => work(() => this.#amend(captured)));
  }

  /** Files that scans have found changed, though the watcher said nothing. So it is not known when they changed. */
  takeUnreported(): Set<Name> {
    const unreported = this.#unreported;
    this.#unreported = new Set();
    return unreported;
  }

  /** The inodes of known files that have lately lost their names. Call it from within `exclusively` or `store`. */
  async missingInodes(): Promise<Set<number>> {
    return new Set([...this.#missingInodes, ...(await this.#index.missingInodes())]);
  }

  /** Makes a scan that hangs fail. */
  abort(): void {
    this.#index.abort(new Stopped('the run was stopped first'));
  }

  /** Whether the ignore rules leave out this directory. The answer is kept, since every run's start asks. */
  async ignores(directory: string): Promise<boolean> {
    const answer =
      this.#ignoredDirectories.get(directory) ??
      (await this.exclusively(async () => {
        await this.#index.open();
        return this.#index.ignores(nameOf(directory));
      }));
    this.#ignoredDirectories.set(directory, answer);
    return answer;
  }

  /** Starts afresh, tracking the files of `snapshot`. */
  async reset(snapshot: Snapshot): Promise<void> {
    this.rest();
    await this.#index.reset(snapshot);
  }

  async forget(): Promise<void> {
    this.rest();
    this.#unwatch();
    await this.#index.delete();
  }

  /** Lets go of what only memory refers to, before garbage is collected. */
  rest(): void {
    this.latest = undefined;
    this.sidecars = new Sidecars(this.archive, this.project);
    this.#watcher?.distrust();
  }

  #unwatch(): void {
    this.#watcher?.close();
    this.#watcher = undefined;
  }

  async #scanGone({ mayBeGone }: ScanOptions): Promise<Snapshot> {
    if (!mayBeGone) throw new AgtError(`${this.root} is gone`);
    this.#watcher?.distrust();
    await this.archive.create();
    this.latest = await this.archive.save({ ...NO_FACTS, tree: await this.archive.buildTree([]), gone: true });
    await this.#index.delete();
    return this.latest;
  }

  async #amend(captured: Capture): Promise<Snapshot> {
    const { archive, latest } = this;
    try {
      if (!latest) throw new AgtError('an earlier checkpoint failed');
      if (captured.size === 0) return latest;
      this.latest = await amend(latest, captured, { archive, git: this.#index.git, taken: this.#taken });
      return this.latest;
    } catch (error) {
      this.rest();
      throw error;
    }
  }

  async #update({ tidy }: ScanOptions): Promise<Snapshot> {
    const index = this.#index;
    const watcher = this.#watcher;
    if (tidy && index.snapshot && this.#mayHoldIgnored) {
      await index.dropIgnored();
      this.#mayHoldIgnored = false;
    }
    await eventsDelivered();
    const latest = index.snapshot && (this.latest ?? index.snapshot);
    const reported = watcher?.isWhole && latest ? watcher.take() : undefined;
    if (!reported) watcher?.restart();
    const scan = new Scan({
      index,
      latest,
      include: tidy ? [] : [...this.#taken],
      touched: [...this.#recent, ...this.#taken, ...(reported ?? [])],
      isHintWhole: reported !== undefined && !watcher?.dropStale(reported),
      watcher,
    });
    try {
      const snapshot = await this.archive.save(await scan.run());
      await index.hold(snapshot);
      if (reported && latest) await this.#noteUnreported(latest, snapshot, reported);
      this.#mayHoldIgnored = latest !== undefined && (this.#mayHoldIgnored || scan.rulesChanged);
      if (scan.rulesChanged) this.#ignoredDirectories.clear();
      this.latest = snapshot;
      this.#taken = new Set();
      this.#recent = scan.recent;
      this.#missingInodes = scan.missingInodes;
      return snapshot;
    } catch (error) {
      watcher?.distrust();
      throw error;
    }
  }

  async #noteUnreported(from: Snapshot, to: Snapshot, reported: Set<Name>): Promise<void> {
    if (from.tree === to.tree) return;
    const { changes } = await this.archive.delta(from, to);
    if (!this.#watcher?.isWhole) return;
    const names = [...reported, ...this.#watcher.reported];
    const isReported = coveredBy(names.flatMap((name) => [name, `${name}/`]));
    for (const { name, blind } of changes) if (!blind && !isReported(name)) this.#unreported.add(name);
  }
}
