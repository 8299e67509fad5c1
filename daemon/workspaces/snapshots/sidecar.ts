// What a checkpoint holds besides its snapshot. It is stored apart, so that no diff, branch or container can get at it.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { inBatches, type Name, textOf } from '../../../system/names.ts';
import { type OpenRepository, openRepository } from '../plumbing/repository-git.ts';
import type { Archive } from './archive.ts';
import { IgnoredFiles, type IgnoredState, NO_IGNORED } from './ignored-files.ts';
import type { Project } from './project.ts';
import { RepositoryMonitor, type RepositoryState, type Unreadable } from './repository-state.ts';
import type { Snapshot } from './snapshot.ts';

/** Each takes a few git processes to read. Commits in further nested repositories count as plain changes to files. */
const MAX_REPOSITORIES = 64;

export interface Sidecar {
  id: string;
  ignored: IgnoredState;
  /** By the name of each one's top directory, which is empty for the project's own. */
  repositories: [Name, RepositoryState | Unreadable][];
}

export const loadSidecar = async (archive: Archive, id: string): Promise<Sidecar> => ({
  ...(await archive.loadRecord<Omit<Sidecar, 'id'>>(id)),
  id,
});

/** Takes the sidecars of one directory. With nothing changed, that starts no program and writes nothing. */
export class Sidecars {
  readonly ignored: IgnoredFiles;
  #monitors = new Map<Name, RepositoryMonitor>();
  #last: { sidecar: Sidecar; tree: string } | undefined;
  /** The names that the watcher has reported since the last sidecar. Undefined if anything may have changed. */
  #touched: Set<Name> | undefined;

  constructor(
    private readonly archive: Archive,
    private readonly project: Project,
  ) {
    this.ignored = new IgnoredFiles(archive, project.root);
  }

  noteTouched(names: Iterable<Name> | undefined): void {
    if (!names) this.#touched = undefined;
    for (const name of names ?? []) this.#touched?.add(name);
  }

  repositoryAt(top: Name): OpenRepository | undefined {
    return this.#monitors.get(top)?.repository;
  }

  /** The sidecar that goes with the directory's latest snapshot. Never rejects for what git cannot read. */
  async take(snapshot: Snapshot, isBetweenCalls: boolean): Promise<Sidecar> {
    const touched = this.#touched;
    const last = this.#last;
    this.#touched = new Set();
    if (!touched) await this.#findRepositories(snapshot);
    // A project can have dozens of nested repositories, so they are looked at only when a file has changed.
    const known = new Map(touched && snapshot.tree === last?.tree ? last.sidecar.repositories : []);
    const [ignored, repositories] = await Promise.all([
      this.ignored.update(snapshot.ignored, touched, isBetweenCalls).catch(() => {
        // The files are then not held, as on a full disk, and the next sidecar tries again.
        this.#touched = undefined;
        return { ...NO_IGNORED, unheld: snapshot.ignored };
      }),
      inBatches([...this.#monitors], async ([top, monitor]): Promise<Sidecar['repositories'][number]> => {
        return [top, (top && known.get(top)) || (await monitor.state(!touched))];
      }),
    ]);
    const isSame = last?.sidecar.ignored === ignored && isDeepStrictEqual(last.sidecar.repositories, repositories);
    const sidecar = isSame
      ? last.sidecar
      : { id: await this.archive.saveRecord(ignored.tree, { ignored, repositories }), ignored, repositories };
    this.#last = { sidecar, tree: snapshot.tree };
    return sidecar;
  }

  async #findRepositories({ repositories }: Snapshot): Promise<void> {
    const { project } = this;
    const found = await inBatches(['', ...repositories].slice(0, MAX_REPOSITORIES), async (top) => {
      const repository = await openRepository(project, 'read', join(project.root, textOf(top)));
      const known = this.#monitors.get(top);
      if (!repository) return [];
      return [[top, known?.repository.own === repository.own ? known : new RepositoryMonitor(repository)] as const];
    });
    this.#monitors = new Map(found.flat());
  }
}
