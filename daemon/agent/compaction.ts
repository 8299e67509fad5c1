import type { NewEntry, StoredEntry } from '../../storage/entries.ts';
import type { Listener, Model, ModelRequest } from '../models/model.ts';

export interface Compaction {
  model: Model;
  request: ModelRequest;
  listener: Listener;
  /** The provider has refused the request as too long, whatever the estimate says. */
  overflowed: boolean;
  /** Every message that the person has sent in this conversation, oldest first. */
  messages: StoredEntry[];
  /** The live terminals, in words. */
  terminals: string;
}

export declare function isNearlyFull(request: ModelRequest, model: Model): boolean;

/** The summary to append, or undefined if nothing can be summarised. */
export declare function summarise(compaction: Compaction): Promise<Extract<NewEntry, { type: 'summary' }> | undefined>;
