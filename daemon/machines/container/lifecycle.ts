import type { Environment } from '../../../base/environment.ts';
import { AgtError, messageOf, UsageError } from '../../../base/errors.ts';
import type { Greeting } from '../../../protocol/machine.ts';
import type { ContainerRow } from '../../../storage/containers.ts';
import { Disconnected } from '../../../system/rpc-client.ts';
import type { MachineSettings } from '../../config/schema.ts';
import { remoteOf } from '../../core/copy-roots.ts';
import type { Core } from '../../core/core.ts';
import type { Scope } from '../../core/scope.ts';
import { ownerOf } from '../../core/terminal-keys.ts';
import { warnOnce } from '../../workspaces/timeline/warnings.ts';
import { type Engine, Unreachable } from '../engines/engine.ts';
import { engineOf, locatingOf, settingsOf } from '../engines/index.ts';
import { type Connection, connect } from './connection.ts';
import { History } from './history.ts';
import type { Far } from './link.ts';
import { Mirror } from './mirror.ts';

/** A new container's link fails at once if it may not be used, as without the right to `exec` in a pod. */
const NEW_PATIENCE_MS = 3000;
const SETUP = { seconds: 1800, keep: 2000, traceless: true };

export interface CopyPlace {
  /** The conversation that the copy was made for. */
  copy: string;
  machine: string;
  /** The top of the person's project, of the copy here, and of the copy there. */
  home: string;
  mirror: string;
  root: string;
  workspace: string;
}

/** Makes a copy's container, gives it its files, and does both again if it goes. */
export class Lifecycle implements Far {
  readonly root: string;
  readonly mirror: Mirror;
  readonly #history: History;
  /** The latest run's. After a restart there is only what the row holds. */
  #scope: Scope | undefined;
  #copied: Promise<unknown> | undefined;
  /** Whether the engine may hold a container that has no files yet. */
  #isBare = false;

  constructor(
    private readonly core: Core,
    private readonly place: CopyPlace,
  ) {
    this.root = place.root;
    this.#history = new History(place.home, place.mirror, place.root);
    this.mirror = new Mirror(place.mirror, this.#history, this.warn);
  }

  get isMade(): boolean {
    return this.#row?.made === 1;
  }

  prepare(scope: Scope, copied?: Promise<unknown>): void {
    this.#scope = scope;
    this.#copied = copied ?? this.#copied;
  }

  readonly warn = (text: string): void => warnOnce(this.core, this.place.copy, text);

  owns(terminal: string): boolean {
    const owner = this.core.store.conversations.get(ownerOf(terminal) ?? '');
    return owner !== undefined && remoteOf(owner)?.mirror === this.place.mirror;
  }

  lastCall(): number {
    return this.core.store.terminals.lastEntry();
  }

  patienceMs(): number {
    return this.isMade ? this.#settings.start_timeout * 1000 : NEW_PATIENCE_MS;
  }

  async dial(create: boolean, signal: AbortSignal): Promise<Connection | undefined> {
    const { copy } = this.place;
    const state = this.#row
      ? await this.#engine.state(copy, signal).catch((error) => Promise.reject(new Unreachable(messageOf(error))))
      : 'gone';
    if (!create && (state === 'gone' || !this.isMade)) return undefined;
    if (state === 'gone') await this.#takeSettings();
    this.#isBare ||= state === 'gone' || !this.isMade;
    if (state !== 'running') await this.#engine.start(copy, state, signal, this.warn);
    return connect(this.#engine, copy, this.#env, signal);
  }

  async furnish(connection: Connection, { hasGit }: Greeting, signal: AbortSignal): Promise<void> {
    const { store, conversations } = this.core;
    const { copy } = this.place;
    this.#isBare = true;
    await this.#copied;
    signal.throwIfAborted();
    const withoutHistory = (error: unknown) => {
      if (error instanceof Disconnected) throw error;
      this.warn(`The container has no git history: ${messageOf(error)}`);
    };
    await Promise.all([
      this.mirror.push(connection),
      hasGit && this.#history.send(connection, locatingOf(this.#env)).catch(withoutHistory),
    ]);
    await this.#setUp(connection);
    await connection.call('markReady', {});
    this.#isBare = false;
    const row = this.#row;
    if (row && !row.made) return store.containers.save({ ...row, made: 1 });
    const text =
      'The container was lost, and has been made again from the last checkpoint. The last change to its files may be missing, so check it. Ignored files, and all outside the workspace, are as in a new container.';
    for (const id of store.conversations.withDelegates(copy)) {
      if (id === copy || store.runs.latest(id)?.status === 'running') conversations.tellModel(id, 'machine', text);
    }
  }

  /** A container without files is deleted, so that the next try goes by the config as it then is. */
  async giveUp(error: unknown): Promise<Error> {
    const { machine, copy } = this.place;
    const why = this.#scope?.redact(messageOf(error)) ?? messageOf(error);
    if (this.isMade && (error instanceof Unreachable || error instanceof Disconnected)) {
      return new Unreachable(
        `The container on ${machine} is out of reach: ${why.replace(/\.$/, '')}. \`agt resume\` tries again.`,
      );
    }
    if (this.#isBare)
      await this.#engine.remove(copy).then(
        () => this.isMade || this.core.store.containers.delete(copy),
        () => {},
      );
    this.#isBare = false;
    if (error instanceof UsageError) return error;
    return new AgtError(
      `No container could be started on ${machine}: ${why.replace(/\.$/, '')}. Mend that or [machines.${machine}], and then \`agt resume\`.`,
    );
  }

  async #setUp(connection: Connection): Promise<void> {
    const { setup } = this.#settings;
    if (!setup?.trim()) return;
    // Its id is fixed, so that a link which drops meanwhile joins it, and does not start it again.
    const script = { ...SETUP, id: `setup ${process.pid}`, cwd: this.place.workspace, text: `exec 2>&1\n${setup}` };
    const { code, stdout } = await connection.call('script.run', script);
    if (code !== 0) throw new AgtError(`its setup exited with code ${code}:\n${stdout.trim()}`);
    await this.mirror.push(connection);
  }

  /** A new container goes by the present config, if a run has brought one that still has the machine. */
  async #takeSettings(): Promise<void> {
    const { copy, machine } = this.place;
    const scope = this.#scope;
    if (!scope || (this.#row && !Object.hasOwn(scope.config.machines, machine))) return;
    const given = await settingsOf(machine, scope.config, scope.env, this.core.paths);
    const settings = this.isMade
      ? { ...given, context: scope.config.machines[machine]?.context ?? this.#settings.context }
      : given;
    const stored = {
      settings: JSON.stringify(settings),
      env: JSON.stringify({ ...locatingOf(scope.env), ...(this.isMade && this.#storedEnv) }),
    };
    this.core.store.containers.save({ copy, machine, ...stored, made: this.#row?.made ?? 0 });
  }

  get #row(): ContainerRow | undefined {
    return this.core.store.containers.of(this.place.copy);
  }

  get #settings(): MachineSettings {
    return JSON.parse(this.#row?.settings ?? '{}');
  }

  get #storedEnv(): Environment {
    return JSON.parse(this.#row?.env ?? '{}');
  }

  /** A run's may hold a cluster's credentials, but cannot point at another engine than the container's. */
  get #env(): Environment {
    const given = this.#scope?.env ?? {};
    const locating = locatingOf(given);
    return { ...Object.fromEntries(Object.entries(given).filter(([name]) => !(name in locating))), ...this.#storedEnv };
  }

  get #engine(): Engine {
    return engineOf(this.#settings, this.#env, this.core.paths);
  }
}
