import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { clipEnd } from '../../base/clip.ts';
import { AgtError, messageOf } from '../../base/errors.ts';
import { ownerOf } from '../core/terminal-keys.ts';
import type { ToolCall } from '../core/tool-call.ts';
import type { Machines } from '../machines/machines.ts';
import type { Asker, Hosts } from '../policy/hosts.ts';
import { type Attempt, type HostRoute, proxyAddress } from '../sandbox/proxy.ts';

/** A model needs no more to see the pattern. */
const MAX_NOTES = 5;
const MAX_COMMAND_LENGTH = 200;

interface Watched {
  /** The last call on the terminal. */
  call: ToolCall;
  /** From the call that runs a command until its end. The host tells of a program in front only after a moment. */
  typed?: string;
  /** Aborts when the present command ends. */
  command: AbortController;
  closed: AbortController;
  /** What the model has yet to be told of. */
  refusals: Set<string>;
  /** The connections that are not decided yet. */
  waiting: Set<URL>;
}

/** Ties each connection out of a sandbox to the command that made it, for the person's request and the model's result. */
export class Connections {
  readonly #watched = new Map<string, Watched>();

  constructor(
    private readonly machines: Machines,
    private readonly hosts: Hosts,
  ) {
    machines.terminals.on('changed', (key, terminal, before) => {
      if (terminal && terminal.state !== 'exited') {
        if (before?.foreground && !terminal.foreground) this.commandEnded(key);
        return;
      }
      this.commandEnded(key);
      this.#watched.get(key)?.closed.abort();
      this.#watched.delete(key);
    });
  }

  watch(call: ToolCall, key: string): void {
    if (!this.machines.terminals.get(key)?.notes.sandboxed) return;
    const watched = this.#watched.get(key) ?? {
      command: controller(),
      closed: controller(),
      refusals: new Set<string>(),
      waiting: new Set<URL>(),
    };
    const typed = call.effect === 'command' ? { typed: String(call.input.command) } : {};
    this.#watched.set(key, Object.assign(watched, { call }, typed));
  }

  commandEnded(key: string): void {
    const watched = this.#watched.get(key);
    watched?.command.abort();
    if (watched) Object.assign(watched, { command: controller(), typed: undefined });
  }

  async admit({ conversation, url, address, scope: started }: Attempt): Promise<HostRoute> {
    const [key = '', watched] =
      [...this.#watched].find(([key]) => ownerOf(key) === conversation && proxyAddress(key) === address) ?? [];
    const scope = watched?.call.scope ?? started;
    if (!scope) throw new AgtError('agt has restarted. The network is back once the agent uses this terminal again.');
    watched?.waiting.add(url);
    try {
      return await this.hosts.route(scope, url, watched && this.#asker(key, watched));
    } catch (error) {
      if (watched && watched.refusals.size < MAX_NOTES) watched.refusals.add(messageOf(error));
      throw error;
    } finally {
      watched?.waiting.delete(url);
    }
  }

  /** What a result says of its terminal's connections. These are facts, whatever the program made of them. */
  async takeNote(key: string): Promise<string | undefined> {
    const watched = this.#watched.get(key);
    if (!watched) return undefined;
    // The requests of a command that has just ended are still lapsing.
    if (watched.waiting.size > 0) await setImmediate();
    const waiting = [...new Set([...watched.waiting].map(({ host }) => host))].slice(0, MAX_NOTES);
    const notes = [
      ...watched.refusals,
      watched.refusals.size > 0 && 'Go on without it, or say what you need.',
      waiting.length > 0 && `A connection to ${waiting.join(', ')} waits for the person to allow it.`,
    ].filter(Boolean);
    watched.refusals.clear();
    return notes.length > 0 ? watched.call.scope.redact(`[${notes.join(' ')}]`) : undefined;
  }

  #asker(key: string, { call, typed, command, closed }: Watched): Asker {
    const terminal = this.machines.terminals.get(key);
    const running = typed ?? (terminal?.foreground && (terminal.command ?? terminal.foreground.name));
    const cwd = terminal?.cwd ?? '/';
    if (!running) return { call, cwd, what: 'a background job', ended: closed.signal };
    const shown = clipEnd(call.scope.redact(running).trim(), MAX_COMMAND_LENGTH);
    return { call, cwd, what: `\`${shown}\``, ended: command.signal };
  }
}

/** Each host that waits listens to it. */
function controller(): AbortController {
  const made = new AbortController();
  setMaxListeners(0, made.signal);
  return made;
}
