import { randomUUID } from 'node:crypto';
import { addAbortListener, once } from 'node:events';
import { clipMiddle } from '../../base/clip.ts';
import { UsageError } from '../../base/errors.ts';
import type { Size } from '../../protocol/host.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import type { TerminalRow } from '../../storage/terminals.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import type { Machines } from '../machines/machines.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { newRow, UNLISTED } from './addresses.ts';
import type { Shells } from './shells.ts';

const MAX_LINES = 2000;
/** As for a command of the model's. */
const MAX_OUTPUT = 30_000;

/** The commands that a person runs with `!`, each in a terminal that is theirs, and that an agent cannot name. */
export class OneOffs {
  readonly #running = new Map<string, { row: TerminalRow; scope: Scope; command: string; tether: Disposable }>();

  constructor(
    private readonly core: Core,
    private readonly machines: Machines,
    private readonly shells: Shells,
    private readonly sandbox: Sandbox,
  ) {}

  /** Returns its terminal's address. It is ended when `gone` aborts. */
  async start(scope: Scope, command: string, size: Size, { env }: Caller, gone: AbortSignal): Promise<string> {
    const isLeftOver = ({ key }: TerminalRow) => key.startsWith(UNLISTED) && !this.#running.has(key);
    for (const row of this.core.store.terminals.all().filter(isLeftOver)) await this.shells.close(row, true);
    const row = newRow(null, UNLISTED + randomUUID(), size);
    const tether = addAbortListener(gone, () => this.#end(row.key).catch(this.core.log));
    this.#running.set(row.key, { row, scope, command, tether });
    try {
      const { argv, cwd } = await this.#launchOf(scope, [env.SHELL || '/bin/sh', '-c', command]);
      await this.shells.forPerson(row, { env, cwd }, argv);
    } catch (error) {
      await this.#end(row.key);
      throw error;
    }
    return row.key;
  }

  async finish(key: string, hidden: boolean): Promise<{ output: string; exit_code: number | null }> {
    const running = this.#running.get(key);
    if (!running) throw new UsageError('No such command runs. Start one with `shell.start`.');
    const { scope, command } = running;
    while (this.shells.live(key)) await once(this.machines.terminals, 'changed');
    const terminal = this.machines.terminals.get(key);
    const text = terminal
      ? await this.machines.linkTo(key).current?.client.call('text', { key, lines: MAX_LINES })
      : '';
    await this.#end(key);
    await this.machines.of(scope.conversation).catchUp();
    for (const PASSWORD of terminal?.secrets ?? []) scope.redact.learn({ PASSWORD });
    await scope.redact.refresh({ text: `${command}\n${text}` });
    const output = clipMiddle(scope.redact(text ?? '').trimEnd(), MAX_OUTPUT);
    const exit_code = terminal?.exitCode ?? null;
    const told = [
      scope.redact(`The person ran: ${command}`),
      output,
      exit_code === null ? '[they ended it]' : `[exit code ${exit_code}]`,
    ];
    if (!hidden) this.core.conversations.tellModel(scope.conversation.id, 'shell', told.filter(Boolean).join('\n'));
    return { output, exit_code };
  }

  /** It sees a copy where the agent does, at the original's path, so that absolute paths lead to the copy too. */
  async #launchOf(scope: Scope, argv: string[]): Promise<{ argv: string[]; cwd: string }> {
    await this.machines.of(scope.conversation).catchUp();
    // A container's mirror is a copy like any other.
    const conversation = { ...scope.conversation, machine: null };
    const cwd = shownWorkspace(conversation);
    return {
      ...(await this.sandbox.confine({ ...scope, conversation }, { argv, env: {}, cwd }, { sandboxed: false })),
      cwd,
    };
  }

  async #end(key: string): Promise<void> {
    const running = this.#running.get(key);
    this.#running.delete(key);
    running?.tether[Symbol.dispose]();
    if (running) await this.shells.close(running.row, true);
  }
}
