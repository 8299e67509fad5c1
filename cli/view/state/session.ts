import type { Events } from '../../../protocol/methods/index.ts';
import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import type { Entry } from '../../../protocol/shapes/entry.ts';
import type { SandboxPorts, TerminalInfo } from '../../../protocol/shapes/terminal.ts';
import { History } from './history.ts';
import type { Link } from './link.ts';
import { oneAtATime } from './one-at-a-time.ts';
import { Screen } from './screen.ts';

const PORT_DELAYS_MS = [50, 1000, 2000, 4000, 8000];

/** What the view knows of one conversation. */
export class Session {
  readonly history: History;
  draft = { text: '', reasoning: '' };
  queued: string[] = [];
  terminals: TerminalInfo[] = [];
  ports: SandboxPorts = { forwards: [], listening: [] };
  /** The name of the terminal in front. */
  front = 'main';
  /** A file that the agent has put in front of the terminals. */
  file?: { path: string; text: string };
  /** Whether `show` or the person chose what is in front. It then stops following the agent until the next message. */
  pinned = false;
  /** Known before the daemon tells of the run. */
  hasBeenSentTo = false;
  #closed = false;
  #portsTimer?: NodeJS.Timeout;
  readonly #screens = new Map<string, Screen>();

  constructor(
    private readonly link: Link,
    public info: ConversationInfo,
    private readonly changed: () => void,
  ) {
    this.history = new History(link, info.id, changed);
  }

  get id(): string {
    return this.info.id;
  }

  get live(): boolean {
    return this.info.status === 'running' || this.info.status === 'waiting';
  }

  /** Whether the conversation has had neither a run nor a terminal of its own. */
  get unused(): boolean {
    return (
      this.info.started === null &&
      !this.hasBeenSentTo &&
      !this.terminals.some(({ conversation }) => conversation === this.id)
    );
  }

  get terminal(): TerminalInfo | undefined {
    const front = this.terminals.find(({ name }) => name === this.front) ?? this.terminals[0];
    // After a run, a server that it left going says more than the prompt at which it ended.
    const isDull = front?.state === 'idle' && !this.pinned && !this.live;
    return (isDull && this.terminals.find(({ state }) => state !== 'idle' && state !== 'exited')) || front;
  }

  /** The ports that a server in the sandbox listens on, and that the person cannot reach. */
  get unforwarded(): number[] {
    const { listening, forwards } = this.ports;
    return listening.filter((port) => !forwards.some((each) => each.port === port));
  }

  /** Subscribes to the conversation. Call on each connection to the daemon. */
  async watch(): Promise<void> {
    if (this.history.head === 0) {
      await this.history.loadLatest();
      for (const entry of this.history.entries) this.#followAgent(entry);
    }
    if (!this.#closed) await this.link.call('conversation.watch', { conversation: this.id, after: this.history.head });
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#portsTimer);
    this.link.call('conversation.unwatch', { conversation: this.id }).catch(() => {});
  }

  /** Says that its answer has been shown. */
  markRead(): void {
    if (!this.info.unread) return;
    this.info = { ...this.info, unread: false };
    this.link.call('conversation.read', { conversation: this.id }).catch(() => {});
  }

  add(entry: Entry): void {
    this.history.append(entry);
    if (entry.type === 'assistant') this.stream('reset', '');
    if (entry.type === 'user') this.pinned = false;
    if (entry.type === 'tool_result') this.#lookForPorts();
    this.#followAgent(entry);
  }

  stream(part: 'text' | 'reasoning' | 'reset', text: string): void {
    if (part === 'reset') this.draft = { text: '', reasoning: '' };
    else this.draft[part] += text;
  }

  screenOf(address: string): Screen {
    const screen = this.#screens.get(address) ?? new Screen(this.link, address, this.changed);
    this.#screens.set(address, screen);
    return screen;
  }

  show({ terminal, path, text = '' }: Events['show']): void {
    this.front = terminal ?? this.front;
    this.pinned ||= terminal !== undefined;
    this.file = path === undefined ? undefined : { path, text };
  }

  /** Puts away the file if one is shown, and else turns to the next terminal. */
  next(): void {
    const at = this.terminals.findIndex(({ name }) => name === this.terminal?.name);
    this.pinned ||= !this.file;
    if (this.file) this.file = undefined;
    else this.front = this.terminals[(at + 1) % this.terminals.length]?.name ?? this.front;
  }

  #followAgent(entry: Entry): void {
    if (this.pinned || entry.type !== 'tool_call' || (entry.effect !== 'command' && entry.effect !== 'keys')) return;
    this.front = typeof entry.input.terminal === 'string' ? entry.input.terminal : 'main';
  }

  /** Nothing tells of a server in the background, so this looks now, and again while one may be starting. */
  #lookForPorts(delays = PORT_DELAYS_MS): void {
    const [delay, ...later] = delays;
    clearTimeout(this.#portsTimer);
    if (delay === undefined || this.info.mode !== 'auto') return;
    this.#portsTimer = setTimeout(async () => {
      this.#lookForPorts(later);
      this.ports = await this.link.call('port.list', { conversation: this.id }).catch(() => this.ports);
      this.changed();
    }, delay).unref();
  }

  readonly listTerminals = oneAtATime(async () => {
    this.#lookForPorts();
    this.terminals = await this.link.call('terminal.list', { conversation: this.id }).catch(() => this.terminals);
    for (const [address, screen] of this.#screens) {
      const state = this.terminals.find((terminal) => terminal.address === address)?.state;
      if (!state) this.#screens.delete(address);
      else if (state !== 'exited') screen.revive();
    }
    this.changed();
  });
}
