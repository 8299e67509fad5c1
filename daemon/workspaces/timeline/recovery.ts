import { setTimeout as sleep } from 'node:timers/promises';
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Core } from '../../core/core.ts';
import type { Claim } from './claims.ts';
import type { TimelinePool } from './timeline-pool.ts';

/** What runs in the terminals of a conversation and its delegates. They are `lost` if the pty host has ended. */
export type JobsOf = (conversation: string) => Promise<'some' | 'none' | 'lost'>;

/** Nothing ends a call while no daemon runs, and the person may work on for days. So an older one is in doubt. */
const MAX_ORPHAN_MS = 15 * 60_000;
/** The pty host says nothing when a background job ends. */
const POLL_MS = 1_000;

/** Closes the change sets that the last daemon left open, and keeps up the claims of calls that outlived it. */
export class Recovery {
  /** Settles once every such claim stands. The checkpoints that close the change sets may still be under way. */
  readonly done: Promise<unknown>;
  readonly #orphans = new Set<Claim>();

  constructor(
    private readonly core: Core,
    private readonly timelines: TimelinePool,
    private readonly jobsOf: JobsOf,
  ) {
    const byRoot = new Map<string, [ChangeSet, ...ChangeSet[]]>();
    for (const open of core.store.changeSets.open()) byRoot.set(open.root, [open, ...(byRoot.get(open.root) ?? [])]);
    this.done = Promise.all([...byRoot.values()].map((open) => this.#recover(open).catch(core.log)));
  }

  /** Drops the claims of calls that have had a result without being resumed, as `agt stop` gives them. */
  dropEnded(): void {
    for (const claim of this.#orphans) if (!this.core.store.runs.isUnderWay(claim.entry ?? 0)) this.#drop(claim);
  }

  async #recover(open: [ChangeSet, ...ChangeSet[]]): Promise<void> {
    const { timeline, release } = await this.timelines.acquire(open[0]);
    const orphans = (await Promise.all(open.map((changeSet) => this.#orphansOf(changeSet)))).flat();
    const underWay = new Set(orphans.map(({ entry }) => entry));
    timeline.doubt('gap', ({ calls = [], left }) => !left && !calls.some((call) => underWay.has(call)));
    const running = await Promise.all(orphans.map((claim) => this.#isRunning(claim)));
    const claims = orphans.filter((_, at) => running[at]);
    for (const claim of claims) {
      this.#orphans.add(claim);
      this.timelines.claims.set(claim.entry ?? 0, claim);
    }
    const followed = claims.map((claim) => this.#follow(claim).then(() => timeline.scan()));
    void Promise.allSettled([timeline.scan(), ...followed]).then(release);
  }

  async #orphansOf({ conversation, family, run, message, home, root, started, details }: ChangeSet): Promise<Claim[]> {
    const calls = details.calls?.filter((call) => this.core.store.runs.isUnderWay(call)) ?? [];
    if (calls.length === 0 || Date.now() - started > MAX_ORPHAN_MS) return [];
    // A file tool's change set names its file, and has no terminal to lose.
    if (!details.only && (await this.jobsOf(conversation)) === 'lost') return [];
    const owner = { conversation, family, run, message, home, root };
    const claim = { owner, kind: 'call', since: started, outlivesDaemon: !details.only } as const;
    return calls.map((entry) => ({ ...claim, entry }));
  }

  async #isRunning({ owner, since, outlivesDaemon }: Claim): Promise<boolean> {
    return !!outlivesDaemon && Date.now() - since < MAX_ORPHAN_MS && (await this.jobsOf(owner.conversation)) === 'some';
  }

  /** Resolves when the command has ended, or a resumed run has made the claim its own. */
  async #follow(claim: Claim): Promise<void> {
    do {
      await sleep(POLL_MS, undefined, { ref: false });
      this.dropEnded();
    } while (this.timelines.claims.get(claim.entry ?? 0) === claim && (await this.#isRunning(claim)));
    this.#drop(claim);
  }

  #drop(claim: Claim): void {
    this.#orphans.delete(claim);
    if (this.timelines.claims.get(claim.entry ?? 0) === claim) this.timelines.claims.delete(claim.entry ?? 0);
  }
}
