import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { yieldIfDue } from '../../base/yield.ts';
import { CHUNK_BYTES, type Piece, type State, type TreeEntry } from '../../protocol/machine.ts';
import { coveredBy, directoryOf, isAbsence, type Name, parentsOf, pathOf } from '../names.ts';
import { eventsDelivered, type Watcher } from '../watcher.ts';
import { type Applying, applyPieces, checkName, isReachable } from './apply.ts';
import { Ignores } from './ignores.ts';
import { isGitDirectory, MAX_FILE_BYTES } from './limits.ts';

/** File times are this coarse, so a later write to a file that is younger may leave them as they are. */
const RECENT_MS = 50;
/** What a piece adds to a message, besides its data. */
const PIECE_BYTES = 200;
/** A smaller file is read in less time than it takes to hand it to a thread. */
const SMALL_BYTES = 256 * 1024;

/** The state of a file that is too big or cannot be read. It equals no state that is ever sent. */
export const UNREADABLE = 'unreadable';

export interface Changes {
  /** Removals come first, from the inside out. */
  changed: TreeEntry[];
  /** Files that are too big or unreadable, and the git directories of nested repositories. They count as unchanged. */
  skipped: Name[];
}

const isDirectory = (state: State | null) => state?.startsWith('directory') === true;
const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats) => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
const modeOf = ({ mode }: Stats) => (mode & 0o777).toString(8);
const fileState = (mode: string, bytes: Buffer) => `file ${mode} ${createHash('sha1').update(bytes).digest('base64')}`;
const read = async (path: Buffer, { size } = lstatSync(path)) =>
  size < SMALL_BYTES ? readFileSync(path) : readFile(path);

/** One of two directories that are kept alike. It follows what is not ignored, what is in the base, and what it is told to. */
export class Tree {
  /** What both sides had when they last agreed. */
  readonly base = new Map<Name, State>();
  readonly #followed = new Set<Name>();
  #hashed = new Map<Name, { stamp: string; state: State }>();

  /** With a `watcher` of the root, `reportedChanges` is quick. */
  constructor(
    readonly root: string,
    private readonly watcher?: Watcher,
  ) {}

  /** Records that both sides now have these. */
  agree(pieces: Piece[]): void {
    for (const { name, state, more } of pieces) {
      if (state === null) this.base.delete(name);
      else if (!more) this.base.set(name, state);
    }
  }

