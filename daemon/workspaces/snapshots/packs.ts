import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { EMPTY_TREE, type Git } from '../plumbing/git.ts';

/** Each write adds a pack or loose objects, which hold whole files. Past either figure they are packed as deltas. */
const DUE = { writes: 50, bytes: 4 * 1024 * 1024 };
/** A pack this large, or with an index this large, is left as it is, so that packing costs what was added. */
const SETTLED = { pack: 256 * 1024 * 1024, idx: 100_000 };

/** Packs an archive's new objects in the background. It removes none, so it is safe beside any other use. */
export class Packs {
  /** What has been written since garbage was last collected, before compression. */
  storedBytes = 0;
  #unpacked = { writes: 0, bytes: 0 };
  #packing: Promise<void> | undefined;

  constructor(
    private readonly directory: string,
    private readonly git: Git,
  ) {}

  noteStored(bytes: number): void {
    this.storedBytes += bytes;
    this.#unpacked = { writes: this.#unpacked.writes + 1, bytes: this.#unpacked.bytes + bytes };
    this.#packIfDue();
  }

  async idle(): Promise<void> {
    while (this.#packing) await this.#packing;
  }

  #packIfDue(): void {
    if (this.#packing || (this.#unpacked.writes < DUE.writes && this.#unpacked.bytes < DUE.bytes)) return;
    this.#unpacked = { writes: 0, bytes: 0 };
    // A failure, as on a full disk, costs only room.
    this.#packing = this.#pack()
      .catch(() => {})
      .then(() => {
        this.#packing = undefined;
        this.#packIfDue();
      });
  }

  async #pack(): Promise<void> {
    const kept = new Set<string>();
    for (const name of await readdir(this.directory).catch(() => [])) {
      const [, stem, kind] = /^(pack-.+)\.(pack|idx)$/.exec(name) ?? [];
      if (kind !== 'pack' && kind !== 'idx') continue;
      if ((await stat(join(this.directory, name))).size > SETTLED[kind]) kept.add(`--keep-pack=${stem}.pack`);
    }
    // git 2.39 leaves unreachable objects loose unless there is a pack to replace.
    await this.git(['pack-objects', '-q', join(this.directory, 'pack')], { input: `${EMPTY_TREE}\n` });
    const limits = ['--threads=1', '--window-memory=128m', '--no-write-bitmap-index'];
    await this.git(['repack', '-a', '-d', '--keep-unreachable', '-n', '-q', ...limits, ...kept]);
  }
}
