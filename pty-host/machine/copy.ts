import { randomUUID } from 'node:crypto';
import { mkdirSync, statSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';
import { Mutex } from '../../base/mutex.ts';
import { type MachineApi, type Piece, REMOTE_STATE } from '../../protocol/machine.ts';
import { applyPieces } from '../../system/tree/apply.ts';
import { type Changes, Tree } from '../../system/tree/tree.ts';
import { Watcher } from '../../system/watcher.ts';

type Result<M extends keyof MachineApi['methods']> = Promise<MachineApi['methods'][M]['result']>;

/** One of these changes with every commit, checkout and new branch. */
const REFS = ['HEAD', 'logs/HEAD', 'refs/heads', 'packed-refs'];

/** The container's side of the copy. It holds the base, since it outlives a daemon. */
export class Copy {
  readonly #mutex = new Mutex();
  #tree = new Tree('');
  /** Renewed whenever the daemon may have lost track of the base. */
  #generation = '';
  #pulling: { batches: AsyncGenerator<Piece[], undefined>; sent: Piece[] } | undefined;
  #unheeded = 0;
  /** Whether the base has every change that the last look found, and nothing that it did not follow. */
  #isLevel = false;

  open(root: string): Promise<void> {
    return this.#mutex.run(() => {
      mkdirSync(root, { recursive: true });
      if (root !== this.#tree.root) this.#tree = new Tree(root, new Watcher(root));
      this.#generation = randomUUID();
    });
  }

  pull(first: boolean, quick: boolean): Result<'tree.pull'> {
    return this.#mutex.run(async () => {
      const tree = this.#tree;
      let skipped: string[] = [];
      if (first) {
        const changes = this.#unheeded > 0 ? { changed: [], skipped } : await this.#look(quick);
        [this.#pulling, skipped] = [{ batches: tree.batches(changes), sent: [] }, changes.skipped];
      }
      tree.agree(this.#pulling?.sent ?? []);
      const pieces = (await this.#pulling?.batches.next())?.value ?? [];
      if (this.#pulling) this.#pulling.sent = pieces;
      this.#isLevel = pieces.length === 0 && this.#unheeded === 0;
      const refs = REFS.map((name) => attempt(() => statSync(`${tree.root}/.git/${name}`).mtimeMs)).join();
      return { pieces, skipped, refs };
    });
  }

  base(known: string | undefined): Result<'tree.base'> {
    return this.#mutex.run(() => ({
      generation: this.#generation,
      base: known === this.#generation ? undefined : [...this.#tree.base],
    }));
  }

  push(pieces: Piece[]): Promise<null> {
    return this.#mutex.run(async () => {
      this.#isLevel = false;
      mkdirSync(this.#tree.root, { recursive: true });
      await applyPieces(this.#tree.root, pieces, `${REMOTE_STATE}/incoming`, false);
      this.#tree.agree(pieces);
      return null;
    });
  }

  /** What `work` changes is never pulled. It enters the base, so the daemon's next push takes it back. */
  async unheeded<T>(work: () => Promise<T>): Promise<T> {
    this.#unheeded++;
    try {
      return await work();
    } finally {
      await this.#mutex.run(async () => {
        this.#unheeded--;
        this.#tree.agree((await this.#tree.changes()).changed.map(([name, state]) => ({ name, state })));
        this.#generation = randomUUID();
      });
    }
  }

  #look(quick: boolean): Promise<Changes> {
    const mayTrustWatcher = quick && this.#isLevel;
    this.#isLevel = false;
    return mayTrustWatcher ? this.#tree.reportedChanges() : this.#tree.changes();
  }
}
