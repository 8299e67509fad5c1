import type { Doubt } from '../../../protocol/shapes/doubt.ts';
import type { ChangeSet, Details } from '../../../storage/change-sets.ts';
import type { Store } from '../../../storage/store.ts';
import type { Name } from '../../../system/names.ts';
import { idOf } from '../plumbing/git.ts';
import type { Capture } from '../snapshots/capture.ts';
import type { Folder } from '../snapshots/folder.ts';
import { isCopy, type Project } from '../snapshots/project.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';
import { type Claim, type Stretch, stretchesOf } from './claims.ts';
import { partsOf } from './closing.ts';
import { HeadStart } from './head-start.ts';

export interface Checkpoint {
  /** Whether the files have been read already, so that no later write can get into it. */
  isCaptured: boolean;
  stored: Promise<Snapshot>;
}

/** A directory's checkpoints. Each closes the change sets that were open, and opens those that the claims call for. */
export class Timeline {
  #open: ChangeSet[];
  /** The latest checkpoint, and the claims that have stood since. */
  #last: { snapshot: Snapshot; claims: Claim[] } | undefined;
  readonly #pending = new Set<Promise<unknown>>();
  #nextScan: Promise<Snapshot> | undefined;
  readonly #headStart = new HeadStart();

  /** `claims` gives those that stand now. It takes over the change sets that a crash or a failure left open. */
  constructor(
    private readonly store: Store,
    readonly folder: Folder,
    readonly project: Project,
    private readonly claims: () => Claim[],
  ) {
    this.#open = store.changeSets.open().filter(({ root }) => root === project.root);
  }

  get hasOpen(): boolean {
    return this.#open.length > 0;
  }

  get hasCheckpoint(): boolean {
    return this.#last !== undefined;
  }

  /** Resolves when every checkpoint asked for so far is stored, or has failed. */
  async idle(): Promise<void> {
    this.#headStart.cutShort();
    await Promise.all(this.#pending);
  }

  /** A checkpoint that costs only what has changed, if the watcher knows that. Call it after `eventsDelivered`. */
  checkpoint(): Checkpoint {
    const captured = this.folder.capture();
    if (!captured) return { isCaptured: false, stored: this.scan() };
    const claims = this.claims();
    if (this.#pending.size === 0 && claims.every(({ kind }) => kind === 'job')) this.#seal(captured);
    this.#headStart.cutShort();
    const headStart = captured.size > 0 && this.#headStart.give();
    const stored = this.folder.store(captured, async (take) => {
      await headStart;
      return this.#advance(claims, take);
    });
    return { isCaptured: true, stored: this.#track(stored) };
  }

  /** A checkpoint that looks at every file. Callers that ask before it begins share it. */
  scan(): Promise<Snapshot> {
    this.#headStart.cutShort();
    this.#nextScan ??= this.#track(
      this.folder.exclusively(() => {
        this.#nextScan = undefined;
        // Between runs only: in the middle of one, dropping newly ignored files would hide its edits to them.
        const tidy = !isCopy(this.project) && !this.#last && !this.hasOpen;
        return this.#advance(this.claims(), () => this.folder.scan({ tidy, mayBeGone: this.hasOpen || !!this.#last }));
      }),
    );
    return this.#nextScan;
  }

  /** Marks the open change sets that `isMeant` picks as uncertain. Nobody else writes in a copy. */
  doubt(uncertain: Doubt, isMeant: (details: Details) => boolean): void {
    const meant = isCopy(this.project)
      ? []
      : this.#open.filter(({ details }) => !details.uncertain && isMeant(details));
    for (const { details } of meant) details.uncertain = uncertain;
    this.#saveDetails(meant);
  }

  /** Notes what the calls that have ended left, so that a crash before it is stored puts nothing in doubt. */
  #seal(captured: Capture): void {
    if (isCopy(this.project)) return;
    const left = Object.fromEntries([...captured].map(([name, file]) => [name, file ? idOf(file.bytes) : null]));
    const unsealed = this.#open.filter(({ details }) => !details.uncertain && !details.left);
    for (const { details } of unsealed) details.left = left;
    this.#saveDetails(unsealed);
  }

  async #advance(claims: Claim[], take: () => Promise<Snapshot>): Promise<Snapshot> {
    const { changeSets } = this.store;
    const stretches = await stretchesOf(this.project, claims);
    try {
      const snapshot = await take();
      const unreported = isCopy(this.project) ? new Set<Name>() : this.folder.takeUnreported();
      const closed = await Promise.all(this.#open.map((open) => this.#close(open, snapshot, unreported)));
      // The call that a change set is for is marked as started in a later commit, which is synced.
      this.#open = this.store.unsynced(() => {
        for (const write of closed) write();
        this.#recordUnreported(snapshot, [...unreported]);
        return stretches.map((each) => changeSets.add({ ...each, state: 'open', before: snapshot.id, after: null }));
      });
      this.#last = { snapshot, claims };
      return snapshot;
    } catch (error) {
      this.#bridge(stretches);
      throw error;
    }
  }

  /** Works out how a change set ends, and returns the function that writes it. */
  async #close(open: ChangeSet, after: Snapshot, unreported: Set<Name>): Promise<() => void> {
    const { changeSets } = this.store;
    const { archive } = this.folder;
    const last = this.#last?.snapshot;
    const before = open.before === last?.id ? last : await archive.load(open.before).catch(() => undefined);
    if (!before) return () => changeSets.setState([open.id], 'unrecorded');
    const [first, ...others] = await partsOf(this.folder, open, await archive.delta(before, after), unreported);
    return () => {
      if (first) changeSets.close(open.id, after.id, first);
      else changeSets.delete(open.id);
      for (const details of others) changeSets.add({ ...open, state: 'applied', after: after.id, details });
    };
  }

  /** Nobody knows when these files changed, so each live run may have done it. */
  #recordUnreported(after: Snapshot, only: Name[]): void {
    if (!this.#last || only.length === 0) return;
    const sides = { state: 'applied', before: this.#last.snapshot.id, after: after.id } as const;
    for (const { owner, kind, entry, since } of this.#last.claims) {
      if (kind !== 'job' || owner.root !== this.project.root) continue;
      this.store.changeSets.add({ ...owner, ...sides, entry, started: since, details: { only, uncertain: 'gap' } });
    }
  }

  /** Without a checkpoint, what is open stays open until the next, and what begins has to start from the last. */
  #bridge(stretches: Stretch[]): void {
    this.doubt('gap', ({ left }) => !left);
    if (!this.#last) return;
    const sides = { state: 'open', before: this.#last.snapshot.id, after: null } as const;
    const spansAll = ({ details }: ChangeSet) => !details.only && !details.except?.length && !details.left;
    for (const stretch of stretches) {
      if (this.#open.some((open) => open.run === stretch.run && spansAll(open))) continue;
      const details: Details = isCopy(this.project) ? {} : { uncertain: 'gap' };
      this.#open.push(this.store.changeSets.add({ ...stretch, ...sides, details }));
    }
  }

  #saveDetails(changeSets: ChangeSet[]): void {
    if (changeSets.length === 0) return;
    this.store.unsynced(() => {
      for (const { id, details } of changeSets) this.store.changeSets.setDetails(id, details);
    });
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const settled: Promise<unknown> = work.catch(() => {}).then(() => this.#pending.delete(settled));
    this.#pending.add(settled);
    return work;
  }
}