  /** Follows these names from now on, even if they are ignored. */
  follow(names: Iterable<Name>): void {
    for (const name of names) {
      if (this.#followed.has(name)) continue;
      if (!this.base.has(name)) this.watcher?.distrust();
      for (const each of [name, ...parentsOf(name)]) this.#followed.add(each);
    }
  }

  /** How the directory differs from the base. */
  changes(): Promise<Changes> {
    this.watcher?.restart();
    return this.#compare(undefined);
  }

  /** As `changes`, but only where the watcher has heard of any since the last look, whose changes must be in the base. */
  async reportedChanges(): Promise<Changes> {
    await eventsDelivered();
    const reported = this.watcher?.isWhole ? [...this.watcher.take()] : undefined;
    if (!reported || reported.some((name) => name.endsWith('.gitignore'))) return this.changes();
    this.watcher?.dropStale(reported);
    const isInside = coveredBy(reported.map((name) => `${name}/`));
    return this.#compare(reported.filter((name) => !isInside(name)).sort());
  }

  /** The changes with their content, a message's worth at a time. A file is sent as it is when it is read. */
  async *batches(changed: TreeEntry[]): AsyncGenerator<Piece[], undefined> {
    let batch: Piece[] = [];
    let size = 0;
    for (const { name, state } of changed) {
      await yieldIfDue();
      for await (const piece of this.#piecesOf(name, state)) {
        batch.push(piece);
        size += PIECE_BYTES + (piece.data?.length ?? 0);
        if (size < CHUNK_BYTES) continue;
        yield batch;
        batch = [];
        size = 0;
      }
    }
    if (batch.length > 0) yield batch;
  }

  /** What this side has at those of the other side's changes that both sides have changed, in different ways. */
  async conflicts(incoming: Piece[]): Promise<TreeEntry[]> {
    const conflicts: TreeEntry[] = [];
    for (const { name, state, more } of incoming) {
      if (more) continue;
      await yieldIfDue();
      checkName(name);
      const present = await this.#stateAt(name);
      // Removing a directory, or changing its mode, loses nothing that is in it.
      const isHarmless = isDirectory(present) && (state === null || isDirectory(state));
      const isExpected = present === state || present === (this.base.get(name) ?? null);
      if (!isHarmless && !isExpected) conflicts.push({ name, state: present });
    }
    return conflicts;
  }

  /** Writes the other side's changes, and adds them to the base. Returns the names in conflict, which it leaves alone. */
  async receive(pieces: Piece[], options: Omit<Applying, 'mayReplace'>): Promise<Set<Name>> {
    const mayReplace = async (entry: TreeEntry) => (await this.conflicts([entry])).length === 0;
    const refused = new Set(await applyPieces(this.root, pieces, { ...options, mayReplace }));
    this.agree(pieces.filter(({ name }) => !refused.has(name)));
    return refused;
  }

  /** Looks at `tops` and what is below them, or else at everything. */
  async #compare(tops: Name[] | undefined): Promise<Changes> {
    const present = new Map<Name, State>();
    const skipped: Name[] = [];
    const hashed = this.#hashed;
    if (!tops) this.#hashed = new Map();

    const enter = async (directory: Name, outer: Ignores) => {
      this.watcher?.add(directory);
      const children = readdirSync(pathOf(this.root, directory), 'latin1');
      const ignores = children.includes('.gitignore') ? outer.within(directory) : outer;
      for (const child of children) await visit(directory + child, ignores);
    };
    const visit = async (name: Name, ignores: Ignores) => {
      if (name === '.git') return;
      await yieldIfDue();
      try {
        const stats = lstatSync(pathOf(this.root, name));
        const isFollowed = this.base.has(name) || this.#followed.has(name);
        if (!isFollowed && ignores.has(stats.isDirectory() ? `${name}/` : name)) return;
        if (isGitDirectory(basename(name))) return void skipped.push(name);
        const state = await this.#stateOf(name, stats, hashed.get(name));
        if (state) present.set(name, state);
        if (stats.isDirectory()) await enter(`${name}/`, ignores);
      } catch (error) {
        if (!isAbsence(error)) skipped.push(name);
      }
    };
    if (tops) {
      const ignoresIn = Ignores.byDirectory(this.root);
      for (const name of tops) await visit(name, ignoresIn(directoryOf(name)));
    } else if (attempt(() => lstatSync(this.root).isDirectory())) await enter('', Ignores.of(this.root));
    else this.watcher?.distrust();

    const isSkipped = coveredBy(skipped.flatMap((name) => [name, `${name}/`]));
    const removed = this.#namesAt(tops).filter((name) => !present.has(name) && !isSkipped(name));
    removed.sort().reverse();
    const written = [...present].filter(([name, state]) => this.base.get(name) !== state);
    return {
      changed: [
        ...removed.map((name) => ({ name, state: null })),
        ...written.map(([name, state]) => ({ name, state })),
      ],
      skipped,
    };
  }

  /** What the base has at or below `tops`. */
  #namesAt(tops: Name[] | undefined): Name[] {
    if (!tops) return [...this.base.keys()];
    const directories = tops.filter((name) => isDirectory(this.base.get(name) ?? null)).map((name) => `${name}/`);
    const inside = directories.length > 0 ? [...this.base.keys()].filter(coveredBy(directories)) : [];
    return [...tops.filter((name) => this.base.has(name)), ...inside];
  }

  async *#piecesOf(name: Name, listed: State | null): AsyncGenerator<Piece> {
    const [kind, mode = ''] = listed?.split(' ') ?? [];
    if (kind !== 'file') return yield { name, state: listed };
    const bytes = await read(pathOf(this.root, name)).catch(() => undefined);
    if (!bytes || bytes.length > MAX_FILE_BYTES) return;
    const state = fileState(mode, bytes);
    for (let offset = 0; offset === 0 || offset < bytes.length; offset += CHUNK_BYTES) {
      const end = offset + CHUNK_BYTES;
      yield { name, state, offset, data: bytes.toString('base64', offset, end), more: end < bytes.length };
    }
  }

  async #stateAt(name: Name): Promise<State | null> {
    try {
      const stats = isReachable(this.root, name) && lstatSync(pathOf(this.root, name), { throwIfNoEntry: false });
      return (stats && (await this.#stateOf(name, stats, this.#hashed.get(name)))) || null;
    } catch (error) {
      return isAbsence(error) ? null : UNREADABLE;
    }
  }

  /** Undefined for a socket or the like. */
  async #stateOf(name: Name, stats: Stats, known?: { stamp: string; state: State }): Promise<State | undefined> {
    const path = pathOf(this.root, name);
    if (stats.isDirectory()) return `directory ${modeOf(stats)}`;
    if (stats.isSymbolicLink()) return `link ${readlinkSync(path, 'latin1')}`;
    if (!stats.isFile()) return undefined;
    if (stats.size > MAX_FILE_BYTES) throw new RangeError(`${name} is too big`);
    const stamp = stampOf(stats);
    const isSettled = stats.ctimeMs < Date.now() - RECENT_MS;
    const state = known?.stamp === stamp ? known.state : fileState(modeOf(stats), await read(path, stats));
    if (isSettled) this.#hashed.set(name, { stamp, state });
    return state;
  }
}
