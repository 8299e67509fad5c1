import { randomUUID } from 'node:crypto';
import { AgtError, messageOf } from '../base/errors.ts';
import type { HostApi, TerminalSpec } from '../protocol/host.ts';
import type { Connection, Handlers } from '../system/rpc-server.ts';
import { endProcesses } from '../system/sessions.ts';
import { Calls } from './calls.ts';
import { Secrets } from './secrets.ts';
import { Terminal } from './terminal.ts';
import { awaitKeyboard, typeCommand, typeKeys, typeSecret } from './typing.ts';
import { Upkeep } from './upkeep.ts';
import { observeOnce, report } from './waiting.ts';

/** Holds every terminal, and answers the daemon. */
export class Host {
  readonly #id = randomUUID();
  readonly #terminals = new Map<string, { terminal: Terminal; upkeep: Upkeep }>();
  readonly #calls = new Calls();
  readonly #secrets = new Secrets();
  #daemon: Connection<HostApi> | undefined;

  readonly handlers: Handlers<HostApi> = {
    hello: ({ lastCall }, connection) => {
      this.#daemon = connection;
      this.#calls.beginAfter(lastCall);
      const terminals = [...this.#terminals.values()].map(({ terminal }) => terminal.describe());
      return { id: this.#id, pid: process.pid, terminals };
    },
    open: (spec) => this.#open(spec).describe(),
    list: ({ keys = [...this.#terminals.keys()] }) =>
      Promise.all(
        keys
          .flatMap((key) => this.#terminals.get(key)?.terminal ?? [])
          .map(async (terminal) => {
            await observeOnce(terminal);
            return terminal.describe();
          }),
      ),
    inspect: ({ key }) =>
      this.#answer(key, async (terminal) => {
        await awaitKeyboard(terminal);
        await observeOnce(terminal);
        const { cursor, fullScreen } = terminal.screen;
        return {
          terminal: terminal.describe(),
          screen: terminal.reader.text(),
          prompt: terminal.secrets.hide(terminal.screen.cursorLine().trim()),
          cursor,
          fullScreen,
          busy: terminal.busy,
        };
      }),

    run: (run, { closed }) =>
      this.#answer(run.key, (terminal) =>
        this.#calls.perform(terminal, run, closed, (signal) => typeCommand(terminal, run, signal)),
      ),
    type: (keys, { closed }) =>
      this.#answer(keys.key, (terminal) => this.#calls.perform(terminal, keys, closed, () => typeKeys(terminal, keys))),
    wait: (wait, { closed }) => this.#answer(wait.key, (terminal) => this.#calls.wait(terminal, wait, closed)),
    look: (look) =>
      this.#answer(look.key, async (terminal) => {
        await awaitKeyboard(terminal);
        return this.#calls.keep(terminal, look, report(terminal, await observeOnce(terminal), look));
      }),
    rejoin: (wait, { closed }) => this.#calls.rejoin(wait, closed),
    trace: ({ call }) => this.#calls.traces.of(call),
    cut: ({ call, interrupt }) => {
      this.#calls.cut(call, interrupt);
      return null;
    },
    secret: async (secret) => {
      await typeSecret(this.#find(secret.key).terminal, secret);
      return null;
    },

    input: ({ key, data, binary, size, colours }) => {
      const { terminal, upkeep } = this.#find(key);
      if (colours) terminal.screen.emulator.signals.colours = colours;
      const { cols, rows } = terminal.screen.size;
      const resized = size && (size.cols !== cols || size.rows !== rows);
      if (resized) terminal.resize(size);
      if (resized || terminal.wants === 'secret') upkeep.announceSoon();
      if (data) terminal.write(Buffer.from(data, binary ? 'latin1' : 'utf8'), 'person');
      return null;
    },
    text: ({ key, lines }) => this.#find(key).terminal.reader.text(lines),
    clipboard: ({ key }) => this.#find(key).terminal.screen.emulator.signals.clipboard,
    frame: ({ key, since }) => this.#find(key).terminal.frames.next(since),
    scrollback: ({ key, skip, count }) => {
      const { history, size } = this.#find(key).terminal.screen;
      return history.rows(skip, count, size.cols);
    },

    close: async ({ key }) => {
      await this.#close(key);
      return null;
    },
    stop: async () => {
      await this.stop();
      return null;
    },
  };

  /** Ends every terminal, and then this process. No `closed` events are sent, so the daemon treats them as lost. */
  async stop(): Promise<void> {
    this.#daemon = undefined;
    await Promise.all([...this.#terminals.keys()].map((key) => this.#close(key)));
    setImmediate(() => process.exit(0));
  }

  #find(key: string) {
    const entry = this.#terminals.get(key);
    if (!entry) throw new AgtError('The terminal was closed a moment ago. Try again.');
    return entry;
  }

  async #answer<T extends HostApi['methods']['inspect' | 'run']['result']>(
    key: string,
    work: (terminal: Terminal) => Promise<T>,
  ) {
    const { terminal, upkeep } = this.#find(key);
    return upkeep.noteAnswer(await work(terminal));
  }

  #open(spec: TerminalSpec): Terminal {
    const previous = this.#terminals.get(spec.key);
    if (previous && previous.terminal.phase !== 'exited') return previous.terminal;
    try {
      const terminal = new Terminal(spec, this.#secrets, previous?.terminal);
      void previous?.upkeep.stop();
      const upkeep = new Upkeep(terminal, {
        onChange: (described) => this.#daemon?.notify('changed', described),
        onIdle: () => this.#close(spec.key, false),
      });
      this.#terminals.set(spec.key, { terminal, upkeep });
      return terminal;
    } catch (error) {
      throw new AgtError(`A terminal could not be opened (${messageOf(error)}). Close some, or free some disk space.`);
    }
  }

  async #close(key: string, strays = true): Promise<void> {
    const entry = this.#terminals.get(key);
    if (!entry) return;
    const { terminal, upkeep } = entry;
    this.#terminals.delete(key);
    const saved = upkeep.stop();
    this.#daemon?.notify('closed', { key });
    terminal.frames.close();
    const includeStrays = strays && !terminal.spec.personal;
    await endProcesses({
      leader: { pid: terminal.pty.pid, alive: () => terminal.phase !== 'exited' },
      marker: includeStrays ? terminal.spec.dir : undefined,
      tty: includeStrays && terminal.pty.open ? terminal.pty.path : undefined,
    });
    await saved;
  }
}
