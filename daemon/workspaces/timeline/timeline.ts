import type { Doubt } from '../../../protocol/shapes/doubt.ts';
import type { ChangeSet, Details } from '../../../storage/change-sets.ts';
import type { Store } from '../../../storage/store.ts';
import type { Name } from '../../../system/names.ts';
import { idOf } from '../plumbing/git.ts';
import type { Capture } from '../snapshots/capture.ts';
import type { Folder } from '../snapshots/folder.ts';
import { isCopy, type Project } from '../snapshots/project.ts';
import { loadSidecar } from '../snapshots/sidecar.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';
import { type Claim, type PlannedChangeSet, planChangeSets } from './claims.ts';
import { type Checkpoint, Closer, type Interval } from './closing.ts';
import { HeadStart } from './head-start.ts';
import type { Witness } from './witness.ts';

export interface PendingCheckpoint {
  /** Whether the files have been read already, so that no later write can get into the checkpoint. */
  isCaptured: boolean;
  stored: Promise<Snapshot>;
}

interface Request {
  claims: Claim[];
  /** When the files were read, for a capture. */
  at?: number;
  /** Whether the checkpoint is only for a look at the changes so far. */
  isProvisional?: boolean;
}

/** A directory's checkpoints. Each closes the change sets that were open, and opens those that the claims call for. */
export class Timeline {
  readonly project: Project;
  #open: ChangeSet[];
  /** The latest checkpoint, and the claims that have stood since. */
  #last: (Checkpoint & { claims: Claim[] }) | undefined;
  /**
   * The change sets that provisional checkpoints have closed, and where they began. The next checkpoint replaces them,
   * so that a call is judged as a whole however often somebody looks at its diff.
   */
  #provisional: { from: Checkpoint; ids: number[] } | undefined;
  #nextScan: { stored: Promise<Snapshot>; isProvisional: boolean } | undefined;
  readonly #pending = new Set<Promise<unknown>>();
  readonly #headStart = new HeadStart();
  readonly #closer: Closer;

