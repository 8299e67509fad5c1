import { yieldIfDue } from '../../base/yield.ts';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import type { StoredEntry } from '../../storage/entries.ts';
import type { Store } from '../../storage/store.ts';

/** The part of a conversation that a model is shown, kept in step with the store, whoever appends to it. */
export class Transcript {
  #entries: StoredEntry[] = [];
  #head: number | null = null;

  constructor(
    private readonly store: Store,
    private readonly conversation: string,
  ) {}

  /** Reads it a little at a time, so that `entries` has only to add what is new. */
  async load(): Promise<void> {
    const head = this.#storedHead;
    const entries: StoredEntry[] = [];
    for (const entry of this.store.entries.windowBackwards(head)) {
      entries.push(entry);
      await yieldIfDue();
    }
    this.#entries = entries.reverse();
    this.#head = head;
  }

  get entries(): readonly StoredEntry[] {
    const head = this.#storedHead;
    if (head === this.#head) return this.#entries;
    const added = this.#head === null ? [] : this.store.entries.after(head, this.#head, 1000);
    const onlyGrew = added.at(-1)?.id === head && added.every(({ type }) => type !== 'summary');
    this.#entries = onlyGrew ? this.#entries.concat(added) : [...this.store.entries.windowBackwards(head)].reverse();
    this.#head = head;
    return this.#entries;
  }

  /** Stores an entry of the last step anew. */
  amend(entry: StoredEntry): void {
    this.store.entries.amend(entry);
    this.#entries = this.#entries.map((each) => (each.id === entry.id ? entry : each));
  }

  /** The latest response and everything after it. */
  get lastStep(): readonly StoredEntry[] {
    // Starting a run or a fork asks for this, and must not pay for reading a long transcript.
    if (this.#head === null) return this.store.entries.lastStep(this.#storedHead);
    const { entries } = this;
    const response = entries.findLastIndex(({ type }) => type === 'assistant');
    return entries.slice(Math.max(0, response));
  }

  /** Calls of the latest response that have no result yet. */
  get openCalls(): EntryOf<'tool_call'>[] {
    const { lastStep } = this;
    const answered = new Set(lastStep.filter((entry) => entry.type === 'tool_result').map(({ call }) => call));
    return lastStep.filter((entry) => entry.type === 'tool_call').filter(({ id }) => !answered.has(id));
  }

  /** Whether the model has had the last word. */
  get isAnswered(): boolean {
    const [response, ...later] = this.lastStep;
    return response?.type === 'assistant' && later.every(needsNoResponse);
  }

  get #storedHead(): number | null {
    return this.store.conversations.get(this.conversation)?.head ?? null;
  }
}

const needsNoResponse = (entry: StoredEntry) =>
  entry.type === 'approval' ||
  (entry.type === 'user' && entry.prepared?.blocked) ||
  (entry.type === 'notice' && !['late-answer', 'unanswered', 'rework'].includes(entry.kind));
