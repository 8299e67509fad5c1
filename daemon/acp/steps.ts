import { AgtError } from '../../base/errors.ts';
import { MAX_PROMPT_BYTES } from '../../protocol/limits.ts';
import type { EntryOf, Usage } from '../../protocol/shapes/entry.ts';
import type { NewEntry } from '../../storage/entries.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { RunServices } from '../runs/services.ts';

/**
 * Writes what an agent does as the steps of a model: a response, its calls, their results. An agent may speak while a
 * call is open, so that text stays a draft until the next step.
 */
export class Steps {
  /** Calls that have no result yet. */
  readonly #open = new Set<number>();

  constructor(
    private readonly services: RunServices,
    private readonly run: ActiveRun,
    /** Runs in the transaction of each write. */
    private readonly wrote: (entry: number) => void,
  ) {}

  get hasOpenCalls(): boolean {
    return this.#open.size > 0;
  }

  say(part: 'text' | 'reasoning', text: string): void {
    const { draft, setup } = this.run;
    if (draft[part].length + text.length > MAX_PROMPT_BYTES)
      throw new AgtError(`${setup.model.id} wrote over 4 MB without a pause.`);
    draft.add(part, text);
  }

  addCall(call: NewEntry): EntryOf<'tool_call'> {
    const isFirst = !this.hasOpenCalls;
    if (isFirst) this.run.checkLimits();
    const entry = this.#append([...(isFirst ? [this.#response()] : []), call]).at(-1);
    if (entry?.type !== 'tool_call') throw new Error('The call was not stored');
    this.#open.add(entry.id);
    return entry;
  }

  /** Without a `result`, somebody else has stored it. */
  endCall(call: number, result?: NewEntry): void {
    this.#open.delete(call);
    if (result) this.#append([result]);
    else this.wrote(this.run.scope.conversation.head ?? call);
  }

  answer(usage: Usage | undefined): void {
    this.#append([this.#response(usage)]);
  }

  #response(usage?: Usage): NewEntry {
    const { draft, scope, setup, id } = this.run;
    const [text, reasoning] = [scope.redact(draft.text), scope.redact(draft.reasoning) || undefined];
    draft.clear();
    this.services.store.runs.countStep(id);
    return { type: 'assistant', model: setup.model.id, text, reasoning, usage };
  }

  #append(entries: NewEntry[]) {
    const { conversations } = this.services;
    const saved = conversations.append(this.run.id, entries, (added) => this.wrote(added.at(-1)?.id ?? 0));
    conversations.changed(this.run.id);
    return saved;
  }
}
