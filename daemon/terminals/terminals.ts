import { rm } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../../base/errors.ts';
import type { CallTrace, HostTerminal } from '../../protocol/host.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { ShellState, TerminalRow } from '../../storage/terminals.ts';
import { isRemote } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { directoryOf, keyOf, outputDirectory, ownerOf } from '../core/terminal-keys.ts';
import type { Machines } from '../machines/machines.ts';
import type { Hosts } from '../policy/hosts.ts';
import type { Requests } from '../policy/requests.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { MAIN, rowsOf } from './addresses.ts';
import { AgentSide } from './agent-side.ts';
import { runsInTerminal } from './ancestry.ts';
import { Connections } from './connections.ts';
import { Keyboards } from './keyboards.ts';
import { OneOffs } from './one-offs.ts';
import { PersonSide } from './person-side.ts';
import { SecretPrompts } from './secret-prompts.ts';
import { inheritState } from './shell-states.ts';
import { Shells } from './shells.ts';
import { followSshAgent } from './ssh-agent.ts';
import { Waits } from './waits.ts';

/** How many characters of a screen a notice quotes. A screen of the usual size fits whole. */
const MAX_QUOTED = 8000;

/** The daemon's side of every terminal. */
export class Terminals {
  readonly agent: AgentSide;
  readonly person: PersonSide;
  readonly keyboards = new Keyboards((key, redact) => this.#handBack(key, redact).catch(this.core.log));
  readonly oneOffs: OneOffs;
  readonly #outsiders = new Set<{ conversation: string; pid: number; marker: string }>();
  #ownChanged = () => {};
  readonly #shells: Shells;
  readonly #secrets: SecretPrompts;
  readonly #runs = new Map<string, Scope>();
  /** What each conversation was last told about the person's terminal that it works in, so as not to repeat it. */
  readonly #introduced = new Map<string, string>();

  constructor(
    private readonly core: Core,
    private readonly machines: Machines,
    sandbox: Sandbox,
    requests: Requests,
    hosts: Hosts,
  ) {
    const shells = new Shells(core, machines, sandbox);
    this.#secrets = new SecretPrompts(machines, requests, core.log);
    const connections = new Connections(machines, hosts);
    sandbox.admit = (attempt) => connections.admit(attempt);
    const waits = new Waits(core, machines, shells, this.#secrets, connections, sandbox);
    this.#shells = shells;
    this.agent = new AgentSide(core, machines, shells, waits, this.keyboards);
    this.person = new PersonSide(core, machines, shells, this.keyboards);
    this.oneOffs = new OneOffs(core, machines, shells, sandbox);
    machines.terminals.on('changed', (key, now, before) => {
      if (shown(now) === shown(before)) return;
      // Publish after any close has finished, so that clients do not list a closed terminal's row.
      void shells.settled(key).then(() => {
        if (!ownerOf(key)) this.#ownChanged();
        for (const conversation of this.#usersOf(key)) core.bus.publish('terminals.changed', { conversation });
      });
    });
  }

  /** An outside agent's process counts as a terminal that an agent drives, until this is disposed of. */
  addOutsider(conversation: string, pid: number, marker: string): Disposable {
    const outsider = { conversation, pid, marker };
    this.#outsiders.add(outsider);
    return { [Symbol.dispose]: () => this.#outsiders.delete(outsider) };
  }

  /** `listener` hears when one of a person's own terminals opens, closes or changes state. */
  onOwnChange(listener: () => void): void {
    this.#ownChanged = listener;
  }

  /** Throws a `UsageError` unless a person has a live terminal of this name, for `--term`. */
  async checkPersonal(name: string): Promise<void> {
    await this.machines.local.link.ifRunning();
    if (!this.core.store.terminals.hasPersonal(name)) {
      throw new UsageError(
        `You have no terminal "${name}". Open one with \`agt term new ${name}\`, or see \`agt term ls\`.`,
      );
    }
    if (this.machines.terminals.get(name)?.state === 'exited') {
      throw new UsageError(
        `The terminal "${name}" has exited. Close it with \`agt term close ${name}\`, and open it again.`,
      );
    }
  }

  /** Tells the model what it must know of its terminals. It delays the first request, so it starts nothing slow. */
  async beginRun(scope: Scope): Promise<void> {
    const { id, term } = scope.conversation;
    this.#runs.set(id, scope);
    const rows = this.core.store.terminals.of(id).filter(({ host }) => host);
    if (rows.length === 0 && !term) return;
    const machine = this.machines.of(scope.conversation);
    const remote = isRemote(scope.conversation);
    await (remote ? machine.host(scope) : machine.link.ifRunning());
    this.#shells.reportLostShells(id);
    for (const { key } of rows) {
      if (!remote) followSshAgent(directoryOf(this.core.paths, key), scope.env);
      this.#shells.setRedactor(key, scope.redact);
    }
    if (!term) return;
    this.#shells.setRedactor(term, scope.redact);
    await this.#introduce(id, term);
  }

  endRun(conversation: string): void {
    this.#runs.delete(conversation);
  }

  /** The conversation's live terminals in a few lines, for a summary. */
  async describe(conversation: string): Promise<string> {
    await this.machines.of(this.core.conversations.get(conversation)).link.ifRunning();
    return this.agent.overview(conversation).join('\n');
  }

  /** The conversation whose agent drives the terminal that `caller` runs in, if any. */
  async driverOf(caller: Caller): Promise<string | undefined> {
    await this.machines.local.link.ifRunning();
    const terminals = this.machines.terminals.behind(this.machines.local.link);
    if (terminals.length + this.#outsiders.size === 0) return undefined;
    const runsIn = runsInTerminal(caller);
    for (const { conversation, pid, marker } of this.#outsiders)
      if (runsIn({ pid, tty: '' }, marker)) return conversation;
    for (const { key, pid, tty, state } of terminals) {
      // An exited shell's pid and tty may have been reused.
      const signs = state === 'exited' ? { pid: -1, tty: '' } : { pid, tty };
      const [driver] = runsIn(signs, directoryOf(this.core.paths, key)) ? this.#usersOf(key) : [];
      if (driver) return driver;
    }
    return undefined;
  }

  /** Whether anything runs in the terminals of a conversation or its delegates. If the host does not say, it may. */
  async jobsOf(conversation: string): Promise<'some' | 'none' | 'lost'> {
    const { conversations } = this.core.store;
    const team = conversations.withDelegates(conversation).flatMap((id) => conversations.get(id) ?? []);
    const rows = team.flatMap((each) => rowsOf(this.core, each)).filter(({ host }) => host);
    if (rows.length === 0 || team.some(isRemote)) return 'lost';
    try {
      const host = await this.machines.local.link.ifRunning();
      if (!host || !rows.some((row) => row.host === host.id)) return 'lost';
      const live = rows.filter(({ key }) => this.#shells.live(key));
      const inspections = await Promise.all(live.map(({ key }) => host.client.call('inspect', { key })));
      return inspections.some(({ busy }) => busy) ? 'some' : 'none';
    } catch {
      return 'some';
    }
  }

  /** What this computer's pty host saw of a call, if it still runs and can say. */
  async traceOf(call: number): Promise<CallTrace | undefined> {
    try {
      const host = await this.machines.local.link.ifRunning();
      return (await host?.client.call('trace', { call })) ?? undefined;
    } catch {
      return undefined;
    }
  }

  /** Ends these shells, so that the next ones start with this directory and these exports. */
  async restoreShells(states: Record<string, ShellState>): Promise<void> {
    const { terminals } = this.core.store;
    for (const [key, state] of Object.entries(states)) {
      const row = terminals.get(key);
      if (!row || isDeepStrictEqual(terminals.state(key), state)) continue;
      await this.#shells.close(row, false);
      terminals.addState(key, terminals.lastEntry(), state);
    }
  }

  /** Makes `to`'s first shell start with the directory and exports of `from`'s `main`, as of entry `at` or now. */
  async inherit(from: Conversation, to: Conversation, at?: number): Promise<void> {
    await this.machines.local.link.ifRunning();
    inheritState(this.core, from, to, at);
  }

  /** Ends the conversation's shells, so that the next ones start afresh with their directory and exports. */
  async retire(conversation: string): Promise<void> {
    await Promise.all(this.core.store.terminals.of(conversation).map((row) => this.#shells.close(row, false)));
  }

  /** Ends the conversation's terminals, with every process in them, and deletes their files. */
  async remove(conversation: string): Promise<void> {
    const { store, paths } = this.core;
    await Promise.all(store.terminals.of(conversation).map((row) => this.#shells.close(row, true)));
    this.#introduced.delete(conversation);
    this.#secrets.forget(conversation);
    for (const path of [directoryOf(paths, keyOf(conversation, '')), outputDirectory(paths, conversation)]) {
      await rm(path, { recursive: true, force: true });
    }
  }

  /** The pty host's pid, or null if it is not running. */
  async hostPid(): Promise<number | null> {
    return (await this.machines.local.link.pid()) ?? null;
  }

  /** Returns how many terminals the host has, or undefined if it is not running. Throws if it is stuck. */
  async checkHost(): Promise<number | undefined> {
    const host = await this.machines.local.link.ifRunning();
    await host?.client.call('list', { keys: [] });
    return host && this.machines.terminals.behind(this.machines.local.link).length;
  }

  /** Ends every terminal, and this computer's host. A container keeps its files, and the host that follows them. */
  async stopHost(): Promise<void> {
    const { machines } = this;
    const isAway = ({ key, host }: TerminalRow) => host && machines.linkTo(key) !== machines.local.link;
    const closing = this.core.store.terminals
      .all()
      .filter(isAway)
      .map(async ({ key }) => (await machines.linkTo(key).ifRunning())?.client.call('close', { key }));
    await Promise.all([Promise.allSettled(closing), machines.local.link.stop()]);
  }

  /** The conversation that owns a terminal, or those whose runs work in a person's. */
  #usersOf(key: string): string[] {
    const owner = ownerOf(key);
    if (owner) return [owner];
    return [...this.#runs.keys()].filter((id) => this.core.store.conversations.get(id)?.term === key);
  }

  async #introduce(conversation: string, term: string): Promise<void> {
    await this.person.get(term).catch(() => {});
    const { foreground, cwd, notes } = this.#shells.live(term) ?? {};
    const text = [
      this.core.store.terminals.hasPersonal(term)
        ? `Terminal main is the person's own, "${term}"${cwd ? `, in ${cwd}` : ''}. read_terminal with lines shows what they did there.`
        : `The person's terminal "${term}" was closed, so main is a shell of your own.`,
      foreground
        ? `${foreground.name} is in the foreground: work through write_terminal. The file tools act on this machine only, wherever ${foreground.name} leads.`
        : notes?.dialect !== 'bash' &&
          notes &&
          `Its shell is ${notes.dialect}. The bash tool runs bash there, and only the directory and exports persist.`,
    ]
      .filter(Boolean)
      .join(' ');
    if (this.#introduced.get(conversation) !== text) this.core.conversations.tellModel(conversation, 'terminal', text);
    this.#introduced.set(conversation, text);
  }

  async #handBack(key: string, redact: (text: string) => string): Promise<void> {
    const inspection = await this.machines
      .linkTo(key)
      .current?.client.call('inspect', { key })
      .catch(() => undefined);
    if (!inspection) return;
    this.machines.terminals.update(inspection.terminal);
    const name = key.split(':')[1] ?? MAIN;
    for (const id of this.#usersOf(key)) {
      const screen = redact(this.#runs.get(id)?.redact(inspection.screen) ?? inspection.screen).slice(-MAX_QUOTED);
      this.core.conversations.tellModel(
        id,
        'terminal',
        `The person took the keyboard of terminal ${name}, typed, and handed it back. The screen now shows:\n${screen}`,
      );
    }
  }
}

/** The fields that a list of terminals shows, as a string to compare. */
const shown = (terminal: HostTerminal | undefined) =>
  terminal &&
  JSON.stringify([
    terminal.state,
    terminal.pid,
    terminal.cwd,
    terminal.foreground?.name,
    terminal.cols,
    terminal.rows,
    terminal.ports,
    terminal.status,
  ]);
