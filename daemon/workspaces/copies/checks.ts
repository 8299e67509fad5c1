import type { Copy } from '../../../storage/workspaces.ts';
import type { Core } from '../../core/core.ts';
import type { ArchiveHandle, Archives } from '../snapshots/archives.ts';
import type { Folder } from '../snapshots/folder.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';
import { apply } from '../writing/apply.ts';
import { keep } from '../writing/keep.ts';
import { deltaBackTo } from '../writing/restore.ts';

/** Takes back what a check writes in a copy, also when the daemon ends during it. */
export class Checks {
  /** Settles once that is done for the checks that the last daemon began. */
  readonly recovered: Promise<unknown>;

  constructor(
    private readonly core: Core,
    private readonly archives: Archives,
  ) {
    const interrupted = core.store.workspaces.copiesBeingChecked();
    this.recovered = Promise.all(interrupted.map((copy) => this.#recover(copy).catch(core.log)));
  }

  /** Runs `work`, then puts the copy's files back. A run or a pick that needs them meanwhile waits for that. */
  withoutTrace<T>(copy: Copy, work: () => Promise<T>): Promise<T> {
    return this.#exclusively(copy, async (folder) => {
      const before = await folder.scan();
      this.core.store.workspaces.markCopy(copy.conversation, 'checking', before.id);
      try {
        return await work();
      } finally {
        await apply(this.core.store, folder, await deltaBackTo(folder, before));
      }
    });
  }

  /** A copy's files, without what a check is doing to them. */
  filesOf({ archive, folder }: ArchiveHandle, { conversation, root }: Copy): Promise<Snapshot> {
    const checking = this.core.store.workspaces.copyOf(conversation)?.checking;
    return checking ? archive.load(checking) : folder(root).snapshot();
  }

  /** The person may have worked in the copy since, so what is removed is kept. */
  #recover(copy: Copy): Promise<void> {
    const { store } = this.core;
    return this.#exclusively(copy, async (folder) => {
      const { now, ...delta } = await deltaBackTo(folder, await folder.archive.load(copy.checking));
      const displaced = delta.changes.filter(({ from }) => from);
      const kept = displaced.length > 0 && (await keep(folder.archive, now, displaced, 'from'));
      const about = { what: `interrupted check of ${copy.conversation}`, removed: null, commits: 0, bundle: null };
      const commit = () => kept && store.recalls.add({ home: copy.home, root: copy.root, ...kept, ...about });
      await apply(store, folder, { ...delta, commit });
    });
  }

  #exclusively<T>({ conversation, home, root }: Copy, work: (folder: Folder) => Promise<T>): Promise<T> {
    const unmark = () => this.core.store.workspaces.markCopy(conversation, 'checking', null);
    return this.archives.use(home, ({ folder }) => folder(root).exclusively(() => work(folder(root)).finally(unmark)));
  }
}
