import type { Events, Params } from '../../../protocol/methods/index.ts';
import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import type { RequestInfo } from '../../../protocol/shapes/request.ts';
import type { Link } from './link.ts';
import { Session } from './session.ts';

export type Creation = Params<'conversation.create'>;

/**
 * The attached conversation or race, its forks and theirs, and the requests of all its descendants, kept up to date.
 */
export class Family {
  readonly root: Session;
  forks: Session[] = [];
  requests: RequestInfo[] = [];
  /** Delegates that are at work. */
  readonly delegates = new Map<string, ConversationInfo>();
  #closed = false;
  readonly #unsubscribe: (() => void)[] = [];

  constructor(
    private readonly link: Link,
    root: ConversationInfo,
    private readonly changed: () => void,
    /**
     * The settings with which this view created the conversation. While unused, it lasts only as long as the
     * connection.
     */
    readonly creation?: Creation,
  ) {
    this.root = new Session(link, root, changed);
    this.#on('entry', ({ entry }, session) => session?.add(entry));
    this.#on('conversation.rewound', ({ head }, session) => session?.history.cutAfter(head ?? 0));
    this.#on('draft', ({ part, text }, session) => session?.stream(part, text));
    this.#on('queue', ({ queued }, session) => {
      if (session) session.queued = queued;
    });
    this.#on('show', (shown, session) => session?.show(shown));
    this.#on('terminals.changed', (_, session) => session?.listTerminals());
    this.#on('conversation.changed', ({ info }) => this.#learn(info)?.watch().catch(changed));
    this.#on('conversation.removed', ({ conversation }) => {
      this.forks = this.forks.filter(({ id }) => id !== conversation);
      this.delegates.delete(conversation);
    });
    this.#on('request.opened', ({ request }) => this.requests.push(request));
    this.#on('request.closed', ({ request }) => {
      this.requests = this.requests.filter(({ id }) => id !== request);
    });
  }

  /** The sessions that accept messages. A race has no transcript of its own. */
  get contestants(): Session[] {
    return this.root.info.kind === 'race' && this.forks.length > 0 ? this.forks : [this.root, ...this.forks];
  }

  get disposable(): boolean {
    return this.creation !== undefined && this.root.unused;
  }

  session(id: string): Session | undefined {
    return id === this.root.id ? this.root : this.forks.find((fork) => fork.id === id);
  }

  /** Subscribes to the family. Call on each connection to the daemon. */
  async watch(): Promise<void> {
    const descendants = await this.#below(this.root.id);
    if (this.#closed) return;
    this.requests = [];
    this.delegates.clear();
    this.forks = this.forks.filter((fork) => descendants.some(({ id }) => id === fork.id));
    for (const each of descendants) this.#learn(each);
    await Promise.all([this.root, ...this.forks].map((session) => session.watch()));
  }

  close(): void {
    this.#closed = true;
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
    for (const session of [this.root, ...this.forks]) session.close();
  }

  /** The children of a conversation, and those of its forks, each after its parent. */
  async #below(parent: string): Promise<ConversationInfo[]> {
    const children = await this.link.call('conversation.list', { parent });
    const further = await Promise.all(children.filter(({ kind }) => kind === 'fork').map(({ id }) => this.#below(id)));
    return [...children, ...further.flat()];
  }

  /** Returns the session of a fork that was not known before. */
  #learn(info: ConversationInfo): Session | undefined {
    const known = this.session(info.id);
    if (known) known.info = info;
    else if (info.kind === 'fork' && info.parent && this.session(info.parent)) {
      this.forks.push(new Session(this.link, info, this.changed));
      return this.forks.at(-1);
    } else if (info.kind === 'delegate' && info.ended === null) this.delegates.set(info.id, info);
    else this.delegates.delete(info.id);
    return undefined;
  }

  #on<E extends Exclude<keyof Events, 'progress' | 'own-terminals.changed' | 'daemon.stopping'>>(
    event: E,
    apply: (payload: Events[E], session: Session | undefined) => void,
  ): void {
    this.#unsubscribe.push(
      this.link.on(event, (payload) => {
        apply(payload, this.session(payload.conversation));
        this.changed();
      }),
    );
  }
}
