import { open, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { inspect, type Name } from '../../../system/names.ts';
import { isWithin } from '../../../system/paths.ts';
import { type Git, git, makeGitDirectory, setEntries, splitRecords } from '../plumbing/git.ts';
import { writePrivateFile } from '../plumbing/private.ts';
import { readText, repositoryAt } from '../plumbing/repository.ts';
import type { Archive } from './archive.ts';
import type { Project } from './project.ts';
import type { Snapshot } from './snapshot.ts';
import { TrackedFiles } from './tracked.ts';

/** Begins the name of the directory in which a pick or an undo gets its files ready. */
export const STAGING_PREFIX = '.agt-staging-';

/** agt's own git index of a directory, which lets a scan skip the files that have not changed. */
export class GitIndex {
  /** The snapshot that the index holds. */
  snapshot: Snapshot | undefined;
  readonly root: string;
  readonly tracked: TrackedFiles;
  #excludes = '/dev/null';
  #aborting = new AbortController();

  readonly git: Git = (args, invocation) =>
    git(['-C', this.root, '-c', `core.excludesFile=${this.#excludes}`, ...args], {
      ...invocation,
      signal: this.#aborting.signal,
      env: {
        GIT_DIR: this.path,
        GIT_OBJECT_DIRECTORY: join(this.archive.path, 'objects'),
        GIT_WORK_TREE: this.root,
        ...invocation?.env,
      },
    });

  /** `state` is agt's own directory, which is left out if it lies inside. */
  constructor(
    readonly archive: Archive,
    project: Project,
    private readonly path: string,
    private readonly state: string,
  ) {
    this.root = project.root;
    this.tracked = new TrackedFiles(project);
  }

  async open(): Promise<void> {
    const repository = await repositoryAt(this.root);
    const excludes = repository && join(repository.common, 'info/exclude');
    this.#excludes = excludes && (await inspect(excludes))?.isFile() ? excludes : '/dev/null';
    if (this.snapshot) return;
    const id = await readText(join(this.path, 'latest'));
    const snapshot = id ? await this.archive.load(id) : undefined;
    // Without a umask the modes are not known, so every file must be looked at again.
    if (snapshot?.umask == null) return this.reset(snapshot);
    // A crash may have left HEAD at another snapshot, and `git status` would then miss what differs from this one.
    await this.#setHead(snapshot);
    this.snapshot = snapshot;
  }

  /** Starts afresh, tracking the files of `snapshot`. */
  async reset(snapshot: Snapshot | undefined): Promise<void> {
    await this.archive.create();
    await this.delete();
    await makeGitDirectory(this.path);
    const own = isWithin(this.root, this.state)
      ? [`/${relative(this.root, this.state).replace(/[^\w/]/gu, '\\$&')}`]
      : [];
    const excluded = [`/${STAGING_PREFIX}*`, ...own, ''].join('\n');
    await writePrivateFile(join(this.path, 'info/exclude'), excluded, { flush: true });
    if (snapshot && (await this.git(['read-tree', snapshot.tree], { mayFail: true })).code === 0) {
      await this.hold(snapshot);
    }
  }

  async delete(): Promise<void> {
    this.snapshot = undefined;
    await rm(this.path, { recursive: true, force: true });
  }

  /** Records which snapshot the index's entries now make. */
  async hold(snapshot: Snapshot): Promise<void> {
    if (snapshot.id === this.snapshot?.id) return;
    // Neither these nor the index are synced: if a power cut empties one, the next scan starts afresh.
    await this.#setHead(snapshot);
    await writePrivateFile(join(this.path, 'latest'), snapshot.id);
    this.snapshot = snapshot;
  }

  /** Ends every git that is at work on the index. */
  abort(reason: Error): void {
    this.#aborting.abort(reason);
    this.#aborting = new AbortController();
  }

  /** Clears the lock that a killed git leaves. */
  unlock(): Promise<void> {
    return rm(join(this.path, 'index.lock'), { force: true });
  }

  async ignores(name: Name): Promise<boolean> {
    const invocation = { input: `./${name}\0`, mayFail: true };
    return (await this.git(['check-ignore', '--no-index', '-z', '--stdin'], invocation)).code === 0;
  }

  /** Drops the files that have become ignored, unless the person tracks them. */
  async dropIgnored(): Promise<void> {
    const { output } = await this.git(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard']);
    const tracked = new Set(output ? await this.tracked.list(this.snapshot?.repositories ?? []) : []);
    const stale = splitRecords(output).filter((name) => !tracked.has(name));
    await setEntries(
      this.git,
      stale.map((name) => [name, undefined]),
    );
  }

  /** The inodes of indexed files that are no longer under their names. git keeps 32 bits of each. */
  async missingInodes(): Promise<number[]> {
    const { output } = await this.git(['ls-files', '--deleted', '--debug'], { mayFail: true });
    return [...output.matchAll(/^ {2}dev: \d+\tino: (\d+)$/gm)].map(([, inode]) => Number(inode));
  }

  /** The number of entries, from the index's header. */
  async count(): Promise<number> {
    const index = await open(join(this.path, 'index')).catch(() => undefined);
    if (!index) return 0;
    const { buffer } = await index.read(Buffer.alloc(12), 0, 12, 0).finally(() => index.close());
    return buffer.readUInt32BE(8);
  }

  /** `git status` compares the index with HEAD, and takes a tree there as well as a commit. */
  #setHead({ tree }: Snapshot): Promise<void> {
    return writePrivateFile(join(this.path, 'HEAD'), `${tree}\n`);
  }
}
