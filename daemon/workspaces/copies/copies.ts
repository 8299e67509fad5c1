import { existsSync, readdirSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatBytes } from '../../../base/bytes.ts';
import { AgtError, messageOf, UsageError } from '../../../base/errors.ts';
import { inspect, type Name, textOf } from '../../../system/names.ts';
import { isWithin } from '../../../system/paths.ts';
import { removeDirectory } from '../../../system/remove.ts';
import type { Core } from '../../core/core.ts';
import { type CopyOptions, copyDirectory, flushFileSystem, sizeOf } from '../plumbing/copying.ts';
import { roomAt } from '../plumbing/limits.ts';
import { makePrivateDirectory, writePrivateFile } from '../plumbing/private.ts';
import { openRepository } from '../plumbing/repository-git.ts';
import type { ArchiveHandle, Archives } from '../snapshots/archives.ts';
import { type GitState, restoreGitState } from '../snapshots/git-state.ts';
import { isCopy, type Project } from '../snapshots/project.ts';
import { namesIn, type Snapshot } from '../snapshots/snapshot.ts';
import { apply } from '../writing/apply.ts';
import { deltaBackTo } from '../writing/restore.ts';
import { recordStart } from './copy-repository.ts';
import { detachRepositories } from './repositories.ts';
import { unstage } from './unfinished-runs.ts';

/** Marks a copy that is being made. A copy without a row or this mark is never swept: the database may have been set aside. */
const UNFINISHED = '.unfinished';
const DISCARDED = '.discarded';
/** How often progress is reported. A quicker copy reports none. */
const PROGRESS_MS = 400;
/** How long `remove` waits for the deletion, which then goes on in the background. */
const DELETION_MS = 1_000;

export type Progress = (text: string) => void;

/** The files that copies start with. */
export interface Source extends Project {
  snapshot: Snapshot;
  /** Files in which `snapshot` leaves out the unfinished work of other runs. */
  leftOut: Name[];
  /** A container's copy gets no ignored files. */
  forContainer: boolean;
  /** How the repository was at that time, if that is not now. */
  state?: GitState;
}

export interface MadeCopy {
  root: string;
  start: Snapshot;
  /** What `cp` could not read. */
  unreadable: string[];
}

/** Makes and deletes the directories that forks work in. */
export class Copies {
  readonly #directory: string;

  constructor(
    private readonly core: Core,
    private readonly archives: Archives,
  ) {
    this.#directory = join(archives.state, basename(core.paths.workspaces));
  }

