import type { DaemonApi } from '../../protocol/methods/index.ts';
import type { Connection } from '../../system/rpc-server.ts';
import type { Published } from '../core/bus.ts';
import { publicEntry } from '../core/conversations.ts';
import type { Services } from '../services.ts';

const REPLAY_PAGE = 100;
/** Less than a frame of a display. Waking a client for each event costs a quick step a twentieth of its time. */
const GATHER_MS = 12;

/** Events that also reach those who watch an ancestor, or everything. */
const widespread = new Set<Published['event']>(['conversation.removed', 'request.opened', 'request.closed']);

export class Watchers {
  readonly #watchers = new Map<Connection<DaemonApi>, Watcher>();
  /** A step changes its conversation several times over, so changes are gathered. */
  readonly #changed = new Set<string>();
  #goodbye: { restart: boolean } | undefined;

  constructor(private readonly services: Services) {
    services.bus.listen((published) => {
      for (const watcher of this.#watchers.values()) watcher.forward(published);
    });
    services.requests.audiences.add((id) => [...this.#watchers.values()].some((watcher) => watcher.attends(id)));
    services.terminals.onOwnChange(() => {
      for (const watcher of this.#watchers.values()) watcher.ownTerminalsChanged();
    });
    services.conversations.onChange((id) => {
      if (this.#watchers.size === 0) return;
      if (this.#changed.size === 0) setTimeout(() => this.#announceChanges(), GATHER_MS);
      this.#changed.add(id);
    });
  }

  of(connection: Connection<DaemonApi>): Watcher {
    const known = this.#watchers.get(connection);
    if (known) return known;
    const watcher = new Watcher(this.services, connection);
    // One that comes while the daemon is stopping would otherwise take its end for a crash.
    if (this.#goodbye) connection.notify('daemon.stopping', this.#goodbye);
    else if (!connection.closed.aborted) this.#watchers.set(connection, watcher);
    connection.closed.addEventListener('abort', () => this.#watchers.delete(connection));
    return watcher;
  }

  sayGoodbye(restart: boolean): void {
    this.#announceChanges();
    this.#goodbye = { restart };
    for (const connection of this.#watchers.keys()) connection.notify('daemon.stopping', this.#goodbye);
    this.#watchers.clear();
  }

  #announceChanges(): void {
    const ids = [...this.#changed];
    this.#changed.clear();
    // A race's status is that of its contestants.
    const races = ids
      .flatMap((id) => this.services.conversations.lineage(id).slice(1, 2))
      .filter(({ kind }) => kind === 'race');
    for (const id of new Set([...ids, ...races.map((race) => race.id)])) {
      if (!this.services.store.conversations.get(id)) continue;
      for (const watcher of this.#watchers.values()) watcher.changed(id);
    }
  }
}

/** One connection's watches. Nothing is queued for a client that lags: it is told the present state once it reads. */
class Watcher {
  /** The last entry sent, for each watched conversation. */
  readonly #cursors = new Map<string, number>();
  /** How much of each draft the client has, so that a lag never makes it read a long response all over again. */
  readonly #drafted = new Map<string, { text: number; reasoning: number }>();
  /** The conversation of each request that the client believes open. */
  readonly #requests = new Map<string, string>();
  /** Conversations whose state the client has yet to hear. */
  readonly #stale = new Set<string>();
  /** Conversations that were rewound past the cursor, which the client has yet to hear. */
  readonly #rewound = new Set<string>();
  /** The client has said that no person sees what it is sent. */
  unattended = false;
  #everything = false;
  #behind = false;

  constructor(
    private readonly services: Services,
    private readonly connection: Connection<DaemonApi>,
  ) {}

  watch(id: string | undefined, after: number): void {
    if (id === undefined) this.#everything = true;
    else {
      this.#cursors.set(id, after);
      this.#drafted.delete(id);
      this.#stale.add(id);
      const { entries, conversations, rewinds } = this.services.store;
      // A client that connects again may have missed a rewind.
      const head = after > 0 && rewinds.latest(id) ? conversations.get(id)?.head : undefined;
      if (head !== undefined && entries.get(after)) this.#rewind(id, entries.lastShared(head, after));
    }
    if (!this.#behind) this.#catchUp();
  }

  unwatch(id: string | undefined): void {
    if (id === undefined) this.#everything = false;
    else for (const known of [this.#cursors, this.#drafted]) known.delete(id);
    // A later watch must tell of these again.
    for (const [request, conversation] of this.#requests)
      if (!this.#covers(conversation)) this.#requests.delete(request);
  }

  forward({ event, payload }: Published): void {
    const id = payload.conversation;
    if (!(widespread.has(event) ? this.#covers(id) : this.#cursors.has(id))) return;
    if (event === 'conversation.rewound') {
      this.#rewind(id, payload.head);
      if (!this.#behind) this.#catchUp();
      return;
    }
    const endsDraft =
      event === 'draft' ? payload.part === 'reset' : event === 'entry' && payload.entry.type === 'assistant';
    if (endsDraft) this.#drafted.delete(id);
    if (this.#holdsBack(id)) return;
    if (event === 'draft' && payload.part !== 'reset') this.#draftedOf(id)[payload.part] += payload.text.length;
    if (event === 'entry') this.#cursors.set(id, payload.entry.id);
    if (event === 'request.opened') this.#requests.set(payload.request.id, id);
    if (event === 'request.closed') this.#requests.delete(payload.request);
    this.connection.notify(event, payload, GATHER_MS);
  }

  attends(id: string): boolean {
    return !this.unattended && this.#covers(id);
  }

  ownTerminalsChanged(): void {
    if (this.#everything && !this.#isBehind()) this.connection.notify('own-terminals.changed', {}, GATHER_MS);
  }

  changed(id: string): void {
    if (this.#covers(id) && !this.#holdsBack(id)) this.#sendInfo(id);
  }

  #rewind(id: string, head: number | null): void {
    this.#stale.add(id);
    if ((this.#cursors.get(id) ?? 0) <= (head ?? 0)) return;
    this.#cursors.set(id, head ?? 0);
    this.#rewound.add(id);
  }

  #covers(id: string): boolean {
    if (this.#everything || this.#cursors.has(id)) return true;
    return this.services.conversations.lineage(id).some((ancestor) => this.#cursors.has(ancestor.id));
  }

  #holdsBack(id: string): boolean {
    if (this.#isBehind()) this.#stale.add(id);
    return this.#behind;
  }

  #isBehind(): boolean {
    if (!this.#behind && this.connection.lagging) {
      this.#behind = true;
      this.connection.onDrain(() => this.#catchUp());
    }
    return this.#behind;
  }

  #catchUp(): void {
    this.#behind = false;
    for (const id of this.#stale) if (this.#cursors.has(id) && !this.#replay(id)) return;
    this.#syncRequests();
    for (const id of this.#stale) this.#sendInfo(id);
    this.#stale.clear();
  }

  /** False if the client fell behind again. */
  #replay(conversation: string): boolean {
    const { store } = this.services;
    const head = store.conversations.get(conversation)?.head ?? null;
    if (this.#rewound.delete(conversation)) {
      this.connection.notify('conversation.rewound', { conversation, head: this.#cursors.get(conversation) || null });
    }
    for (;;) {
      const page = store.entries.after(head, this.#cursors.get(conversation) ?? 0, REPLAY_PAGE);
      if (page.length === 0) break;
      for (const entry of page) {
        if (this.#isBehind()) return false;
        this.#cursors.set(conversation, entry.id);
        this.connection.notify('entry', { conversation, entry: publicEntry(entry) });
      }
    }
    if (!this.#replayDraft(conversation)) return false;
    this.connection.notify('queue', { conversation, queued: store.runs.queued(conversation) });
    this.connection.notify('terminals.changed', { conversation });
    return true;
  }

  #replayDraft(conversation: string): boolean {
    if (!this.#drafted.has(conversation)) this.connection.notify('draft', { conversation, part: 'reset', text: '' });
    const sent = this.#draftedOf(conversation);
    for (const part of ['reasoning', 'text'] as const) {
      const text = this.services.runs.active(conversation)?.draft[part].slice(sent[part]);
      if (!text) continue;
      if (this.#isBehind()) return false;
      sent[part] += text.length;
      this.connection.notify('draft', { conversation, part, text });
    }
    return true;
  }

  #draftedOf(conversation: string) {
    const sent = this.#drafted.get(conversation) ?? { text: 0, reasoning: 0 };
    this.#drafted.set(conversation, sent);
    return sent;
  }

  #syncRequests(): void {
    const open = this.services.requests.list().filter(({ conversation }) => this.#covers(conversation));
    for (const [request, conversation] of this.#requests) {
      if (open.some(({ id }) => id === request)) continue;
      this.#requests.delete(request);
      this.connection.notify('request.closed', { conversation, request, outcome: 'lapsed' });
    }
    for (const request of open.filter(({ id }) => !this.#requests.has(id))) {
      this.#requests.set(request.id, request.conversation);
      this.connection.notify('request.opened', { conversation: request.conversation, request });
    }
  }

  #sendInfo(id: string): void {
    const conversation = this.services.store.conversations.get(id);
    if (!conversation) this.connection.notify('conversation.removed', { conversation: id });
    else
      this.connection.notify('conversation.changed', {
        conversation: id,
        info: this.services.overview.describe(conversation),
      });
  }
}
