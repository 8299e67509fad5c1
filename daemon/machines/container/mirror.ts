import { randomUUID } from 'node:crypto';
import { formatBytes } from '../../../base/bytes.ts';
import { AgtError } from '../../../base/errors.ts';
import { Mutex } from '../../../base/mutex.ts';
import { listNames, type Name, parentsOf, textOf } from '../../../system/names.ts';
import { applyPieces } from '../../../system/tree/apply.ts';
import { MAX_FILE_BYTES, MAX_FILES, MAX_NEW_BYTES } from '../../../system/tree/limits.ts';
import { Tree } from '../../../system/tree/tree.ts';
import { isSecretFile } from '../../core/secret-files.ts';
import type { Extent } from '../../workspaces/timeline/recorder.ts';
import type { History } from './history.ts';
import type { RemoteCaller } from './link.ts';

/** Keeps the copy on this computer like the one in the container, so that checkpoints, diff and pick need only this one. */
export class Mirror {
  readonly #tree: Tree;
  readonly #mutex = new Mutex();
  #generation: string | undefined;
  #refs: string | undefined;
  /** With their directories. */
  #tracked: Set<Name> | undefined;

  constructor(
    root: string,
    private readonly history: History,
    private readonly warn: (text: string) => void,
  ) {
    this.#tree = new Tree(root);
  }

  /** Where a file is put together. It is beside the copy, since a rename must not cross file systems. */
  get scratch(): string {
    return `${this.#tree.root}.incoming`;
  }

  /** Takes in the container's changes and commits. With `both`, then sends what has changed here, as an undo does. */
  sync(host: RemoteCaller, extent: Extent): Promise<void> {
    return this.#mutex.run(async () => {
      await this.#pull(host, extent === 'quick');
      if (extent === 'both') await this.push(host);
    });
  }

  idle(): Promise<void> {
    return this.#mutex.idle();
  }

  /** Sends what the container lacks. Tracked files go even if they are ignored, or named like secrets. */
  async push(host: RemoteCaller): Promise<void> {
    this.#tracked ??= new Set((await this.history.tracked()).flatMap((name) => [name, ...parentsOf(name)]));
    const [tree, tracked] = [this.#tree, this.#tracked];
    const { generation, base } = await host.call('tree.base', { generation: this.#generation });
    if (base) tree.base = new Map(base);
    this.#generation = generation;
    const { changed, skipped } = await tree.changes(tracked);
    this.#noteSkipped(skipped);
    // The person's global ignore file may be all that keeps such a file out of git.
    const mayGo = (name: Name) => tracked.has(name) || tree.base.has(name) || !isSecretFile(`/${textOf(name)}`);
    for await (const pieces of tree.batches({ changed: changed.filter(([name]) => mayGo(name)) })) {
      await host.call('tree.push', { id: randomUUID(), pieces });
      tree.agree(pieces);
    }
  }

  async #pull(host: RemoteCaller, quick: boolean): Promise<void> {
    const tree = this.#tree;
    for (let [first, bytes] = [true, 0]; ; first = false) {
      const { pieces, skipped, refs } = await host.call('tree.pull', { id: randomUUID(), first, quick });
      this.#noteSkipped(skipped);
      if (pieces.length === 0) return this.#takeCommits(host, refs);
      bytes += pieces.reduce((sum, { data = '' }) => sum + (data.length * 3) / 4, 0);
      if (bytes > MAX_NEW_BYTES || tree.base.size > 2 * MAX_FILES) {
        throw new AgtError(`it has over ${formatBytes(MAX_NEW_BYTES)} or too many files that are not ignored`);
      }
      // Synced, because after a power cut an empty file here would be sent there.
      await applyPieces(tree.root, pieces, this.scratch, true);
      tree.agree(pieces);
    }
  }

  async #takeCommits(host: RemoteCaller, refs: string): Promise<void> {
    if (refs !== this.#refs) await this.history.fetch(host);
    this.#refs = refs;
  }

  #noteSkipped(names: Name[]): void {
    if (names.length === 0) return;
    const why = `over ${formatBytes(MAX_FILE_BYTES)} or unreadable`;
    this.warn(`These are ${why}, so they pass neither to nor from the container: ${listNames(names)}`);
  }
}
