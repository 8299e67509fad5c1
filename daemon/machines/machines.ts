import { join, relative } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { AgtError, messageOf } from '../../base/errors.ts';
import type { Check } from '../../protocol/methods/doctor.ts';
import type { MachineInfo } from '../../protocol/methods/machines.ts';
import type { Conversation } from '../../storage/conversations.ts';
import { listNames } from '../../system/names.ts';
import type { Config, MachineSettings } from '../config/schema.ts';
import type { Whereabouts } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import { ownerOf } from '../core/terminal-keys.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Workspaces } from '../workspaces/workspaces.ts';
import { Container } from './container/container.ts';
import { placeOf } from './container/place.ts';
import { containerName } from './engines/engine.ts';
import { engineOf, settingsOf } from './engines/index.ts';
import { LocalMachine } from './local.ts';
import type { HostLink, Machine } from './machine.ts';
import { TerminalStates } from './terminal-states.ts';

/** Finds the machine of each conversation and terminal. */
export class Machines {
  readonly terminals = new TerminalStates();
  readonly local: LocalMachine;
  readonly #containers = new Map<string, Container>();

  /** `workspaces` is a function because it is made later: it asks the machines to sync. */
  constructor(
    private readonly core: Core,
    sandbox: Sandbox,
    private readonly workspaces: () => Workspaces,
  ) {
    this.local = new LocalMachine(core, sandbox, this.terminals, workspaces);
  }

  of(conversation: Whereabouts): Machine {
    return this.#containerOf(conversation) ?? this.local;
  }

  /** The link to the host that has this terminal, or that would open it. */
  linkTo(key: string): HostLink {
    const known = this.terminals.linkOf(key);
    if (known) return known;
    const owner = this.core.store.conversations.get(ownerOf(key) ?? '');
    return (owner ? this.of(owner) : this.local).link;
  }

  /** Fetches all work from a container that is to be deleted. Without `force`, throws if some stays there. */
  async fetchLast(conversation: Conversation, force: boolean): Promise<void> {
    const { id, name, workspace, origin } = conversation;
    const { store } = this.core;
    const copy = store.workspaces.copyOf(id);
    const machine = store.containers.of(id)?.machine;
    if (!copy || !machine) return;
    // A conversation that was picked has left its copy, and still has its container.
    const inCopy = origin
      ? conversation
      : { workspace: join(copy.root, relative(copy.home, workspace)), origin: workspace };
    const { failure, skipped, lacksCommits } = await this.of({ ...inCopy, machine }).catchUp('last');
    if (force) return;
    const refuse = (what: string, fix: string) =>
      new AgtError(`Nothing was deleted: the container of ${name ?? id} ${what}. ${fix}, or add --force.`);
    if (failure) throw refuse(`may have changes that were not fetched, as ${failure}`, 'Try again');
    const copyOut = `Copy them out of ${containerName(id)}`;
    if (skipped.length > 0) throw refuse(`has files that could not be fetched: ${listNames(skipped)}`, copyOut);
    if (lacksCommits) throw refuse('has commits that could not be fetched', copyOut);
  }

  /** Deletes a copy's container. If the engine fails, it throws, or with `force` leaves the container as a stray. */
  async remove(copy: string, force: boolean): Promise<void> {
    const { store, paths } = this.core;
    await this.#containers.get(copy)?.close();
    this.#containers.delete(copy);
    const row = store.containers.of(copy);
    if (!row) return;
    try {
      await engineOf(JSON.parse(row.settings), JSON.parse(row.env), paths).remove(copy);
    } catch (error) {
      const why = `${copy}'s container on ${row.machine} could not be deleted: ${messageOf(error)}`;
      if (!force) throw new AgtError(`${why}. Try again, or leave it behind with --force.`);
    }
    store.containers.delete(copy);
  }

  list(config: Config): MachineInfo[] {
    const rows = this.core.store.containers.all();
    const inUse = rows.map(({ machine, settings }): [string, MachineSettings] => [machine, JSON.parse(settings)]);
    return [...new Map([...inUse, ...Object.entries(config.machines)])].map(([name, { engine, image }]) => ({
      ...{ name, engine, image },
      conversations: rows.filter(({ machine }) => machine === name).map(({ copy }) => copy),
    }));
  }

  /** For `agt doctor`: whether a machine's engine answers, and has containers that no conversation has. */
  async examine(name: string, config: Config, env: Environment): Promise<Omit<Check, 'name'>> {
    const { store, paths } = this.core;
    try {
      const engine = engineOf(await settingsOf(name, config, env, paths), env, paths);
      const copies = await engine.list();
      const strays = copies.filter((copy) => !store.containers.of(copy));
      if (strays.length === 0) return { status: 'ok', detail: `it answers; containers: ${copies.length}` };
      return {
        status: 'warn',
        detail: `stray containers: ${strays.length}`,
        fix: `Run \`${engine.removal(strays)}\`.`,
      };
    } catch (error) {
      return { status: 'warn', detail: messageOf(error), fix: `Start its engine, or correct [machines.${name}].` };
    }
  }

  #containerOf(conversation: Whereabouts): Container | undefined {
    const place = placeOf(conversation);
    if (!place) return undefined;
    const container =
      this.#containers.get(place.copy) ?? new Container(this.core, place, this.terminals, this.workspaces());
    this.#containers.set(place.copy, container);
    return container;
  }
}
