import { mkdirSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { Mutex } from '../../base/mutex.ts';
import { type MachineApi, type Piece, REMOTE_STATE, type State, type TreeEntry } from '../../protocol/machine.ts';
import { type Name, nameOf, textOf } from '../../system/names.ts';
import { isWithin } from '../../system/paths.ts';
import { runProgram } from '../../system/run-program.ts';
import { type Changes, Tree } from '../../system/tree/tree.ts';
import { findRepositories, looseIgnoredFiles, uncommittedFiles } from '../../system/tree/uncommitted.ts';
import { Watcher } from '../../system/watcher.ts';

type Pulled = MachineApi['methods']['tree.pull']['result'];

/** One of these changes with every commit, checkout, stash and new branch. */
const REF_FILES = ['HEAD', 'logs/HEAD', 'logs/refs/stash', 'refs/heads', 'packed-refs', 'reftable'];
/** Only bounds a hang. */
const GIT_TIMEOUT_MS = 30_000;

/** The container's side of the copy. Its base is a cache of the daemon's. */
export class Copy {
  readonly #mutex = new Mutex();
  #tree = new Tree('');
  #pulling: { batches: AsyncGenerator<Piece[], undefined>; sent: Piece[] } | undefined;
  /** Whether the base has every change that the last look found, and has not changed in any other way. */
  #canTrustWatcher = false;
  /** The stamp of git's index when its files were last listed. */
  #listedIndex: string | undefined;

  get base(): [Name, State][] {
    return [...this.#tree.base];
  }

  open(root: string): Promise<void> {
    return this.#mutex.run(() => {
      mkdirSync(root, { recursive: true });
      if (root !== this.#tree.root) this.#tree = new Tree(root, new Watcher(root));
    });
  }

  /** Has the file at an absolute path pulled from now on, even if it is ignored. */
  follow(path: string): void {
    const { root } = this.#tree;
    if (isWithin(root, path)) this.#tree.follow([nameOf(relative(root, path))]);
  }

  /** Follows the ignored files outside ignored directories, and the uncommitted files of nested repositories. */
  async followLeftovers(): Promise<void> {
    const { root } = this.#tree;
    // An image may lack git, and not every `.git` is a repository.
    for (const cwd of await findRepositories(root).catch(() => [])) {
      const git = (args: string[]) => runProgram('git', args, { cwd, timeout: GIT_TIMEOUT_MS });
      const names = await (cwd === root ? looseIgnoredFiles(git) : uncommittedFiles(git)).catch(() => []);
      for (const name of names) this.follow(`${cwd}/${textOf(name)}`);
    }
  }

  setBase(first: boolean, entries: TreeEntry[]): Promise<null> {
    return this.#mutex.run(() => {
      this.#canTrustWatcher = false;
      if (first) this.#tree.base.clear();
      this.#tree.agree(entries);
      return null;
    });
  }

  pull(first: boolean, quick: boolean): Promise<Pulled> {
    return this.#mutex.run(async () => {
      const changes = first ? await this.#look(quick) : undefined;
      if (changes) this.#pulling = { batches: this.#tree.batches(changes.changed), sent: [] };
      this.#tree.agree(this.#pulling?.sent ?? []);
      const pieces = (await this.#pulling?.batches.next())?.value ?? [];
      if (this.#pulling) this.#pulling.sent = pieces;
      this.#canTrustWatcher = pieces.length === 0;
      return { pieces, skipped: changes?.skipped ?? [], refs: this.#stampOf(REF_FILES), index: this.#listedIndex };
    });
  }

  push(pieces: Piece[]): Promise<Name[]> {
    return this.#mutex.run(async () => {
      this.#canTrustWatcher = false;
      mkdirSync(this.#tree.root, { recursive: true });
      const refused = await this.#tree.receive(pieces, { scratch: `${REMOTE_STATE}/incoming`, durable: false });
      // What is in the way may be ignored. The next pull brings it to the daemon, which settles the conflict.
      this.#tree.follow(refused);
      return [...refused];
    });
  }

  async #look(quick: boolean): Promise<Changes> {
    const byWatcher = quick && this.#canTrustWatcher;
    this.#canTrustWatcher = false;
    await this.#followTracked();
    return byWatcher ? this.#tree.reportedChanges() : this.#tree.changes();
  }

  /** Follows the ignored files that git tracks. A repository that is broken or gone must not hold up the other files. */
  async #followTracked(): Promise<void> {
    const stamp = this.#stampOf(['index']);
    if (stamp === this.#listedIndex) return;
    this.#listedIndex = stamp;
    const args = ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'];
    await runProgram('git', args, { cwd: this.#tree.root, timeout: GIT_TIMEOUT_MS }).then(
      ({ output }) => this.#tree.follow(output.split('\0').slice(0, -1)),
      () => {},
    );
  }

  #stampOf(gitFiles: string[]): string {
    return gitFiles.map((name) => attempt(() => statSync(`${this.#tree.root}/.git/${name}`).mtimeMs)).join();
  }
}
