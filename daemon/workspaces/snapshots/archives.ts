import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { KEPT_DAYS } from '../../../protocol/limits.ts';
import { inspect } from '../../../system/names.ts';
import { removeDirectory } from '../../../system/remove.ts';
import { MAX_NEW_BYTES } from '../../../system/tree/limits.ts';
import type { Core } from '../../core/core.ts';
import { sizeOf } from '../plumbing/copying.ts';
import { Archive } from './archive.ts';
import { Folder } from './folder.ts';

/** How far back `undo`, `diff` and `fork --at` reach in one directory: weeks of daily use. */
const KEPT_RUNS = 500;
const KEPT_MS = KEPT_DAYS * 24 * 3600 * 1000;
/** What one directory's snapshots may take: room for the largest first snapshot, and as much again in changes. */
const MAX_ARCHIVE_BYTES = 2 * MAX_NEW_BYTES;
/** A daemon can run for months. */
const EXPIRY_INTERVAL_MS = 3600 * 1000;
/** Collecting garbage walks every snapshot, so it waits until there is some to be worth it. */
const SNAPSHOTS_PER_COLLECTION = 100;
/** Or until this share of the bound has been written. */
const SHARE_PER_COLLECTION = 1 / 8;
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

  constructor(
    private readonly core: Pick<Core, 'paths' | 'store' | 'log'>,
    private readonly maxBytes = MAX_ARCHIVE_BYTES,
  ) {
    this.state = realpathSync(core.paths.state);
  }

  /** `home` is the person's directory. */
  async hold(home: string): Promise<ArchiveHandle & { release(): void }> {
    const slot = this.#slotOf(home);
    slot.users++;
    await slot.collecting;
    const release = () => {
      const { saved, packs } = slot.archive;
      const isDue =
        slot.hasGarbage ||
        saved >= SNAPSHOTS_PER_COLLECTION ||
        packs.storedBytes >= this.maxBytes * SHARE_PER_COLLECTION;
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

  /** Frees old snapshots now and from time to time, also of directories that are no longer worked in. */
  keepExpiring(): void {
    const expire = () => this.#expire().catch(this.core.log);
    void expire();
    setInterval(expire, EXPIRY_INTERVAL_MS).unref();
  }

  async #expire(): Promise<void> {
    const { changeSets, recalls } = this.core.store;
    const time = Date.now() - KEPT_MS;
    const homes = changeSets.homesUsedBefore(time).filter((home) => changeSets.expire(home, KEPT_RUNS, time));
    for (const home of new Set([...homes, ...recalls.expire(time)])) await this.free(home);
  }

  /** While the archive is too large, it lets go of the older half of the runs. The latest always stays. */
  async #collect(home: string, slot: Slot): Promise<void> {
    const { changeSets } = this.core.store;
    const { archive } = slot;
    const time = Date.now() - KEPT_MS;
    slot.hasGarbage = false;
    archive.saved = 0;
    archive.packs.storedBytes = 0;
    for (const folder of slot.folders.values()) folder.rest();
    slot.users++;
    try {
      changeSets.expire(home, KEPT_RUNS, time);
      await this.#freeUnused(home, slot);
      const isTooLarge = async () => (await sizeOf(archive.path, this.core.paths.workspaces)) > this.maxBytes;
      for (let runs = KEPT_RUNS >> 1, isOver = await isTooLarge(); isOver && runs > 0; runs >>= 1) {
        if (!changeSets.expire(home, runs, time)) continue;
        await this.#freeUnused(home, slot);
        isOver = await isTooLarge();
      }
    } finally {
      slot.users--;
    }
  }

  async #freeUnused(home: string, { archive, folders }: Slot): Promise<void> {
    const { workspaces, changeSets, recalls } = this.core.store;
    const recalled = recalls.in(home);
    const inUse = [
      ...changeSets.snapshotsIn(home),
      ...workspaces.snapshotsIn(home),
      ...recalled.flatMap(({ kept, base }) => [kept, base]),
    ];
    const bundles = recalled.flatMap(({ bundle }) => bundle ?? []);
    if (inUse.length === 0) for (const folder of folders.values()) await folder.forget();
    if (!(await inspect(archive.path))) return;
    await (inUse.length > 0 ? archive.keepOnly(inUse, bundles) : removeDirectory(archive.path));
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
      const found = folders.get(root) ?? new Folder(archive, { home, root }, this.state);
      folders.set(root, found);
      return found;
    };
    const slot = { archive, folder, folders, users: 0, hasGarbage: false, collecting: Promise.resolve() };
    this.#slots.set(home, slot);
    return slot;
  }
}
