import { readFileSync, rmSync } from 'node:fs';
import { AgtError, attempt } from '../../base/errors.ts';
import { KeyedMutex } from '../../base/mutex.ts';
import { type HostTerminal, terminalFiles } from '../../protocol/host.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import type { ShellState, TerminalRow } from '../../storage/terminals.ts';
import { isRemote } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import type { Redactor } from '../core/redact.ts';
import { learn } from '../core/redact.ts';
import type { Scope } from '../core/scope.ts';
import { directoryOf } from '../core/terminal-keys.ts';
import type { Machines } from '../machines/machines.ts';
import { deniedMounts } from '../policy/rules/mounts.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { recordExposure } from '../sandbox/tampering.ts';
import { guardSameFiles, shellTerms } from '../sandbox/terms.ts';
import { type Launch, localShell, personalLaunch, remoteShell } from './launches.ts';
import { reportLostShells } from './lost-shells.ts';
import { adaptState, rememberState, stateOf } from './shell-states.ts';

/** Starts and ends the programs in terminals, and keeps the terminals' database rows up to date. */
export class Shells {
  readonly #changing = new KeyedMutex();
  /** The redactor of the latest run that used each terminal. */
  readonly #redactors = new Map<string, Redactor>();
  /** The state of shells that were ended for being idle, including the secret exports that the database leaves out. */
  readonly #idleStates = new Map<string, ShellState>();
  /** For each outdated shell, the terms that the model was told it lacks. */
  readonly #toldTerms = new Map<string, string>();

  constructor(
    private readonly core: Core,
    private readonly machines: Machines,
    private readonly sandbox: Sandbox,
  ) {
    machines.terminals.on('changed', (key, terminal, before) => {
      if (terminal) this.#idleStates.delete(key);
      else if (before?.prompted && machines.linkTo(key).current) this.#idleStates.set(key, stateOf(before));
      try {
        if (terminal) this.#record(key, terminal);
        else this.#redactors.delete(key);
      } catch (error) {
        // The disk may be full. The run then fails at its own next commit, and the terminal's next change retries this
        // write.
        core.log(error);
      }
    });
  }

  live(key: string): HostTerminal | undefined {
    const terminal = this.machines.terminals.get(key);
    return terminal?.state === 'exited' ? undefined : terminal;
  }

  /** From now on `redact` learns the secrets that turn up in a terminal, and those it knows are not stored. */
  setRedactor(key: string, redact: Redactor): void {
    const terminal = this.machines.terminals.get(key);
    if (!terminal || this.#redactors.get(key) === redact) return;
    this.#redactors.set(key, redact);
    this.#record(key, terminal);
  }

  /**
   * Returns the terminal with a live shell. An idle shell whose confinement no longer fits the mode is replaced. With
   * `forTyping`, one that has a job and no longer guards all that it should is refused.
   */
  async forAgent(scope: Scope, row: TerminalRow, { forTyping = false } = {}): Promise<HostTerminal> {
    const { conversation } = scope;
    const machine = this.machines.of(conversation);
    const remote = isRemote(conversation);
    const sandboxed = remote || (row.conversation !== null && conversation.mode === 'auto' && !row.left_sandbox);
    // A shell from an earlier run is about to be put to work again.
    if (sandboxed && !remote) await recordExposure(this.core, scope);
    const terms =
      sandboxed && !remote ? await shellTerms(this.core, scope, await deniedMounts(this.core, scope)) : undefined;
    const fits = ({ notes }: HostTerminal) => notes.sandboxed === sandboxed && notes.terms === terms;
    // After a dropped link, only the host knows whether the shell is still there.
    if (remote) await machine.host(scope);
    const ready = this.live(row.key);
    if (ready && fits(ready)) return ready;
    // Never restart a person's exited terminal: keys meant for their ssh session would go to a local shell.
    if (!row.conversation && this.machines.terminals.has(row.key)) {
      throw new AgtError(
        "The program in the person's terminal has exited. Use new_terminal for a shell on this machine.",
      );
    }
    if (!row.conversation) return this.forPerson(row, { cwd: conversation.workspace, env: scope.env });
    return this.#changing.run(row.key, async () => {
      const { client, greeting } = await machine.host(scope);
      this.reportLostShells(conversation.id, row.key);
      const live = this.live(row.key);
      if (live && fits(live)) return live;
      const previous = this.machines.terminals.get(row.key);
      if (live) {
        // A busy shell may finish, because the policy judges each call by the shell's actual confinement.
        const { busy, terminal } = await client.call('inspect', { key: row.key });
        const isUnguarded = live.notes.sandboxed && terms !== undefined && !guardSameFiles(live.notes.terms, terms);
        if (busy && forTyping && isUnguarded && !terminal.foreground) {
          throw new AgtError(
            `Protected files have changed since terminal ${row.name} started, and its job keeps it from being renewed. Use a new terminal, or close this one.`,
          );
        }
        if (busy && terms !== undefined && live.notes.sandboxed) this.#tellOutdated(conversation.id, row, terms);
        if (busy) return live;
        await client.call('close', { key: row.key });
        const where = sandboxed ? 'inside the sandbox' : 'outside the sandbox, without its exported variables';
        const what =
          live.notes.sandboxed === sandboxed
            ? "sandbox's settings, its guard files or the home directory's entries"
            : 'mode';
        this.core.conversations.tellModel(
          conversation.id,
          'terminal',
          `The ${what} changed, so terminal ${row.name} has a new shell ${where}.`,
        );
      }
      const state = previous
        ? stateOf(previous)
        : (this.#idleStates.get(row.key) ?? this.core.store.terminals.state(row.key));
      const start = adaptState(state, shownWorkspace(conversation), sandboxed);
      const launch = greeting
        ? remoteShell(greeting, row.key, start)
        : await localShell({ ...this.core, sandbox: this.sandbox }, scope, row.key, start);
      const opened = await this.#open(row, launch);
      this.setRedactor(row.key, scope.redact);
      return opened;
    });
  }

