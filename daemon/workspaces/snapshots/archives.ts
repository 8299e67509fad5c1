import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { KEPT_DAYS } from '../../../protocol/limits.ts';
import { inspect } from '../../../system/names.ts';
import { removeDirectory } from '../../../system/remove.ts';
import type { Core } from '../../core/core.ts';
import { Archive } from './archive.ts';
import { Folder } from './folder.ts';

/** How far back `undo`, `diff` and `fork --at` reach in one directory: weeks of daily use. */
const KEPT_RUNS = 500;
const KEPT_MS = KEPT_DAYS * 24 * 3600 * 1000;
/** Collecting garbage walks every snapshot, so it waits until there is some to be worth it. */
const SNAPSHOTS_PER_COLLECTION = 100;
/** Idle archives whose latest snapshot stays in memory. */
const MAX_IDLE = 16;

/** A handle on an archive that is in use, which keeps garbage collection away from it. */
export interface ArchiveHandle {
  archive: Archive;
  /** The person's directory, or one of its copies. */
  folder(root: string): Folder;
}

interface Slot extends ArchiveHandle {
  folders: Map<string, Folder>;
  users: number;
  hasGarbage: boolean;
  collecting: Promise<void>;
}

/** Hands out each directory's archive, and keeps it bounded. Garbage is collected only while nobody uses it. */
export class Archives {
  /** agt's own directory, with symlinks followed. */
  readonly state: string;
  readonly #slots = new Map<string, Slot>();

  constructor(private readonly core: Pick<Core, 'paths' | 'store' | 'log'>) {
    this.state = realpathSync(core.paths.state);
  }

  /** `home` is the person's directory. */
  async hold(home: string): Promise<ArchiveHandle & { release(): void }> {
    const slot = this.#slotOf(home);
    slot.users++;
    await slot.collecting;
    const release = () => {
      const isDue = slot.hasGarbage || slot.archive.saved >= SNAPSHOTS_PER_COLLECTION;
      if (--slot.users === 0 && isDue) slot.collecting = this.#collect(home, slot).catch(this.core.log);
    };
    return { archive: slot.archive, folder: slot.folder, release };
  }

  async use<T>(home: string, work: (handle: ArchiveHandle) => Promise<T>): Promise<T> {
    const { release, ...handle } = await this.hold(home);
    return work(handle).finally(release);
  }

  /** Frees what nothing refers to: now, or else when the archive's last user is done. */
  async free(home: string, copy?: string): Promise<void> {
    const slot = this.#slotOf(home);
    await this.use(home, async () => {
      if (copy) await slot.folder(copy).forget();
      if (copy) slot.folders.delete(copy);
      slot.hasGarbage = true;
    });
    await slot.collecting;
  }

  /** Frees old snapshots, also of directories that are no longer worked in. */
  async expire(): Promise<void> {
    const { changeSets, recalls } = this.core.store;
    const time = Date.now() - KEPT_MS;
    for (const home of new Set([...changeSets.homesUsedBefore(time), ...recalls.expire(time)])) await this.free(home);
  }

  async #collect(home: string, slot: Slot): Promise<void> {
    const { workspaces, changeSets, recalls } = this.core.store;
    slot.hasGarbage = false;
    slot.archive.saved = 0;
    changeSets.expire(home, KEPT_RUNS, Date.now() - KEPT_MS);
    const recalled = recalls.in(home);
    const inUse = [
      ...changeSets.snapshotsIn(home),
      ...workspaces.snapshotsIn(home),
      ...recalled.flatMap(({ kept, base }) => [kept, base]),
    ];
    const bundles = recalled.flatMap(({ bundle }) => bundle ?? []);
    for (const folder of slot.folders.values()) folder.rest();
    slot.users++;
    try {
      if (inUse.length === 0) for (const folder of slot.folders.values()) await folder.forget();
      if (!(await inspect(slot.archive.path))) return;
      await (inUse.length > 0 ? slot.archive.keepOnly(inUse, bundles) : removeDirectory(slot.archive.path));
    } finally {
      slot.users--;
    }
  }

  #slotOf(home: string): Slot {
    const known = this.#slots.get(home);
    if (known) return known;
    const idle = [...this.#slots].filter(([, { users }]) => users === 0);
    for (const [key] of idle.slice(0, -MAX_IDLE)) this.#slots.delete(key);

    const name = createHash('sha1').update(home).digest('hex').slice(0, 16);
    const archive = new Archive(join(this.core.paths.snapshots, name));
    const folders = new Map<string, Folder>();
    const folder = (root: string) => {
      const found = folders.get(root) ?? new Folder(archive, root, root !== home, this.state);
      folders.set(root, found);
      return found;
    };
    const slot = { archive, folder, folders, users: 0, hasGarbage: false, collecting: Promise.resolve() };
    this.#slots.set(home, slot);
    return slot;
  }
}
