import type { Store } from '../../../storage/store.ts';
import { eventsDelivered } from '../../../system/watcher.ts';
import type { Archives } from '../snapshots/archives.ts';
import { type Project, sharesFiles } from '../snapshots/project.ts';
import type { Claim } from './claims.ts';
import { type PendingCheckpoint, Timeline } from './timeline.ts';

import type { Witness } from './witness.ts';

/** Keeps a timeline in use. */
export interface Lease {
  timeline: Timeline;
  /** Whether anybody else has one too. */
  isShared(): boolean;
  release(): void;
}

/** The timelines that are in use, one for each directory, and the claims that stand on them. */
export class TimelinePool {
  /** A call's claim is keyed by its entry, and the claim for a run's jobs by its conversation. */
  readonly claims = new Map<number | string, Claim>();
  readonly #inUse = new Map<string, { timeline: Timeline; users: number }>();

  constructor(
    private readonly store: Store,
    private readonly archives: Archives,
    private readonly witness: Witness,
  ) {}

  async acquire({ home, root }: Project): Promise<Lease> {
    const project = { home, root };
    const { folder, release } = await this.archives.hold(home);
    const claims = () => [...this.claims.values()].filter(({ owner }) => sharesFiles(owner, project));
    const slot = this.#inUse.get(root) ?? {
      timeline: new Timeline(this.store, folder(root), this.witness, claims),
      users: 0,
    };
    this.#inUse.set(root, slot);
    slot.users++;
    const leave = () => {
      if (--slot.users === 0) {
        this.#inUse.delete(root);
        slot.timeline.folder.unwatchLater();
      }
      release();
    };
    return {
      timeline: slot.timeline,
      isShared: () => slot.users > 1,
      release: () => void slot.timeline.idle().then(leave),
    };
  }

  async use<T>(project: Project, work: (timeline: Timeline) => Promise<T>): Promise<T> {
    const { timeline, release } = await this.acquire(project);
    return work(timeline).finally(release);
  }

  /** The project's timeline, and the timelines of projects inside or around it. */
  around(project: Project): Timeline[] {
    return this.all.filter((timeline) => sharesFiles(timeline.project, project));
  }

  get all(): Timeline[] {
    return [...this.#inUse.values()].map(({ timeline }) => timeline);
  }

  /** Changes the claims, with a checkpoint at that very moment wherever they count. */
  async change(project: Project, changeClaims: () => void): Promise<Map<Timeline, PendingCheckpoint>> {
    await eventsDelivered();
    changeClaims();
    return new Map(this.around(project).map((timeline) => [timeline, timeline.checkpoint()]));
  }
}
