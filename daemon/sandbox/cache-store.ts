import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { Mutex } from '../../base/mutex.ts';
import { followLinks } from '../../system/links.ts';
import type { Paths } from '../../system/paths.ts';
import { removeDirectory } from '../../system/remove.ts';
import { runProgram } from '../../system/run-program.ts';
import type { Core } from '../core/core.ts';

const MAX_BYTES = 10 * 1024 ** 3;
const MAX_UNUSED_MS = 30 * 24 * 3600_000;
/** Measuring reads every directory, so it is done at most this often. */
const TRIM_EVERY_MS = 3600_000;
const MEASURE_TIMEOUT_MS = 120_000;
const DOOMED = '.removing';

/** The directory of a project's private caches. Its sandboxes can write it, and not the record of its use beside it. */
export function cachesOf(paths: Paths, project: string): string {
  const hash = createHash('sha256').update(project).digest('hex').slice(0, 12);
  return join(followLinks(paths.caches), hash, 'files');
}

const lastUse = (caches: string): string => join(dirname(caches), 'used');

/** Keeps all projects' private caches within their bounds. */
export class CacheStore {
  readonly #trimming = new Mutex();
  #nextTrim = 0;

  constructor(
    private readonly core: Core,
    private readonly isInUse: (caches: string) => boolean,
  ) {}

  use(caches: string): void {
    mkdirSync(caches, { recursive: true });
    writeFileSync(lastUse(caches), String(Date.now()));
  }

  trimSoon(): void {
    if (Date.now() < this.#nextTrim) return;
    this.#nextTrim = Date.now() + TRIM_EVERY_MS;
    this.#trimming.run(() => this.#trim()).catch(this.core.log);
  }

  /** A project's caches go whole, because a package manager may not notice that a part is missing. */
  async #trim(): Promise<void> {
    const parent = followLinks(this.core.paths.caches);
    const projects = (await readdir(parent).catch(() => [])).map((name) => {
      const caches = join(parent, name, 'files');
      return { caches, used: Number(attempt(() => readFileSync(lastUse(caches), 'utf8'))) || 0 };
    });
    let room = MAX_BYTES;
    for (const { caches, used } of projects.sort((a, b) => b.used - a.used)) {
      const isStale = Date.now() - used > MAX_UNUSED_MS || basename(dirname(caches)).endsWith(DOOMED);
      const size = isStale ? 0 : await bytesIn(dirname(caches));
      if (this.isInUse(caches) || (!isStale && size <= room)) room -= size;
      else await discard(dirname(caches));
    }
  }
}

/** Renames first, so that a sandbox that starts meanwhile gets a new directory. */
function discard(directory: string): Promise<void> {
  const doomed = `${directory.split(DOOMED)[0]}${DOOMED}${Date.now()}${DOOMED}`;
  renameSync(directory, doomed);
  return removeDirectory(doomed);
}

/** `du` fails at a directory that it cannot read, and still prints the sum of the rest. */
async function bytesIn(directory: string): Promise<number> {
  const { output } = await runProgram('du', ['-sk', directory], { timeout: MEASURE_TIMEOUT_MS, mayFail: true });
  return (Number.parseInt(output, 10) || 0) * 1024;
}
