import { once } from 'node:events';
import { resolve } from 'node:path';
import { AgtError, UsageError } from '../../base/errors.ts';
import { type HostApi, programOf, type Size } from '../../protocol/host.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import type { Frame, StyledLine, TerminalInfo } from '../../protocol/shapes/terminal.ts';
import type { TerminalRow } from '../../storage/terminals.ts';
import { findOnPath, isProgram } from '../../system/programs.ts';
import type { Core } from '../core/core.ts';
import type { Redactor } from '../core/redact.ts';
import type { Scope } from '../core/scope.ts';
import { directoryOf } from '../core/terminal-keys.ts';
import type { HostLink } from '../machines/machine.ts';
import type { Machines } from '../machines/machines.ts';
import { newRow, resolveAddress, rowsOf, UNLISTED } from './addresses.ts';
import type { Keyboards } from './keyboards.ts';
import type { Shells } from './shells.ts';
import { followSshAgent } from './ssh-agent.ts';

type Input = Omit<HostApi['methods']['input']['params'], 'key'>;

/** The version of a saved screen. No live screen has it, so a client that sends it gets a full frame next. */
const SAVED_FRAME = 0;

/** What people do with terminals: their own, and those of conversations. */
export class PersonSide {
  /** Pending frame requests. Clients share one, so that requests from those who left do not pile up in the host. */
  readonly #frames = new Map<string, Promise<Frame>>();

  constructor(
    private readonly core: Core,
    private readonly machines: Machines,
    private readonly shells: Shells,
    private readonly keyboards: Keyboards,
  ) {}

  async list(reference: string | undefined): Promise<TerminalInfo[]> {
    const { conversations, store } = this.core;
    if (reference === undefined)
      return this.#describe(store.terminals.all().filter(({ key }) => !key.startsWith(UNLISTED)));
    const rows = rowsOf(this.core, conversations.resolve({ conversation: reference }));
    return this.#describe(rows.filter(({ key }) => store.terminals.get(key)));
  }

  async get(address: string): Promise<TerminalInfo> {
    const row = resolveAddress(this.core, address);
    await this.#describe([row]);
    return this.#info(row);
  }

  /** The command is stored for after a reboot, unless `redact` finds a secret in it. */
  async create(name: string, caller: Caller, redact: Redactor, command?: string[], size?: Size): Promise<TerminalInfo> {
    this.core.conversations.checkName(name);
    const program = command?.[0] ?? caller.env.SHELL;
    if (program !== undefined && !canRun(program, caller)) {
      throw new UsageError(
        `"${program}" is not a program that can be run. Check ${command?.length ? 'its name and PATH' : 'SHELL'}.`,
      );
    }
    const isKept = command?.length && command.every((word) => redact(word) === word);
    const row = {
      ...newRow(null, name, size),
      command: isKept ? JSON.stringify({ argv: command, cwd: caller.cwd }) : null,
    };
    this.core.store.terminals.save(row);
    await this.shells.forPerson(row, caller, command).catch(async (error) => {
      await this.shells.close(row, true);
      throw error;
    });
    return this.#info(row);
  }

  close(address: string): Promise<void> {
    return this.shells.close(resolveAddress(this.core, address), true);
  }

  async read(address: string, lines: number | undefined): Promise<string> {
    const { key, rows } = resolveAddress(this.core, address);
    const client = await this.#clientFor(key);
    return (
      client?.call('text', { key, lines }) ??
      this.shells
        .lastScreen(key)
        .split('\n')
        .slice(-(lines ?? rows))
        .join('\n')
    );
  }

  /** Starts a shell if the terminal has none. `scopeOf` gives the scope for a conversation's new shell. */
  async attach(
    address: string,
    caller: Caller,
    scopeOf: (conversation: string) => Scope,
    rerun = false,
  ): Promise<TerminalInfo> {
    const row = resolveAddress(this.core, address);
    await this.machines.linkTo(row.key).ifRunning();
    // A person's exited terminal is not restarted, so that its last output stays visible.
    if (row.conversation && !this.shells.live(row.key)) await this.shells.forAgent(scopeOf(row.conversation), row);
    else if (!this.machines.terminals.has(row.key) && !row.key.startsWith(UNLISTED)) {
      const made = rerun ? commandOf(row) : undefined;
      await this.shells.forPerson(row, { ...caller, cwd: made?.cwd ?? caller.cwd }, made?.argv);
    }
    return this.#info(row);
  }

  followSshAgent({ address }: TerminalInfo, { env }: Caller): void {
    if (this.machines.linkTo(address) === this.machines.local.link)
      followSshAgent(directoryOf(this.core.paths, address), env);
  }