  /** The directories for these conversations, each named by its id. Until `make` has filled them, a crash removes them. */
  async reserve(ids: string[]): Promise<string[]> {
    const roots = ids.map((id) => join(this.#directory, id));
    await makePrivateDirectory(this.#directory);
    for (const root of roots) await writePrivateFile(root + UNFINISHED, '');
    return roots;
  }

  /** Makes identical copies, and hands them to `adopt`. */
  async make(
    handle: ArchiveHandle,
    source: Source,
    roots: string[],
    progress: Progress,
    adopt: (made: MadeCopy[]) => Promise<void>,
  ): Promise<void> {
    let size = 0;
    let files = 0;
    const made: MadeCopy[] = [];
    const ticker = setInterval(() => {
      const which = roots.length > 1 ? `, copy ${Math.min(made.length + 1, roots.length)} of ${roots.length}` : '';
      progress(
        `Copying ${source.root}${size ? ` (${formatBytes(size)})` : ''}${which}: ${files.toLocaleString('en')} files`,
      );
    }, PROGRESS_MS);
    try {
      size = await sizeOf(source.root, this.archives.state);
      const room = await roomAt(this.#directory);
      const options: CopyOptions = {
        // Where blocks can be shared, a copy needs next to no room.
        reflinks: size * roots.length > room ? 'always' : 'auto',
        onFiles: (count) => {
          files += count;
        },
      };
      for (const root of roots) {
        files = 0;
        const making = made[0]
          ? this.#duplicate(handle, made[0], root, options)
          : this.#copySource(handle, source, root, options);
        made.push(
          await making.catch((error) => {
            if (options.reflinks === 'auto') throw error;
            const needed = formatBytes(size * roots.length);
            throw new Error(`it needs ${needed}, and ${this.#directory} has ${formatBytes(room)} of room`);
          }),
        );
      }
      // A power cut would empty the copies' files, and a pick would then empty the person's.
      await flushFileSystem(this.#directory);
      await adopt(made);
      for (const root of roots) await rm(root + UNFINISHED).catch(this.core.log);
    } catch (error) {
      if (error instanceof UsageError) throw error;
      throw new AgtError(`Cannot copy ${source.root}: ${messageOf(error)}. \`agt rm\` frees the room of old forks.`);
    } finally {
      clearInterval(ticker);
    }
  }

  /** `forget` deletes the copy's rows. It runs last, since on a full disk the database needs the room. */
  async remove(home: string, root: string, forget = () => {}): Promise<void> {
    await this.archives.use(home, ({ folder }) =>
      folder(root).exclusively(async () => {
        // Renamed first: picking a half-deleted copy would delete the person's files.
        if (await inspect(root)) await rename(root, root + DISCARDED);
      }),
    );
    await Promise.race([
      removeDirectory(root + DISCARDED).catch(this.core.log),
      sleep(DELETION_MS, undefined, { ref: false }),
    ]);
    await rm(root + UNFINISHED, { force: true });
    forget();
    await this.archives.free(home, root);
  }

  /**
   * Deletes copies that a killed daemon left half made or half deleted. The forks that waited for them go at once, since
   * nobody was told that they exist.
   */
  async sweep(): Promise<void> {
    const names = existsSync(this.#directory) ? readdirSync(this.#directory) : [];
    const unfinished = names.filter((name) => name.endsWith(UNFINISHED)).map((name) => basename(name, UNFINISHED));
    const orphans = unfinished.filter((id) => !this.core.store.workspaces.copyOf(id));
    for (const id of orphans) this.#deleteFork(id);
    const leftovers = names.filter((name) => name.endsWith(UNFINISHED) || name.endsWith(DISCARDED));
    for (const name of [...orphans, ...leftovers]) await removeDirectory(join(this.#directory, name));
  }

  #deleteFork(id: string): void {
    const { conversations } = this.core.store;
    const fork = conversations.get(id);
    if (!fork || !isWithin(join(this.#directory, id), fork.workspace)) return;
    conversations.delete(id);
    const parent = conversations.get(fork.parent ?? '');
    if (parent?.kind === 'race' && conversations.children(parent.id).length === 0) conversations.delete(parent.id);
  }

  async #copySource(
    { archive, folder }: ArchiveHandle,
    source: Source,
    root: string,
    options: CopyOptions,
  ): Promise<MadeCopy> {
    const ignored = source.forContainer
      ? [...source.snapshot.ignored, ...(await folder(source.root).snapshot()).ignored]
      : [];
    const except = [this.archives.state, ...ignored.map((name) => resolve(source.root, textOf(name)))];
    const unreadable = await copyDirectory(source.root, root, { ...options, except });
    const repositories = await detachRepositories(source, root, options);
    if (source.state) await restoreGitState(archive, source.home, root, source.state);
    if (!isCopy(source)) await this.#prepareRepositories(source, root, repositories);
    // The source is live, and may have moved on from the snapshot, also while it was being copied.
    await folder(root).reset(source.snapshot);
    const { now, ...delta } = await deltaBackTo(folder(root), source.snapshot);
    if (namesIn(delta).length === 0) return { root, start: now, unreadable };
    await apply(this.core.store, folder(root), delta);
    return { root, start: await folder(root).scan(), unreadable };
  }

  /** A repository that git cannot read is copied all the same. A pick or `rm` says so, where it matters. */
  async #prepareRepositories({ home, leftOut }: Source, root: string, directories: string[]): Promise<void> {
    for (const directory of directories) {
      const repository = await openRepository({ home, root }, 'write', directory);
      if (!repository) continue;
      if (directory === root) await unstage(repository.git, leftOut).catch(this.core.log);
      await recordStart(repository).catch(this.core.log);
    }
  }

  async #duplicate({ folder }: ArchiveHandle, first: MadeCopy, root: string, options: CopyOptions): Promise<MadeCopy> {
    await copyDirectory(first.root, root, options);
    await folder(root).reset(first.start);
    return { ...first, root, start: await folder(root).scan() };
  }
}
