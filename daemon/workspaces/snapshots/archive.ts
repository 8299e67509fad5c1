import { createHash } from 'node:crypto';
import { mkdtemp, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { AgtError } from '../../../base/errors.ts';
import { flush } from '../../../system/durable.ts';
import { inBatches, inspect, type Name } from '../../../system/names.ts';
import { Aborted } from '../../../system/run-program.ts';
import { type Git, gitWith, makeGitDirectory, setEntries, type Version } from '../plumbing/git.ts';
import { lfsBeside } from '../plumbing/lfs.ts';
import { makePrivateDirectory, writePrivateFile } from '../plumbing/private.ts';
import { deltaOf } from './delta.ts';
import { Packs } from './packs.ts';
import { type Delta, type Facts, NO_DELTA, NO_FACTS, type Snapshot } from './snapshot.ts';

interface FilesOnDisk {
  root: string;
  names: Name[];
}

/**
 * The git directory of agt's own that holds the snapshots of one directory and of its copies. A snapshot's id is its
 * tree, a dot, and the name of the file with its facts, which most share. In format 1 that file names the tree too.
 */
export class Archive {
  readonly git: Git;
  readonly packs: Packs;
  /** Snapshots saved since garbage was last collected. */
  saved = 0;
  /** How often that has been. */
  collections = 0;

  constructor(readonly path: string) {
    this.git = gitWith({ GIT_DIR: path });
    this.packs = new Packs(join(path, 'objects/pack'), this.git);
  }

  async create(): Promise<void> {
    if (await inspect(join(this.path, 'refs/snapshots'))) return;
    await makeGitDirectory(this.path);
    for (const name of ['snapshots', 'folders', 'scratch', 'refs/snapshots']) {
      await makePrivateDirectory(join(this.path, name));
    }
  }

  async save(content: Facts & { tree: string }): Promise<Snapshot> {
    const { tree, ignored, uncaptured, repositories, dotGits, empty, umask, modes, gone } = content;
    const id = await this.saveRecord(tree, { ignored, uncaptured, repositories, dotGits, empty, umask, modes, gone });
    return { ...content, id };
  }

  /** Stores JSON that goes with a tree, and returns the id that keeps both from being collected. */
  async saveRecord(tree: string, record: object): Promise<string> {
    const json = JSON.stringify(record);
    const name = createHash('sha1').update(json).digest('hex');
    const path = join(this.path, 'snapshots', name);
    const scratch = join(this.path, 'scratch', `${name}.${this.saved++}`);
    if (!(await inspect(path))) {
      await writePrivateFile(scratch, json, { flush: true });
      await rename(scratch, path);
      await flush(join(this.path, 'snapshots'));
    }
    return `${tree}.${name}`;
  }

  async loadRecord<T>(id: string): Promise<T> {
    try {
      return JSON.parse(await readFile(join(this.path, `snapshots/${id.split('.').at(-1)}`), 'utf8'));
    } catch {
      throw new AgtError(`A snapshot that this needs is missing from ${this.path}. Nothing was changed.`);
    }
  }

  async load(given: string | null): Promise<Snapshot> {
    const id = String(given);
    const [tree = id] = id.split('.');
    const { private: hidden, ...stored } = await this.loadRecord<Partial<Snapshot> & { private?: Name[] }>(id);
    const ofFormat1 = hidden && { umask: null, modes: hidden.map((file): [Name, number] => [file, 0o600]) };
    return { ...NO_FACTS, tree, ...stored, ...ofFormat1, id };
  }

  /** Takes one character for each byte, and returns the blob's id. */
  async saveBlob(content: string): Promise<string> {
    return (await this.git(['hash-object', '-w', '--stdin'], { input: content })).output.trim();
  }

  /** Where a git bundle of this name is kept. */
  bundlePath(name: string): string {
    return join(this.path, 'snapshots', name);
  }

  async delta(from: Snapshot, to: Snapshot): Promise<Delta> {
    return from.id === to.id ? NO_DELTA : deltaOf(this.git, from, to);
  }

  async deltaBetween(from: string | null, to: string | null): Promise<Delta> {
    return from === to ? NO_DELTA : this.delta(await this.load(from), await this.load(to));
  }

  /** A snapshot of these files alone, with the modes that they have in `whole`. */
  async saveSome(whole: Snapshot, files: [Name, Version | undefined][]): Promise<Snapshot> {
    const tree = await this.buildTree(files.filter(([, version]) => version));
    return this.save({ ...NO_FACTS, umask: whole.umask, modes: whole.modes, tree });
  }

  /** The tree that `entries` and the files `onDisk` make, laid over `base`. Files that cannot be read are left out. */
  buildTree(entries: [Name, Version | undefined][], base?: string, onDisk?: FilesOnDisk): Promise<string> {
    return this.withScratch(async (scratch, git) => {
      if (base) await git(['read-tree', base]);
      await setEntries(git, entries);
      if (onDisk) await addReadable(git, scratch, onDisk);
      return (await git(['write-tree'])).output.trim();
    });
  }

  /** Writes files into a directory that exists. */
  checkOut(files: [Name, Version | undefined][], directory: string): Promise<void> {
    return this.withScratch(async (_, git) => {
      await setEntries(git, files);
      await git(['checkout-index', '--all'], { cwd: directory, env: { GIT_WORK_TREE: directory } });
    });
  }

  /** Runs `work` with an empty temporary directory, and a git with an empty index. */
  async withScratch<T>(work: (directory: string, git: Git) => Promise<T>): Promise<T> {
    const directory = await mkdtemp(join(this.path, 'scratch/'));
    try {
      return await work(directory, gitWith({ GIT_INDEX_FILE: join(directory, 'index') }, this.git));
    } finally {
      await rm(directory, { recursive: true, force: true });
    }
  }

  /** Deletes all but these snapshots and bundles, and what indexes hold. Nothing else may use the archive meanwhile. */
  async keepOnly(inUse: string[], bundles: string[]): Promise<void> {
    this.collections++;
    await this.packs.idle();
    const list = (name: string) => readdir(join(this.path, name));
    const remove = (name: string) => rm(join(this.path, name), { recursive: true, force: true });
    const indexed = await inBatches(await list('folders'), (folder) =>
      readFile(join(this.path, 'folders', folder, 'latest'), 'utf8').catch(() => ''),
    );
    const ids = [...new Set([...inUse, ...indexed])];
    const kept = new Set([...ids.map((id) => id.split('.').at(-1)), ...bundles, ...bundles.map(lfsBeside)]);
    for (const directory of ['snapshots', 'refs/snapshots', 'scratch']) {
      const garbage = (await list(directory)).filter((name) => !kept.has(name));
      await inBatches(garbage, (name) => remove(join(directory, name)));
    }
    // Only a collection needs refs. A snapshot of format 1 has its own, in refs/snapshots.
    const trees = new Set(ids.flatMap((id) => /^(\w{40})\./.exec(id)?.[1] ?? []));
    await writePrivateFile(join(this.path, 'packed-refs'), [...trees].map((id) => `${id} refs/trees/${id}\n`).join(''));
    if (await inspect(join(this.path, 'objects/pack'))) {
      await this.git(['repack', '-a', '-d', '-n', '-q', '--window=0', '--no-write-bitmap-index']);
    }
    await this.git(['prune', '--expire=now']);
  }
}

/** git gives up on all of the files if one is unreadable or shrinks meanwhile, so a failed list is tried in halves. */
async function addReadable(git: Git, scratch: string, { root, names }: FilesOnDisk): Promise<void> {
  if (names.length === 0) return;
  const invocation = { cwd: root, env: { GIT_WORK_TREE: root }, input: `${names.join('\0')}\0` };
  try {
    await git(
      ['-c', 'core.compression=1', 'update-index', '--add', '--remove', '--replace', '-z', '--stdin'],
      invocation,
    );
  } catch (error) {
    if (error instanceof Aborted) throw error;
    await rm(join(scratch, 'index.lock'), { force: true });
    const half = names.length >> 1;
    if (half === 0) return;
    await addReadable(git, scratch, { root, names: names.slice(0, half) });
    await addReadable(git, scratch, { root, names: names.slice(half) });
  }
}
