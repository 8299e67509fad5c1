import type { Environment } from '../../../base/environment.ts';
import { AgtError, messageOf, UsageError } from '../../../base/errors.ts';
import type { ContainerRow } from '../../../storage/containers.ts';
import { Disconnected } from '../../../system/rpc-client.ts';
import type { MachineSettings } from '../../config/schema.ts';
import { remoteOf } from '../../core/copy-roots.ts';
import type { Core } from '../../core/core.ts';
import type { Scope } from '../../core/scope.ts';
import { ownerOf } from '../../core/terminal-keys.ts';
import { warnOnce } from '../../workspaces/timeline/warnings.ts';
import { type Engine, Unreachable } from '../engines/engine.ts';
import { engineOf, engineVariablesOf, settingsOf } from '../engines/index.ts';
import { type Connection, connect } from './connection.ts';
import type { History } from './history.ts';
import type { ContainerLifecycle, Peer } from './link.ts';
import type { Mirror } from './mirror.ts';
import type { CopyPlace } from './place.ts';

/** A new container is not tried for long: its link usually fails for good, as without the right to `exec` in a pod. */
const NEW_PATIENCE_MS = 3000;
const SETUP = { seconds: 1800, keep: 2000 };

/** Makes a copy's container, gives it its files, and does both again if it goes. */
export class Lifecycle implements ContainerLifecycle {
  readonly root: string;
  /** The latest run's scope. After a restart there is only what the row holds. */
  #scope: Scope | undefined;
  #copied: Promise<unknown> | undefined;
  /** The mirror's repository is prepared while the first container starts. */
  #mirrorPrepared: Promise<void> | undefined;
  /** Whether the engine may hold a container that has no files yet. */
  #mayBeEmpty = false;

  constructor(
    private readonly core: Core,
    private readonly place: CopyPlace,
    private readonly mirror: Mirror,
    private readonly history: History,
  ) {
    this.root = place.root;
  }

  get isMade(): boolean {
    return this.#row?.made === 1;
  }

  /** Says whose config and environment the next container is made with, and when its copy will be whole. */
  prepare(scope: Scope, copied?: Promise<unknown>): void {
    this.#scope = scope;
    this.#copied = copied ?? this.#copied;
  }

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
    this.#mayBeEmpty ||= state === 'gone' || !this.isMade;
    if (!this.isMade) this.#mirrorPrepared ??= this.#prepareMirror().catch(this.#warnOfNoHistory);
    if (state !== 'running') await this.#engine.start(copy, state, signal, this.#warn);
    return connect(this.#engine, copy, this.#env, signal);
  }

  async provision(peer: Peer, signal: AbortSignal): Promise<void> {
    const { store, conversations } = this.core;
    const { copy } = this.place;
    const { client, greeting } = peer;
    this.#mayBeEmpty = true;
    await (this.isMade ? this.history.keepStash().catch(this.#warnOfNoHistory) : this.#mirrorPrepared);
    signal.throwIfAborted();
    const filling = this.mirror.fill(peer);
    const sendHistory = () =>
      this.history.send(client, engineVariablesOf(this.#env), filling).catch(this.#warnOfNoHistory);
    await Promise.all([filling, greeting.hasGit && sendHistory()]);
    await this.#runSetup(peer);
    await client.call('markReady', {});
    this.#mayBeEmpty = false;
    if (!this.isMade) return store.containers.markMade(copy);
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
    if (this.#mayBeEmpty)
      await this.#engine.remove(copy).then(
        () => this.isMade || this.core.store.containers.delete(copy),
        () => {},
      );
    this.#mayBeEmpty = false;
    if (error instanceof UsageError) return error;
    return new AgtError(
      `No container could be started on ${machine}: ${why.replace(/\.$/, '')}. Mend that or [machines.${machine}], and then \`agt resume\`.`,
    );
  }

  async #prepareMirror(): Promise<void> {
    const env = engineVariablesOf(this.#env);
    await this.#copied;
    await this.history.prepare(env);
  }

  /** The next sync takes back what `setup` writes. */
  async #runSetup({ client }: Peer): Promise<void> {
    const setup = this.#settings.setup?.trim();
    this.core.store.containers.markScript(this.place.copy, setup ? 'setup' : null);
    if (!setup) return;
    // The id is fixed, so that after a dropped link the script is rejoined, and not started again.
    const script = { ...SETUP, id: `setup ${process.pid}`, cwd: this.place.workspace, text: `exec 2>&1\n${setup}` };
    const { code, stdout } = await client.call('script.run', script);
    if (code !== 0) throw new AgtError(`its setup exited with code ${code}:\n${stdout.trim()}`);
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
      env: JSON.stringify({ ...engineVariablesOf(scope.env), ...(this.isMade && this.#storedEnv) }),
    };
    this.core.store.containers.save({ copy, machine, ...stored });
  }

  readonly #warn = (text: string): void => warnOnce(this.core, this.place.copy, text);

  readonly #warnOfNoHistory = (error: unknown): void => {
    if (error instanceof Disconnected) throw error;
    this.#warn(`The container has no git history: ${messageOf(error)}`);
  };

  get #row(): ContainerRow | undefined {
    return this.core.store.containers.of(this.place.copy);
  }

  get #settings(): MachineSettings {
    return JSON.parse(this.#row?.settings ?? '{}');
  }

  get #storedEnv(): Environment {
    return JSON.parse(this.#row?.env ?? '{}');
  }

  /** The run's environment may hold a cluster's credentials. The stored variables keep it pointed at the same engine. */
  get #env(): Environment {
    const given = this.#scope?.env ?? {};
    const replaced = engineVariablesOf(given);
    return { ...Object.fromEntries(Object.entries(given).filter(([name]) => !(name in replaced))), ...this.#storedEnv };
  }

  get #engine(): Engine {
    return engineOf(this.#settings, this.#env, this.core.paths);
  }
}
