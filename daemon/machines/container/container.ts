import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { waitUnlessAborted } from '../../../base/abort.ts';
import { messageOf } from '../../../base/errors.ts';
import type { Finished } from '../../../protocol/machine.ts';
import { expandHome, homeOf } from '../../../system/home.ts';
import { Disconnected } from '../../../system/rpc-client.ts';
import { recordSandboxed } from '../../../system/sandboxed-places.ts';
import { rootsOf } from '../../core/copy-roots.ts';
import type { Core } from '../../core/core.ts';
import { redactLong } from '../../core/redact-long.ts';
import type { Scope } from '../../core/scope.ts';
import { CURRENT, type Extent, type Synced } from '../../core/synced.ts';
import { outputDirectory, remotePaths } from '../../core/terminal-keys.ts';
import type { ToolCall } from '../../core/tool-call.ts';
import { shownWorkspace } from '../../sandbox/locate.ts';
import { warnOnce } from '../../workspaces/timeline/warnings.ts';
import type { Workspaces } from '../../workspaces/workspaces.ts';
import { Unreachable } from '../engines/engine.ts';
import type { Attendance, Attendee, Machine, OpenedPath, Script } from '../machine.ts';
import type { TerminalStates } from '../terminal-states.ts';
import { openRemote } from './disk.ts';
import { ContainerForwarder } from './forwarder.ts';
import { History } from './history.ts';
import { Lifecycle } from './lifecycle.ts';
import { ContainerLink, type Peer, type RemoteHost } from './link.ts';
import { Mirror } from './mirror.ts';
import type { CopyPlace } from './place.ts';
import { Syncer } from './syncer.ts';

/** How long a script that is cancelled gets to end, so that what it wrote can be taken back. */
const CANCEL_MS = 5000;

/** A copy's container or pod, which the conversation and its delegates share. */
export class Container implements Machine {
  readonly link: ContainerLink;
  readonly forwarder: ContainerForwarder;
  readonly #lifecycle: Lifecycle;
  readonly #mirror: Mirror;
  readonly #syncer: Syncer;

  constructor(
    private readonly core: Core,
    private readonly place: CopyPlace,
    states: TerminalStates,
    workspaces: Workspaces,
  ) {
    const history = new History(place);
    this.#mirror = new Mirror(core, place, workspaces);
    this.#syncer = new Syncer(core, place.copy, this.#mirror, history, workspaces);
    this.#lifecycle = new Lifecycle(core, place, this.#mirror, history);
    this.link = new ContainerLink(this.#lifecycle, states);
    this.forwarder = new ContainerForwarder(this.link);
  }

  attend(scope: Scope, attendee: Attendee, copied: Promise<unknown> | undefined): Attendance {
    // A pick will bring the container's files to the person's directory.
    const roots = rootsOf(scope.conversation);
    if (roots) recordSandboxed([roots.origin]);
    this.#lifecycle.prepare(scope, copied);
    const leave = this.link.attend(attendee);
    const known = this.link.current;
    const syncUnlessNew = async (host: RemoteHost) => {
      const isNew = host !== known && !host.greeting.isReady;
      if (!isNew || this.#syncer.unsettledScript) await this.sync('both');
    };
    return { ready: this.link.start().then(syncUnlessNew, attendee.fail), leave };
  }

  async host(scope: Scope): Promise<RemoteHost> {
    if (!this.link.current) this.#lifecycle.prepare(scope);
    const host = await this.link.start();
    // Whatever is written before a script's changes have been taken back would be taken back with them.
    if (this.#syncer.unsettledScript && !this.#syncer.beforeCheck) await this.#syncer.sync(host, 'both');
    return host;
  }

  sync(extent: Extent): Promise<Synced> {
    return this.#sync(this.link.reconnect(), extent);
  }

  async catchUp(extent: Extent = 'both'): Promise<Synced> {
    if (!this.#lifecycle.isMade) return CURRENT;
    return this.#syncer.beforeCheck ?? this.#sync(this.link.ifRunning(), extent);
  }

  async run(scope: Scope, script: Script): Promise<Finished> {
    return runIn(await this.host(scope), scope, script);
  }

  async check(scope: Scope, script: Script): Promise<Finished> {
    const host = await this.host(scope);
    const id = randomUUID();
    return this.#syncer.check(host, id, (removed) =>
      runIn(host, scope, { ...script, signal: AbortSignal.any([script.signal, removed]) }, id),
    );
  }

  async openPath(scope: Scope, named: string): Promise<OpenedPath> {
    const { client, greeting } = await this.host(scope);
    const path = expandHome(named, homeOf(greeting));
    return openRemote(client, path.startsWith('/') ? path : `${shownWorkspace(scope.conversation)}/${path}`);
  }

  /** The file stays as it was printed: it is in the container that printed it, and is redacted when it is read. */
  async saveOutput({ id, scope }: ToolCall, from: string) {
    const path = join(outputDirectory(remotePaths, scope.conversation.id), `${id}.txt`);
    const text = await this.link.current?.client.call('file.keepOutput', { from, path }).catch(() => undefined);
    return typeof text === 'string' ? { path, text: await redactLong(scope.redact, text) } : undefined;
  }

  /** Ends the link and all use of the mirror, before the container is deleted. */
  async close(): Promise<void> {
    this.forwarder.close();
    await this.link.close();
    await this.#syncer.idle();
    await rm(this.#mirror.scratch, { force: true });
  }

  async #sync(reaching: Promise<RemoteHost | undefined>, extent: Extent, mayRetry = true): Promise<Synced> {
    try {
      const host = await reaching;
      // The mirror is all that is left of a container that is gone. The model is told when it is made again.
      return host ? await this.#syncer.sync(host, extent) : CURRENT;
    } catch (error) {
      // The container stopped or went in the middle of the sync.
      if (error instanceof Disconnected && mayRetry) return this.#sync(this.link.ifRunning(), extent, false);
      const failure = error instanceof Unreachable ? 'it is out of reach' : messageOf(error).replace(/\.$/, '');
      const text = `The container's latest changes were not fetched, so diff and pick may lack them: ${failure}.`;
      warnOnce(this.core, this.place.copy, text);
      return { ...CURRENT, failure };
    }
  }
}

async function runIn(
  { client }: Peer,
  scope: Scope,
  { signal, sandboxed, ...script }: Script,
  id: string = randomUUID(),
): Promise<Finished> {
  signal.throwIfAborted();
  const running = client.call('script.run', { ...script, id, cwd: shownWorkspace(scope.conversation) });
  const cancelling = addAbortListener(signal, () => client.call('script.cancel', { id }).catch(() => {}));
  try {
    const ended = running.catch(() => {});
    await waitUnlessAborted(ended, signal, CANCEL_MS);
    signal.throwIfAborted();
    return await running;
  } finally {
    cancelling[Symbol.dispose]();
  }
}
