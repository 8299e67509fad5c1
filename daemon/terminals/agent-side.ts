import { AgtError, messageOf } from '../../base/errors.ts';
import { type HostTerminal, type Inspection, inTheWay } from '../../protocol/host.ts';
import { LEFT, type TerminalRow } from '../../storage/terminals.ts';
import { checkSpelling } from '../core/conversations.ts';
import type { Core } from '../core/core.ts';
import { Fatal } from '../core/halt.ts';
import type { Scope } from '../core/scope.ts';
import { directoryOf, ownerOf } from '../core/terminal-keys.ts';
import type { ToolCall, ToolOutput } from '../core/tool-call.ts';
import type { Machines } from '../machines/machines.ts';
import { cannotStart, setUpFailure } from '../sandbox/bubblewrap.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { withoutProjectPrograms } from '../sandbox/outside.ts';
import { DEFAULT_SIZE, MAIN, mainOf, nameIn, newRow, rowsOf, terminalOf } from './addresses.ts';
import type { Keyboards } from './keyboards.ts';
import { stagedScript } from './shell/scripts.ts';
import { adaptState } from './shell-states.ts';
import type { Shells } from './shells.ts';
import { commandsTyped } from './typed-commands.ts';
import type { Waits, Watch } from './waits.ts';

/** More than anyone keeps track of, and few enough that a runaway model cannot use up the machine's ptys. */
const MAX_TERMINALS = 32;

/** The arguments that the tools which wait have in common. */
export interface Target {
  terminal?: string | undefined;
  seconds: number;
}

interface Command {
  shown: string;
  script: string;
  cwd: string;
  sandboxed: boolean;
}

/** The terminal of a command that runs outside the sandbox. */
const outsideName = ({ id }: ToolCall) => `outside-${id}`;

class NeverTyped extends Error {}

/** What the agent's tools do with a conversation's terminals. */
export class AgentSide {
  constructor(
    private readonly core: Core,
    private readonly machines: Machines,
    private readonly shells: Shells,
    private readonly waits: Waits,
    private readonly keyboards: Keyboards,
  ) {}

  /** Returns the terminal once it is live and no person has its keyboard. Usually needs no call to the host. */
  async ready(call: ToolCall, name: string | undefined): Promise<HostTerminal> {
    const { scope, stopped, steered } = call;
    const { key } = this.#row(scope, name);
    if (this.keyboards.isHeld(key)) {
      await this.keyboards.whenFree(key, AbortSignal.any([stopped, steered])).catch(() => {
        stopped.throwIfAborted();
        throw new AgtError(
          'A person has the keyboard of this terminal, so nothing was typed. Read their message first.',
        );
      });
      await this.#inspect(key).catch(() => {});
    }
    const terminal = await this.shells.forAgent(scope, this.#row(scope, name), { forTyping: true });
    // Ask the host unless the shell is idle: a new one may have started in another directory, and the cached state of a
    // busy one may be stale.
    return terminal.prompted && terminal.state === 'idle' && ownerOf(key)
      ? terminal
      : (await this.#inspect(key)).terminal;
  }

  /** The shell text that keys may amount to, in a terminal as it was inspected. */
  commandsTyped(call: ToolCall, inspection: Inspection, keys: string): string[] {
    return commandsTyped(this.core, call, inspection, keys);
  }

  /** Asks the host for the terminal's current state. With `typing`, first waits until no person has the keyboard. */
  async inspect(call: ToolCall, name: string | undefined, typing = false): Promise<Inspection> {
    const { key } = typing ? await this.#forTyping(call, name) : await this.#forReading(call.scope, name);
    return this.#inspect(key);
  }

  /** A sandbox gets a second try, since a socket that it was to hide may have gone as it started. */
  run(call: ToolCall, target: Target, command: Command): Promise<ToolOutput> {
    const once = () => this.#run(call, target, command);
    return once().catch((error) => (error instanceof Fatal ? once() : Promise.reject(error)));
  }

  async #run(call: ToolCall, target: Target, command: Command): Promise<ToolOutput> {
    const terminal = await this.ready(call, target.terminal);
    const { key, notes } = terminal;
    if (!notes.dialect) throw new AgtError(inTheWay(terminal));
    if (command.sandboxed && !notes.sandboxed)
      throw new AgtError('The mode changed before the command ran. Send it again.');
    const staged = stagedScript(
      { dir: directoryOf(this.core.paths, key), dialect: notes.dialect, personal: !ownerOf(key) },
      command.script,
    );
    const size = ownerOf(key) ? DEFAULT_SIZE : undefined;
    return this.#follow(call, { key, ...target }, (client, wait) =>
      client.call('run', { ...wait, ...staged, command: command.shown, cwd: command.cwd, size }),
    ).catch(async (error) => {
      // The host's error quotes the screen of a terminal that ended before its first prompt.
      const failure = notes.sandboxed && !terminal.prompted && setUpFailure.exec(messageOf(error));
      if (!failure) throw error;
      await this.#inspect(key).catch(() => {});
      throw cannotStart(failure[0]);
    });
  }

