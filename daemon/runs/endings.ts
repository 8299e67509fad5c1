import { AgtError, messageOf } from '../../base/errors.ts';
import { describeEnding } from '../../protocol/results.ts';
import { explainStorageError } from '../../storage/database.ts';
import type { NewEntry } from '../../storage/entries.ts';
import type { Ending, Run } from '../../storage/runs.ts';
import type { Core } from '../core/core.ts';
import { Halt, Interruption } from '../core/halt.ts';
import { Transcript } from '../core/transcript.ts';
import { takeQueue } from './queue.ts';
import type { RunServices } from './services.ts';

export const DONE: Ending = { status: 'done', reason: null, limit: null, pause: null };

/** A person waits for the answer to a message. A delegate's goes to its parent. */
export const isAwaited = ({ store }: Core, { message, conversation }: Run): boolean =>
  message !== null && store.conversations.get(conversation)?.kind !== 'delegate';

/** Stores how runs end, and remembers the endings that a full disk kept from being stored. */
export class Endings {
  readonly #unsaved = new Map<number, Ending>();

  constructor(private readonly services: RunServices) {}

  /** The ending for what a driver threw, or for what stopped the run. */
  of(error: unknown): Ending {
    if (error instanceof Interruption) return { ...DONE, status: 'interrupted', reason: error.message };
    if (error instanceof Halt) return { ...DONE, status: 'stopped', reason: error.message, ...error.causes };
    if (!(error instanceof AgtError)) this.services.log(error);
    return { ...DONE, status: 'failed', reason: explainStorageError(error) ?? messageOf(error) };
  }

  /** The row as it would be, had every ending been stored. */
  complete(run: Run): Run {
    return { ...run, ...this.#unsaved.get(run.id) };
  }

  forget(run: Run): void {
    this.#unsaved.delete(run.id);
  }

  record(run: Run, ending: Ending): void {
    const { store, conversations, requests, log } = this.services;
    const { conversation: id } = run;
    const { status, reason } = ending;
    const level = status === 'failed' ? 'error' : 'warning';
    const notice: NewEntry = { type: 'notice', kind: 'ending', level, text: `Run ${describeEnding(ending)}` };
    try {
      if (status !== 'interrupted') requests.lapse(id, { keepSecrets: true });
      // A message may not come between a call and its result.
      if (new Transcript(store, id).openCalls.length === 0) takeQueue(this.services, id);
      conversations.append(id, reason && status !== 'interrupted' ? [notice] : [], () => {
        store.runs.end(run.id, ending);
        const isNews = status === 'done' || status === 'failed' || ending.limit !== null;
        if (isNews && isAwaited(this.services, run)) store.conversations.update(id, { unread: 1 });
      });
    } catch (error) {
      log(error);
      this.#unsaved.set(run.id, ending);
    }
    conversations.changed(id);
  }
}

/** Gives each call that has no result an error for one, so that the transcript can go on. */
export function closeCalls({ store, conversations }: Core, id: string, why: string): void {
  const calls = new Transcript(store, id).openCalls;
  if (calls.length === 0) return;
  const results = calls.map(({ id: call, name, effect }): NewEntry => {
    return { type: 'tool_result', call, name, effect, error: true, text: `Error: ${why}` };
  });
  conversations.append(id, results, () => {
    for (const call of calls) store.runs.clearStarted(id, call.id);
  });
}
