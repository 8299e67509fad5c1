// Git LFS keeps a file's content in a store beside git's objects, and commits only a pointer to it.
import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { type OpenFile, withFile } from '../../../system/disk.ts';
import { flush } from '../../../system/durable.ts';
import { inspect, isAbsence, textOf } from '../../../system/names.ts';
import { MAX_FILE_BYTES } from '../../../system/tree/limits.ts';
import type { Git } from './git.ts';
import { asLines } from './queries.ts';
import { outputIfAny } from './repository-git.ts';

/** By the specification of Git LFS, a pointer is smaller than this. */
const POINTER_BYTES = 1024;
const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(?:ext-.*\n)*oid sha256:([\da-f]{64})$/gm;
const BLOBS_PER_READ = 5_000;
const CHUNK_BYTES = 1024 * 1024;

const oidsIn = (text: string): string[] => [...text.matchAll(POINTER)].map(([, oid = '']) => oid);

/** The id of the content that a blob points to, if it is a pointer. */
export const oidIn = (blob: string): string | undefined => (blob.length < POINTER_BYTES ? oidsIn(blob)[0] : undefined);

export const oidOf = (content: string): string => createHash('sha256').update(content, 'latin1').digest('hex');

/** The ids in the pointers that a range of commits adds. `range` is as `git rev-list --stdin` takes it. */
export async function oidsAddedBy(git: Git, range: string): Promise<string[]> {
  const small = ['--objects', '--no-object-names', `--filter=blob:limit=${POINTER_BYTES}`, '--missing=allow-promisor'];
  const objects = await git(['rev-list', ...small, '--stdin'], { input: range });
  const typed = await git(['cat-file', '--batch-check=%(objectname) %(objecttype)'], { input: objects.output });
  const blobs = typed.output.match(/^\w+(?= blob$)/gm) ?? [];
  const oids: string[] = [];
  while (blobs.length > 0) {
    const { output } = await git(['cat-file', '--batch'], { input: asLines(blobs.splice(0, BLOBS_PER_READ)) });
    oids.push(...oidsIn(output));
  }
  return oids;
}

/** A directory of LFS objects. An agent may have written it, so a link, or content with another hash, counts as missing. */
export class LfsStore {
  constructor(readonly directory: string) {}

  /** `common` is the repository's shared git directory. */
  static async of({ git, common }: { git: Git; common: string }): Promise<LfsStore> {
    const configured = await outputIfAny(git, ['config', '--get', 'lfs.storage']);
    return new LfsStore(resolve(common, textOf(configured || 'lfs'), 'objects'));
  }

  /** The content, with a character for each byte, unless it is too big for a snapshot. */
  async read(oid: string): Promise<string | undefined> {
    const bytes = await this.#open(oid, async ({ facts, read }) =>
      facts.size <= MAX_FILE_BYTES ? read(0, facts.size) : undefined,
    );
    const content = bytes?.toString('latin1');
    return content !== undefined && oidOf(content) === oid ? content : undefined;
  }

  /** Adds those of these objects that `source` has and this store lacks. */
  async add(source: LfsStore, oids: string[]): Promise<void> {
    for (const oid of oids) {
      if (!(await inspect(this.#pathOf(oid)))) await source.#open(oid, (file) => this.#write(oid, file));
    }
  }

  /** Adds every object in a directory of agt's own, if it exists. */
  async addAll(directory: string): Promise<void> {
    if (!(await inspect(directory))) return;
    const names = (await readdir(directory, { recursive: true })).map((path) => basename(path));
    const oids = names.filter((name) => /^[\da-f]{64}$/.test(name));
    await this.add(new LfsStore(await realpath(directory)), oids);
  }

  #pathOf(oid: string): string {
    return join(this.directory, oid.slice(0, 2), oid.slice(2, 4), oid);
  }

  async #open<T>(oid: string, use: (file: OpenFile) => Promise<T>): Promise<T | undefined> {
    let isOpen = false;
    return withFile(this.#pathOf(oid), async (opened) => {
      isOpen = true;
      return opened.kind === 'file' ? use(opened) : undefined;
    }).catch((error) => (!isOpen && isAbsence(error) ? undefined : Promise.reject(error)));
  }

  async #write(oid: string, { facts, read }: OpenFile): Promise<void> {
    const path = this.#pathOf(oid);
    const draft = `${path}.${randomUUID()}`;
    const hash = createHash('sha256');
    async function* chunks() {
      for (let at = 0; at < facts.size; at += CHUNK_BYTES) {
        const chunk = await read(at, CHUNK_BYTES);
        hash.update(chunk);
        yield chunk;
      }
    }
    await mkdir(dirname(path), { recursive: true });
    try {
      await writeFile(draft, chunks(), { flag: 'wx', flush: true });
      if (hash.digest('hex') !== oid) return;
      await rename(draft, path);
      await flush(dirname(path));
    } finally {
      await rm(draft, { force: true });
    }
  }
}

/** The directory beside a bundle that holds the LFS objects of its commits. */
export const lfsBeside = (bundle: string): string => `${bundle}.lfs`;