  async type(call: ToolCall, target: Target, keys: string, epoch: number | undefined): Promise<ToolOutput> {
    const { key } = await this.#forTyping(call, target.terminal);
    return this.#follow(call, { key, ...target }, (client, wait) => client.call('type', { ...wait, keys, epoch }));
  }

  async read(call: ToolCall, target: Target & Pick<Watch, 'until' | 'lines'>): Promise<ToolOutput> {
    const { lines, seconds } = target;
    const { key } = await this.#forReading(call.scope, target.terminal);
    return this.#follow(call, { key, ...target }, async (client, wait) => {
      if (seconds === 0) return client.call('look', { ...wait, lines });
      const result = await client.call('wait', wait);
      return lines ? { ...result, output: (await client.call('look', { ...wait, lines })).output } : result;
    });
  }

  /** The real result of a call that the last daemon began, or undefined if it never reached the terminal. */
  async rejoin(call: ToolCall, target: Target & Pick<Watch, 'until' | 'lines'>): Promise<ToolOutput | undefined> {
    const key =
      rowsOf(this.core, call.scope.conversation).find((row) => nameIn(row) === (target.terminal ?? MAIN))?.key ?? '';
    if (!(await this.machines.of(call.scope.conversation).link.ifRunning())) throw this.waits.unknownOutcome(key);
    try {
      return await this.#follow(call, { key, ...target }, async (client, wait) => {
        const result = await client.call('rejoin', wait);
        if (result === 'unseen') throw new NeverTyped();
        if (result === 'unknown') throw this.waits.unknownOutcome(key);
        return result;
      });
    } catch (error) {
      if (error instanceof NeverTyped) return undefined;
      throw error;
    }
  }

  /** Throws unless a new terminal may have this name. Returns the directory that it would start in. */
  checkNew({ conversation }: Scope, name: string): string {
    const rows = rowsOf(this.core, conversation);
    checkSpelling(name);
    if (rows.some((row) => row.name === name || nameIn(row) === name)) {
      throw new AgtError(`There is already a terminal "${name}". Use it, or choose another name.`);
    }
    if (rows.length >= MAX_TERMINALS) {
      throw new AgtError(`A conversation has at most ${MAX_TERMINALS} terminals. Close one with close_terminal.`);
    }
    return this.directoryOf(conversation);
  }

  /** Where a terminal's shell is, or would start. A name that no terminal has yet stands for `main`. */
  directoryOf(conversation: Scope['conversation'], name = MAIN): string {
    const { key } =
      rowsOf(this.core, conversation).find((row) => nameIn(row) === name) ?? mainOf(this.core, conversation);
    const saved = () => adaptState(this.core.store.terminals.state(key), shownWorkspace(conversation), true).cwd;
    return this.shells.live(key)?.cwd ?? saved();
  }

  create(scope: Scope, name: string, leaveSandbox: boolean): Promise<HostTerminal> {
    const row = { ...newRow(scope.conversation.id, name), left_sandbox: leaveSandbox ? LEFT.forGood : LEFT.never };
    return this.#create(scope, row, this.checkNew(scope, name));
  }

  /**
   * Opens a fresh shell outside the sandbox for one command, and returns its terminal's name. The shell finds the
   * project's own programs only if the person was told that the command runs them.
   */
  async openOutside(call: ToolCall, cwd: string, runsProjectCode: boolean): Promise<string> {
    const scope = runsProjectCode ? call.scope : withoutProjectPrograms(call.scope);
    const name = outsideName(call);
    // A command may have ended unread, or a crash may have come before this one was typed.
    for (const row of rowsOf(this.core, scope.conversation)) {
      const isOver = row.name === name || !this.shells.live(row.key);
      if (row.left_sandbox === LEFT.forOneCommand && isOver) await this.shells.close(row, true);
    }
    this.checkNew(scope, name);
    await this.#create(scope, { ...newRow(scope.conversation.id, name), left_sandbox: LEFT.forOneCommand }, cwd);
    return name;
  }

  /** The name of the terminal that `openOutside` opened for this call, if it is still there. */
  outsideOf(call: ToolCall): string | undefined {
    return rowsOf(this.core, call.scope.conversation).find(({ name }) => name === outsideName(call))?.name;
  }

  /** Opens the terminal if the conversation has none of this name. */
  async openIfNew(scope: Scope, name = MAIN): Promise<void> {
    if (name === MAIN || rowsOf(this.core, scope.conversation).some((row) => nameIn(row) === name)) return;
    await this.create(scope, name, false);
  }

  async close(scope: Scope, name: string | undefined): Promise<void> {
    const row = this.#row(scope, name);
    if (!row.conversation)
      throw new AgtError("This is the person's own terminal, and theirs to close. \\u0003 interrupts what runs in it.");
    if (this.keyboards.isHeld(row.key))
      throw new AgtError('A person has the keyboard of this terminal. Leave it open for now.');
    await this.shells.close(row, true);
  }

  /** A line for each of a conversation's terminals that has a shell. */
  overview(conversation: string, except?: string): string[] {
    return rowsOf(this.core, this.core.conversations.get(conversation)).flatMap((row) => {
      const { state = 'idle', cwd, command, foreground } = this.shells.live(row.key) ?? {};
      if (row.key === except || (!cwd && nameIn(row) === MAIN)) return [];
      const doing = foreground ? `, \`${(command ?? foreground.name).slice(0, 200)}\`` : '';
      return `${nameIn(row)}: ${state}${doing}${cwd ? `, in ${cwd}` : ''}`;
    });
  }

  /** Follows a call. A terminal that was opened for one command is closed once its end is safely stored. */
  async #follow(...[call, watch, begin]: Parameters<Waits['follow']>): Promise<ToolOutput> {
    const output = await this.waits.follow(call, watch, begin);
    const row = this.core.store.terminals.get(watch.key);
    if (row?.left_sandbox !== LEFT.forOneCommand) return output;
    if (this.shells.live(row.key)?.foreground) {
      return call.effect === 'command'
        ? { ...output, text: `[It runs in terminal ${row.name}.]\n${output.text}` }
        : output;
    }
    const committed = () => {
      output.committed?.();
      this.shells.close(row, true).catch(this.core.log);
    };
    return { ...output, committed };
  }

  async #create(scope: Scope, row: TerminalRow, cwd: string): Promise<HostTerminal> {
    const { store } = this.core;
    store.transaction(() => {
      store.terminals.save(row);
      store.terminals.addState(row.key, 0, {
        root: shownWorkspace(scope.conversation),
        cwd,
        exports: {},
        sandboxed: false,
      });
    });
    return this.shells.forAgent(scope, row).catch(async (error) => {
      await this.shells.close(row, true);
      throw error;
    });
  }

  #row({ conversation }: Scope, name: string | undefined): TerminalRow {
    return terminalOf(this.core, conversation, name);
  }

  /** Reuses an exited terminal if its last output has not been read yet. Otherwise like `Shells.forAgent`. */
  async #forReading(scope: Scope, name: string | undefined): Promise<HostTerminal> {
    const row = this.#row(scope, name);
    await this.machines.of(scope.conversation).host(scope);
    const terminal = this.machines.terminals.get(row.key);
    return terminal && (terminal.state !== 'exited' || terminal.endUnread || !row.conversation)
      ? terminal
      : this.shells.forAgent(scope, row);
  }

  /** Like `ready`, but returns an exited terminal with unread output, so that its keys do not go to a new shell. */
  async #forTyping(call: ToolCall, name: string | undefined): Promise<HostTerminal> {
    const terminal = this.machines.terminals.get(this.#row(call.scope, name).key);
    return terminal?.state === 'exited' && terminal.endUnread ? terminal : this.ready(call, name);
  }

  async #inspect(key: string): Promise<Inspection> {
    const inspection = await (await this.machines.linkTo(key).start()).client.call('inspect', { key });
    this.machines.terminals.update(inspection.terminal);
    return inspection;
  }
}
