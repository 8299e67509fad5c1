import { randomInt } from 'node:crypto';
import { dirname } from 'node:path';
import { headOf } from '../../base/clip.ts';
import { UsageError } from '../../base/errors.ts';
import { isLooser, type Mode } from '../../protocol/modes.ts';
import type { Entry, EntryOf, NoticeKind } from '../../protocol/shapes/entry.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { NewEntry, StoredEntry } from '../../storage/entries.ts';
import type { Store } from '../../storage/store.ts';
import type { Bus } from './bus.ts';

const TITLE_LENGTH = 200;

export const newConversationId = (): string => newId(8);
export const titleOf = (message: string): string => headOf(message.trim(), TITLE_LENGTH);

export type NewConversation = Pick<Conversation, 'model' | 'mode' | 'workspace'> & Partial<Conversation>;

/** An id that reads and types easily, and that no parser takes for a number. */
export function newId(length: number): string {
  const letters = 'abcdefghjkmnpqrstuvwxyz';
  const pick = (alphabet: string) => alphabet[randomInt(alphabet.length)];
  return Array.from({ length }, (_, at) => pick(at === 0 ? letters : `${letters}23456789`)).join('');
}

/** For the name of a conversation or a terminal, which must be easy to type and free of the colon in `ID:NAME`. */
export function checkSpelling(name: string): void {
  if (/^[\p{L}\p{N}_][\p{L}\p{N}_.+@-]{0,63}$/u.test(name)) return;
  throw new UsageError(`"${name}" cannot be a name. Use up to 64 letters, digits, dots, dashes and underscores.`);
}

export const publicEntry = ({ opaque: _, ...entry }: StoredEntry): Entry => entry;

/** Finds and changes conversations. Every change is committed first, and announced after. */
export class Conversations {
  readonly #observers = new Set<(id: string) => void>();

  constructor(
    private readonly store: Store,
    private readonly bus: Bus,
  ) {}

  create(given: NewConversation): Conversation {
    if (given.name != null) this.checkName(given.name);
    const now = Date.now();
    const links = { name: null, parent: null, parent_call: null, head: null, origin: null, machine: null };
    const settings = { effort: null, budget: null, tools: null, term: null, permissions: null };
    const context = { instructions: null, context_size: null, situation: null };
    const counts = { input_tokens: 0, cached_tokens: 0, output_tokens: 0, cost: 0, unpriced_steps: 0, context_used: 0 };
    const conversation: Conversation = {
      ...{
        id: newConversationId(),
        kind: 'conversation',
        driver: 'model',
        title: '',
        unread: 0,
        created: now,
        updated: now,
      },
      ...{ ...links, ...settings, ...context, ...counts },
      ...given,
    };
    this.store.conversations.insert(conversation);
    this.changed(conversation.id);
    return conversation;
  }

  /** Conversations and a person's terminals share one set of names. */
  checkName(name: string): void {
    checkSpelling(name);
    const { conversations, terminals } = this.store;
    if (conversations.named(name) || conversations.get(name) || terminals.hasPersonal(name)) {
      throw new UsageError(`The name "${name}" is taken. Choose another; \`agt ls\` and \`agt term ls\` show them.`);
    }
  }

  get(id: string): Conversation {
    const conversation = this.store.conversations.get(id);
    if (!conversation) throw new UsageError(`No conversation "${id}". \`agt ls --all\` lists them.`);
    return conversation;
  }

  /** By id, name or unique prefix; without one, the latest that works in `cwd` or a directory above it. */
  resolve({ conversation: reference, cwd }: { conversation?: string; cwd?: string }): Conversation {
    const { conversations } = this.store;
    if (reference === undefined) return this.#latestIn(cwd ?? '/');
    const exact = conversations.get(reference) ?? conversations.named(reference);
    if (exact) return exact;
    const matches = reference ? conversations.withPrefix(reference) : [];
    if (matches.length <= 1) return matches[0] ?? this.get(reference);
    throw new UsageError(`"${reference}" could be ${matches.map(({ id }) => id).join(' or ')}. Type more of the id.`);
  }

  /** The conversation, then each ancestor. */
  lineage(id: string): Conversation[] {
    const conversation = this.store.conversations.get(id);
    if (!conversation) return [];
    return [conversation, ...(conversation.parent ? this.lineage(conversation.parent) : [])];
  }

  /** The conversation, then each one that it works for as a delegate. */
  delegationChain(id: string): Conversation[] {
    const lineage = this.lineage(id);
    return lineage.slice(0, lineage.findIndex(({ kind }) => kind !== 'delegate') + 1 || undefined);
  }

  /** The strictest mode among the conversation and those that it works for. */
  strictestMode(id: string): Mode {
    const modes = this.delegationChain(id).map(({ mode }) => mode);
    return modes.reduce((strictest, mode) => (isLooser(strictest, mode) ? mode : strictest));
  }

  /** Whether its files can have been changed unasked, by itself or by an agent that it works for, in a sandbox. */
  worksInAuto(id: string): boolean {
    return this.delegationChain(id).some(({ mode }) => mode === 'auto');
  }

  update(id: string, changes: Partial<Conversation>): Conversation {
    this.store.conversations.update(id, changes);
    this.changed(id);
    return this.get(id);
  }

  /** Says that a person has seen its latest answer, or a race's answers. */
  markRead(id: string): void {
    const conversation = this.get(id);
    const all = conversation.kind === 'race' ? this.store.conversations.children(id) : [conversation];
    for (const { id, unread, updated } of all)
      if (unread) this.store.unsynced(() => this.update(id, { unread: 0, updated }));
  }

  /** Adds entries to a transcript. `alongside` runs in the same transaction. */
  append(id: string, entries: NewEntry[], alongside?: (saved: StoredEntry[]) => void): StoredEntry[] {
    const saved = this.store.transaction(() => {
      let { head } = this.get(id);
      const saved = entries.map((entry) => {
        const stored = this.store.entries.insert(id, head, entry);
        head = stored.id;
        const isDenial = entry.type === 'approval' && entry.decision === 'deny';
        for (const each of isDenial ? this.delegationChain(id) : []) this.store.runs.countDenial(each.id);
        return stored;
      });
      this.store.conversations.update(id, { head });
      alongside?.(saved);
      return saved;
    });
    for (const entry of saved) this.bus.publish('entry', { conversation: id, entry: publicEntry(entry) });
    return saved;
  }

  noteForPerson(id: string, kind: NoticeKind, text: string, level: EntryOf<'notice'>['level'] = 'info'): void {
    this.append(id, [{ type: 'notice', kind, text, level }]);
  }

  /** A notice that the model gets too, at its next step. */
  tellModel(id: string, kind: NoticeKind, text: string): void {
    this.append(id, [{ type: 'notice', kind, text, level: 'info', for_model: true }]);
  }

  /** Says that what `agt ls` shows of a conversation is out of date. */
  changed(id: string): void {
    for (const observer of this.#observers) observer(id);
  }

  onChange(observer: (id: string) => void): () => void {
    this.#observers.add(observer);
    return () => this.#observers.delete(observer);
  }

  #latestIn(cwd: string): Conversation {
    for (let directory = cwd; ; directory = dirname(directory)) {
      const latest = this.store.conversations.latestIn(directory);
      if (latest) return latest;
      if (directory === dirname(directory)) break;
    }
    throw new UsageError(`No conversation works in ${cwd}. Name one from \`agt ls\`, or start one with \`agt run\`.`);
  }
}
