import { messageOf } from '../../../base/errors.ts';
import { Mutex } from '../../../base/mutex.ts';
import type { ScriptKind } from '../../../storage/containers.ts';
import { Disconnected } from '../../../system/rpc-client.ts';
import type { Core } from '../../core/core.ts';
import { CURRENT, type Extent, type Synced } from '../../core/synced.ts';
import type { CheckWork } from '../../workspaces/revisions/checks.ts';
import { warnOnce } from '../../workspaces/timeline/warnings.ts';
import type { Workspaces } from '../../workspaces/workspaces.ts';
import { Unreachable } from '../engines/engine.ts';
import type { History } from './history.ts';
import type { Peer } from './link.ts';
import type { Mirror } from './mirror.ts';

const isLinkFailure = (error: unknown) => error instanceof Disconnected || error instanceof Unreachable;

/** Has a container's syncs and checks take turns, and takes back what its checks and `setup` write. */
export class Syncer {
  readonly #mutex = new Mutex();
  #beforeCheck: Synced | undefined;
  #lastCheckId = '';

  constructor(
    private readonly core: Core,
    private readonly copy: string,
    private readonly mirror: Mirror,
    private readonly history: History,
    private readonly workspaces: Workspaces,
  ) {}

  /** While a check runs: the sync that it began with. The mirror is current, since all that changes will be taken back. */
  get beforeCheck(): Synced | undefined {
    return this.#beforeCheck;
  }

  /** A script that has run in the container, and whose changes are still there. */
  get unsettledScript(): ScriptKind | undefined {
    return this.core.store.containers.of(this.copy)?.script ?? undefined;
  }

  sync(peer: Peer, extent: Extent): Promise<Synced> {
    return this.#mutex.run(() => this.#sync(peer, extent));
  }

  /** `work` runs the script with this `id`. All earlier changes are fetched first, or they would be taken back too. */
  check<T>(peer: Peer, id: string, work: CheckWork<T>): Promise<T> {
    return this.#mutex.run(async () => {
      this.#beforeCheck = await this.#sync(peer, 'both');
      this.#lastCheckId = id;
      try {
        return await this.#runAndTakeBack(peer, 'check', work);
      } finally {
        this.#beforeCheck = undefined;
        // The check's result stands, and the next sync sends whatever this does not.
        await this.mirror.push(peer).catch(this.core.log);
      }
    });
  }

  idle(): Promise<void> {
    return this.#mutex.idle();
  }

  async #sync(peer: Peer, extent: Extent): Promise<Synced> {
    const script = this.unsettledScript;
    if (script) {
      // A check that lost its link may still be running. The host itself ends those of an earlier daemon.
      await this.#runAndTakeBack(peer, script, () => peer.client.call('script.cancel', { id: this.#lastCheckId }));
      if (this.unsettledScript) throw new Disconnected('The link to the container dropped.');
    }
    const { skipped, ...stamps } = await this.mirror.pull(peer, extent);
    const refused = extent === 'both' || script ? await this.mirror.push(peer) : [];
    const synced = { ...CURRENT, skipped: [...skipped, ...refused] };
    if (extent === 'both') {
      const warn = (error: unknown) => this.#warn(`The container's git index was left as it is: ${messageOf(error)}`);
      await this.history.pushStaging(peer.client).catch(warn);
    }
    try {
      await this.history.fetch(peer.client, stamps, extent === 'quick');
      return synced;
    } catch (error) {
      this.#warn(`The container's files were fetched, but not its latest commits: ${messageOf(error)}`);
      return { ...synced, lacksCommits: true };
    }
  }

  /** Pulls what `work` wrote, and takes that back in the mirror. A push then takes it back in the container. */
  #runAndTakeBack<T>(peer: Peer, script: ScriptKind, work: CheckWork<T>): Promise<T> {
    const { store, conversations } = this.core;
    const pull = async () => {
      try {
        await this.mirror.pull(peer, 'whole');
      } catch (error) {
        // The mark stays, for the sync that follows once the container is back.
        if (isLinkFailure(error)) return;
        this.#warn(`What the ${script} wrote could not all be taken back: ${messageOf(error)}`);
      }
      store.containers.markScript(this.copy, null);
    };
    return this.workspaces.runAndTakeBack(conversations.get(this.copy), script, (signal) => {
      store.containers.markScript(this.copy, script);
      return work(signal).finally(pull);
    });
  }

  #warn(text: string): void {
    warnOnce(this.core, this.copy, text);
  }
}