  /**
   * Sends a person's keys, dropping any that race an exit. Nothing is awaited first while the host is connected, so
   * keys stay in order.
   */
  async input(address: string, input: Input): Promise<void> {
    const { key } = resolveAddress(this.core, address);
    const link = this.machines.linkTo(key);
    const host = link.current ?? (await link.ifRunning());
    if (!this.shells.live(key)) return;
    if (input.data) this.keyboards.typed(key);
    await host?.client.call('input', { key, ...input });
  }

  async frame(address: string, since: number | undefined, gone: AbortSignal): Promise<Frame> {
    for (;;) {
      const row = resolveAddress(this.core, address);
      const client = await this.#clientFor(row.key);
      if (client) {
        const id = `${row.key} ${since}`;
        const frame =
          this.#frames.get(id) ?? client.call('frame', { key: row.key, since }).finally(() => this.#frames.delete(id));
        this.#frames.set(id, frame);
        // If the terminal closed meanwhile, the next iteration returns its saved screen.
        const drawn = await frame.catch((error) =>
          this.machines.terminals.has(row.key) ? Promise.reject(error) : undefined,
        );
        if (drawn) return drawn;
        await this.shells.settled(row.key);
      } else if (since !== SAVED_FRAME) return savedFrame(row, this.shells.lastScreen(row.key));
      else
        await once(this.machines.terminals, 'changed', { signal: gone }).catch(() =>
          Promise.reject(new AgtError('The viewer left.')),
        );
    }
  }

  async clipboard(address: string): Promise<string> {
    const { key } = resolveAddress(this.core, address);
    return (await this.#clientFor(key))?.call('clipboard', { key }) ?? '';
  }

  async scrollback(address: string, skip: number, count: number): Promise<StyledLine[]> {
    const { key } = resolveAddress(this.core, address);
    return (await this.#clientFor(key))?.call('scrollback', { key, skip, count }) ?? [];
  }

  async #clientFor(key: string) {
    const host = await this.machines.linkTo(key).ifRunning();
    return this.machines.terminals.has(key) ? host?.client : undefined;
  }

  async #describe(rows: TerminalRow[]): Promise<TerminalInfo[]> {
    const { machines } = this;
    const keys = rows.map(({ key }) => key);
    const refresh = async (link: HostLink) => {
      const host = await link.ifRunning();
      const listed = await host?.client.call('list', { keys: keys.filter((key) => machines.linkTo(key) === link) });
      for (const terminal of listed ?? []) machines.terminals.update(terminal);
    };
    // A container that is out of reach must not keep the others from being listed.
    const remote = new Set(rows.filter(({ host }) => host).map(({ key }) => machines.linkTo(key)));
    remote.delete(machines.local.link);
    await Promise.all([refresh(machines.local.link), Promise.allSettled([...remote].map(refresh))]);
    return rows.map((row) => this.#info(row));
  }

  #info(row: TerminalRow): TerminalInfo {
    const { store } = this.core;
    const { key, name, conversation } = row;
    const terminal = this.machines.terminals.get(key);
    const { cols, rows } = terminal ?? row;
    return {
      name,
      conversation,
      address: key,
      state: terminal?.state ?? 'exited',
      pid: this.shells.live(key)?.pid || null,
      cwd:
        terminal?.cwd ??
        store.terminals.state(key)?.cwd ??
        store.conversations.get(conversation ?? '')?.workspace ??
        '',
      ports: terminal?.ports,
      status: terminal?.status,
      rerun: terminal ? undefined : commandOf(row)?.argv,
      foreground: (terminal && programOf(terminal)) ?? (terminal?.state === 'idle' ? terminal.notes.dialect : null),
      cols,
      rows,
    };
  }
}

const commandOf = ({ command }: TerminalRow): { argv: string[]; cwd: string } | undefined =>
  command ? JSON.parse(command) : undefined;

function canRun(program: string, { cwd, env }: Caller): boolean {
  const runs = (file: string) => isProgram(resolve(cwd, file));
  return program.includes('/') ? runs(program) : findOnPath(program, env.PATH ?? '/usr/bin:/bin', runs) !== undefined;
}

/** A frame made from the saved screen of a terminal that is no longer in the host. */
function savedFrame({ cols, rows }: Size, text: string): Frame {
  const lines = text.replaceAll('\t', ' ').split('\n').slice(-rows);
  return {
    version: SAVED_FRAME,
    cols,
    rows,
    lines: Array.from({ length: rows }, (_, y): Frame['lines'][number] => [
      y,
      lines[y] ? [[lines[y].slice(0, cols), '']] : [],
    ]),
    cursor: { x: 0, y: lines.length - 1, visible: false },
    modes: {
      alternate: false,
      application_cursor: false,
      application_keypad: false,
      bracketed_paste: false,
      mouse: 'none',
      sgr_mouse: false,
    },
    scrollback: 0,
    exited: true,
  };
}
