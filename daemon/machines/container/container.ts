import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { waitUnlessAborted } from '../../../base/abort.ts';
import { messageOf } from '../../../base/errors.ts';
import type { Finished } from '../../../protocol/machine.ts';
import { Disconnected } from '../../../system/rpc-client.ts';
import type { Core } from '../../core/core.ts';
import { redactLong } from '../../core/redact-long.ts';
import type { Scope } from '../../core/scope.ts';
import { outputDirectory, remotePaths } from '../../core/terminal-keys.ts';
import type { ToolCall } from '../../core/tool-call.ts';
import { shownWorkspace } from '../../sandbox/locate.ts';
import type { Extent } from '../../workspaces/timeline/recorder.ts';
import { Unreachable } from '../engines/engine.ts';
import type { Machine, Script } from '../machine.ts';
import type { TerminalStates } from '../terminal-states.ts';
import { ContainerForwarder } from './forwarder.ts';
import { type CopyPlace, Lifecycle } from './lifecycle.ts';
import { type Attendee, ContainerLink, type RemoteHost } from './link.ts';

/** How long a script that is cancelled gets to end, so that what it wrote can be taken back. */
const CANCEL_MS = 5000;

/** A copy's container or pod, which the conversation and its delegates share. */
export class Container implements Machine {
  readonly link: ContainerLink;
  readonly forwarder: ContainerForwarder;
  readonly #lifecycle: Lifecycle;

  constructor(core: Core, states: TerminalStates, place: CopyPlace) {
    this.#lifecycle = new Lifecycle(core, place);
    this.link = new ContainerLink(this.#lifecycle, states);
    this.forwarder = new ContainerForwarder(this.link);
  }

  /** Has it ready for a run. `copied` settles once the copy is whole. `ready` never rejects: `attendee` is told. */
  attend(
    scope: Scope,
    attendee: Attendee,
    copied: Promise<unknown> | undefined,
  ): { ready: Promise<void>; leave(): void } {
    this.#lifecycle.prepare(scope, copied);
    const leave = this.link.attend(attendee);
    const known = this.link.current;
    // One that has just been given its files is like the mirror already.
    const level = (host: RemoteHost) => (host === known || host.greeting.isReady ? this.sync('both') : undefined);
    const ready = this.link.start().then(level, attendee.fail);
    return { ready, leave };
  }

  /** As `link.start`, for a person who opens a terminal there while no run is under way. */
  async host(scope: Scope): Promise<RemoteHost> {
    if (!this.link.current) this.#lifecycle.prepare(scope);
    return this.link.start();
  }

  /** Brings the mirror up to date. It never rejects, since a later one makes up for it. */
  sync(extent: Extent): Promise<void> {
    return this.#sync(this.link.reconnect(), extent);
  }

  /** As `sync`, for a person's command, which does not wait long for a container that is out of reach. */
  catchUp(): Promise<void> {
    return this.#lifecycle.isMade ? this.#sync(this.link.ifRunning(), 'both') : Promise.resolve();
  }

  /** As `sync`, before a `traceless` script, which undoes whatever the mirror lacks. */
  async syncOrThrow(scope: Scope): Promise<void> {
    await this.#lifecycle.mirror.sync((await this.host(scope)).client, 'both');
  }

  async run(scope: Scope, { signal, sandboxed, ...script }: Script): Promise<Finished> {
    const { client } = await this.host(scope);
    signal.throwIfAborted();
    const id = randomUUID();
    const running = client.call('script.run', { ...script, id, cwd: shownWorkspace(scope.conversation) });
    const cancelling = addAbortListener(signal, () => client.call('script.cancel', { id }).catch(() => {}));
    try {
      await waitUnlessAborted(
        running.catch(() => {}),
        signal,
        CANCEL_MS,
      );
      signal.throwIfAborted();
      return await running;
    } finally {
      cancelling[Symbol.dispose]();
      if (script.traceless) await this.sync('both');
    }
  }

  /** The file stays as it was printed: it is in the container that printed it, and is redacted when it is read. */
  async saveOutput({ id, scope }: ToolCall, from: string) {
    const path = join(outputDirectory(remotePaths, scope.conversation.id), `${id}.txt`);
    const text = await this.link.current?.client.call('file.keepOutput', { from, path }).catch(() => undefined);
    return typeof text === 'string' ? { path, text: await redactLong(scope.redact, text) } : undefined;
  }

  /** Lets go of it, before it is deleted. */
  async close(): Promise<void> {
    const { mirror } = this.#lifecycle;
    this.forwarder.close();
    await this.link.close();
    await mirror.idle();
    await rm(mirror.scratch, { force: true });
  }

  async #sync(reaching: Promise<RemoteHost | undefined>, extent: Extent): Promise<void> {
    try {
      const host = await reaching;
      if (host) await this.#lifecycle.mirror.sync(host.client, extent);
    } catch (error) {
      // What a container that is gone last changed is lost, and the model is told when it is made again.
      if (error instanceof Disconnected) return;
      const why = error instanceof Unreachable ? 'it is out of reach' : messageOf(error).replace(/\.$/, '');
      this.#lifecycle.warn(`The container's latest changes were not fetched, so diff and pick may lack them: ${why}.`);
    }
  }
}
