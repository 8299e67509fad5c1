import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import type { TerminalInfo } from '../../../protocol/shapes/terminal.ts';
import type { Link } from './link.ts';
import { oneAtATime } from './one-at-a-time.ts';

export const labelOf = ({ name, title, id }: ConversationInfo): string => name ?? (title || id);

/**
 * One machine's conversations and the person's own terminals, kept up to date. It needs a connection of its own, as it
 * hears of every request and a conversation's view must not.
 */
export class Board {
  readonly conversations = new Map<string, ConversationInfo>();
  terminals: TerminalInfo[] = [];
  /** Grows with every change. */
  version = 0;
  /** Until `loadAll`, it has only the recent ones and those that need a person. */
  #all = false;
  #watching = false;
  /** Those that an event has told of since a list was asked for, and that the list may have out of date. */
  readonly #fresher = new Set<string>();

  constructor(
    readonly link: Link,
    private readonly changed: () => void,
    /** Hears of what a person would want to be called for, and the conversation or terminal that it is about. */
    private readonly notify: (text: string, about: string) => void,
  ) {
    link.on('conversation.changed', ({ info }) => {
      const hasEnded = info.unread && info.ended !== null && info.ended !== this.conversations.get(info.id)?.ended;
      if (hasEnded) notify(`${labelOf(info)}: ${info.status}. ${info.activity}`, info.id);
      this.set(info.id, info);
    });
    link.on('conversation.removed', ({ conversation }) => this.set(conversation, undefined));
    link.on('request.opened', ({ request: { conversation, name, reason } }) => {
      const info = this.conversations.get(conversation);
      if (this.#watching) notify(`${info ? labelOf(info) : (name ?? conversation)} needs you: ${reason}`, conversation);
    });
    link.on('own-terminals.changed', () => this.#listTerminals().catch(() => {}));
    link.onState(() => (link.connected ? this.watch().catch(() => {}) : this.#bump()));
  }

  /** The ids and addresses of what waits for a person, or has an answer for them. A race counts once. */
  get needy(): string[] {
    const isPart = ({ kind, parent }: ConversationInfo) =>
      kind === 'delegate' || this.conversations.get(parent ?? '')?.kind === 'race';
    return [
      ...[...this.conversations.values()]
        .filter((info) => (info.status === 'waiting' || info.unread) && !isPart(info))
        .map(({ id }) => id),
      ...this.terminals.filter(({ status }) => status?.state === 'blocked').map(({ address }) => address),
    ];
  }

  async watch(): Promise<void> {
    this.#watching = false;
    const watched = this.link.call('conversation.watch', { unattended: true }).then(() => {
      this.#watching = true;
    });
    await Promise.all([watched, this.#list(), this.#listTerminals()]);
  }

  async loadAll(): Promise<void> {
    if (this.#all) return;
    this.#all = true;
    await this.#list();
  }

  set(id: string, info: ConversationInfo | undefined): void {
    if (info) this.conversations.set(id, info);
    else this.conversations.delete(id);
    this.#fresher.add(id);
    this.#bump();
  }

  readonly #list = oneAtATime(async () => {
    this.#fresher.clear();
    const listed = await this.link.call('conversation.list', { all: this.#all });
    for (const id of this.conversations.keys()) if (!this.#fresher.has(id)) this.conversations.delete(id);
    for (const info of listed) if (!this.#fresher.has(info.id)) this.conversations.set(info.id, info);
    this.#bump();
  });

  readonly #listTerminals = oneAtATime(async () => {
    const before = this.terminals;
    this.terminals = (await this.link.call('terminal.list', {})).filter(({ conversation }) => conversation === null);
    for (const { address, status } of this.terminals) {
      const known = before.find((each) => each.address === address);
      const isNews =
        status && known && status.state !== known.status?.state && !['idle', 'working'].includes(status.state);
      if (isNews) this.notify(`${address}: ${status.state}. ${status.message ?? ''}`, address);
    }
    this.#bump();
  });

  #bump(): void {
    this.version++;
    this.changed();
  }
}