  #tellOutdated(conversation: string, { key, name }: TerminalRow, terms: string): void {
    if (this.#toldTerms.get(key) === terms) return;
    this.#toldTerms.set(key, terms);
    const text = `Terminal ${name} has a job, so it keeps its old sandbox. Only a new terminal sees changed settings, and what is new in the home directory.`;
    this.core.conversations.tellModel(conversation, 'terminal', text);
  }

  /** A person's terminal, with `command` or their shell started in it unless something is live there. */
  forPerson(row: TerminalRow, caller: Caller, command?: string[]): Promise<HostTerminal> {
    return this.#changing.run(row.key, async () => {
      await this.machines.local.link.start();
      const last = command ? undefined : this.core.store.terminals.state(row.key);
      const dir = directoryOf(this.core.paths, row.key);
      return this.live(row.key) ?? this.#open(row, await personalLaunch(dir, caller, command, last?.cwd));
    });
  }

  /** Ends what runs in a terminal. Its row and its state stay, unless `forget`. */
  close({ key }: TerminalRow, forget: boolean): Promise<void> {
    return this.#changing.run(key, async () => {
      const { terminals } = this.core.store;
      const link = this.machines.linkTo(key);
      const closing = link.ifRunning().then((host) => host?.client.call('close', { key }));
      // A container that is out of reach must not stand in the way of a pick or a removal.
      await (link === this.machines.local.link ? closing : closing.catch(() => this.machines.terminals.forget(key)));
      this.#idleStates.delete(key);
      this.#toldTerms.delete(key);
      const row = terminals.get(key);
      if (!forget) return row && terminals.save({ ...row, host: null, running: null });
      rmSync(directoryOf(this.core.paths, key), { recursive: true, force: true });
      terminals.delete(key);
    });
  }

  /**
   * Tells the model which of its shells are gone. Call `link.ifRunning()` first. Skips terminals that are being opened
   * or closed, except `own`.
   */
  reportLostShells(conversation: string, own?: string): void {
    const isGone = ({ key, host }: TerminalRow) =>
      host && !this.machines.terminals.has(key) && (key === own || !this.#changing.isHeld(key));
    reportLostShells(
      this.core,
      conversation,
      this.core.store.terminals.of(conversation).filter(isGone),
      this.machines.of(this.core.conversations.get(conversation)).link.current?.id,
    );
  }

  /** Resolves once the terminal is not being opened or closed. */
  async settled(key: string): Promise<void> {
    await this.#changing.idle(key);
  }

  /** The saved screen of a terminal that is no longer in the host. */
  lastScreen(key: string): string {
    return attempt(() => readFileSync(terminalFiles(directoryOf(this.core.paths, key)).lastScreen, 'utf8')) ?? '';
  }

  async #open(row: TerminalRow, launch: Launch): Promise<HostTerminal> {
    const { key, cols, rows } = row;
    const link = this.machines.linkTo(key);
    const { id, client } = await link.start();
    // Save the row first, so that a crash cannot leave a shell without one.
    this.core.store.terminals.save({ ...row, host: id, running: null });
    const terminal = await client.call('open', {
      ...launch,
      key,
      size: { cols, rows },
      personal: !row.conversation,
    });
    this.machines.terminals.add(terminal, link);
    return terminal;
  }

  #record(key: string, terminal: HostTerminal): void {
    const row = this.core.store.terminals.get(key);
    if (!row) return;
    const redact = this.#redactors.get(key);
    for (const variables of [terminal.exports, ...(terminal.secrets ?? []).map((PASSWORD) => ({ PASSWORD }))]) {
      // Also when no run uses the terminal: after a restart, a fork or a delegate may be the first to run.
      if (row.conversation) learn(this.core.secrets.of(row.conversation), variables);
      else redact?.learn(variables);
    }
    if (row.running && !terminal.foreground) this.core.store.terminals.save({ ...row, running: null });
    // A shell has not restored its saved exports until its first prompt, so an earlier state would erase them.
    if (terminal.prompted || !row.conversation) rememberState(this.core, row, terminal, redact);
  }
}