  /** `claims` gives the claims that stand now. The timeline takes over change sets that a crash or a failure left open. */
  constructor(
    private readonly store: Store,
    readonly folder: Folder,
    witness: Witness,
    private readonly claims: () => Claim[],
  ) {
    this.project = folder.project;
    this.#open = store.changeSets.open().filter(({ root }) => root === folder.root);
    this.#closer = new Closer(folder, witness);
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
  checkpoint(): PendingCheckpoint {
    const captured = this.folder.capture();
    if (!captured) return { isCaptured: false, stored: this.scan() };
    const request = { claims: this.claims(), at: Date.now() };
    if (this.#pending.size === 0 && request.claims.every(({ kind }) => kind === 'job')) this.#noteLeft(captured);
    this.#headStart.cutShort();
    const headStart = captured.size > 0 && this.#headStart.give();
    const stored = this.folder.store(captured, async (take) => {
      await headStart;
      return this.#advance(request, take);
    });
    return { isCaptured: true, stored: this.#track(stored) };
  }

  /** A checkpoint that looks at every file. Callers that ask before it begins share it. */
  scan({ isProvisional = false } = {}): Promise<Snapshot> {
    this.#headStart.cutShort();
    const scan = () => {
      const request = { claims: this.claims(), isProvisional: this.#nextScan?.isProvisional };
      this.#nextScan = undefined;
      const isMidRun = this.hasCheckpoint || this.hasOpen;
      if (!isMidRun) this.folder.sidecars.ignored.beginRun();
      // In the middle of a run, dropping newly ignored files would hide its edits to them.
      const tidy = !isCopy(this.project) && !isMidRun;
      return this.#advance(request, () => this.folder.scan({ tidy, mayBeGone: isMidRun }));
    };
    this.#nextScan ??= { stored: this.#track(this.folder.exclusively(scan)), isProvisional };
    this.#nextScan.isProvisional &&= isProvisional;
    return this.#nextScan.stored;
  }

  /** Marks the open change sets that `isMeant` picks as uncertain. Nobody else writes in a copy. */
  doubt(uncertain: Doubt, isMeant: (details: Details) => boolean): void {
    if (isCopy(this.project)) return;
    const meant = this.#open.filter(({ details }) => !details.uncertain && isMeant(details));
    for (const { details } of meant) details.uncertain = uncertain;
    this.#provisional = undefined;
    this.#saveDetails(meant);
  }

  /** Notes what the calls that have ended left in each file, so that a crash before that is stored puts nothing in doubt. */
  #noteLeft(captured: Capture): void {
    if (isCopy(this.project)) return;
    const left = Object.fromEntries([...captured].map(([name, file]) => [name, file ? idOf(file.bytes) : null]));
    const unnoted = this.#open.filter(({ details }) => !details.uncertain && !details.left);
    for (const { details } of unnoted) details.left = left;
    this.#saveDetails(unnoted);
  }

  async #advance({ claims, at, isProvisional }: Request, take: () => Promise<Snapshot>): Promise<Snapshot> {
    const { changeSets } = this.store;
    const planned = await planChangeSets(this.project, claims);
    try {
      const snapshot = await take();
      const endedAt = at ?? Date.now();
      const last = this.#last;
      const isBetweenCalls = !last?.claims.some(({ kind }) => kind === 'call');
      const after = { snapshot, sidecar: await this.folder.sidecars.take(snapshot, isBetweenCalls) };
      const unreported = isCopy(this.project) ? new Set<Name>() : this.folder.takeUnreported();
      const ending = { after, endedAt, claims: last?.claims ?? [], nextClaims: claims, unreported };
      const replaced = this.#provisional;
      const closed = await Promise.all(this.#open.map((open) => this.#close(open, ending, replaced?.from)));
      if (last && !this.hasOpen) await this.#closer.notePersonsChanges({ ...ending, before: last });

      // The call that a change set is for is marked as started in a later commit, which is synced.
      const ids = this.store.unsynced(() => {
        for (const id of replaced?.ids ?? []) changeSets.delete(id);
        const written = closed.flatMap((write) => write());
        this.#recordUnreported(snapshot, [...unreported]);
        this.#open = planned.map((each) => this.#add(each, after));
        return written;
      });
      const goesOn = isProvisional && last && unreported.size === 0 && isSameList(last.claims, claims);
      this.#provisional = goesOn ? { from: replaced?.from ?? last, ids } : undefined;
      this.#last = { ...after, claims };
      return snapshot;
    } catch (error) {
      this.#carryOver(planned);
      throw error;
    }
  }

  #add(planned: PlannedChangeSet, { snapshot, sidecar }: Checkpoint): ChangeSet {
    const details = { ...planned.details, sidecars: [sidecar.id] };
    return this.store.changeSets.add({ ...planned, state: 'open', before: snapshot.id, after: null, details });
  }

  /** Works out how a change set ends. Returns the function that writes that, and gives the ids of its parts. */
  async #close(
    open: ChangeSet,
    ending: Omit<Interval, 'before'>,
    from: Checkpoint | undefined,
  ): Promise<() => number[]> {
    const { changeSets } = this.store;
    const before = from ?? (await this.#startOf(open, ending.after).catch(() => undefined));
    if (!before) {
      return () => {
        changeSets.setState([open.id], 'unrecorded');
        return [];
      };
    }
    // `left` covers only the time since the last provisional checkpoint.
    const whole = from ? { ...open, details: { ...open.details, left: undefined } } : open;
    const parts = await this.#closer.close(whole, { ...ending, before });
    return () => {
      const [first, ...others] = parts.map((part) => ({
        ...open,
        ...part,
        state: 'applied' as const,
        after: ending.after.snapshot.id,
      }));
      if (!first) changeSets.delete(open.id);
      else changeSets.close(first);
      return first ? [open.id, ...others.map((part) => changeSets.add(part).id)] : [];
    };
  }

  /** A change set that agt 0.2 left open has no sidecar, so no change to ignored files or git is put down to it. */
  async #startOf({ before, details }: ChangeSet, now: Checkpoint): Promise<Checkpoint> {
    const { archive } = this.folder;
    const [sidecar] = details.sidecars ?? [];
    if (before === this.#last?.snapshot.id && sidecar === this.#last.sidecar.id) return this.#last;
    return {
      snapshot: await archive.load(before),
      sidecar: sidecar ? await loadSidecar(archive, sidecar) : now.sidecar,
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

  /** After a failed checkpoint, open change sets stay open until the next, and new ones start from the last. */
  #carryOver(planned: PlannedChangeSet[]): void {
    this.doubt('gap', ({ left }) => !left);
    this.#provisional = undefined;
    if (!this.#last) return;
    const spansAll = ({ details }: ChangeSet) => !details.only && !details.except?.length && !details.left;
    for (const each of planned) {
      if (this.#open.some((open) => open.run === each.run && spansAll(open))) continue;
      this.#open.push(this.#add({ ...each, details: isCopy(this.project) ? {} : { uncertain: 'gap' } }, this.#last));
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

const isSameList = <T>(a: T[], b: T[]): boolean => a.length === b.length && a.every((each, at) => each === b[at]);
