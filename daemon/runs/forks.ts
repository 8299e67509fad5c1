import type { Conversation } from '../../storage/conversations.ts';
import type { Parts } from './parts.ts';
import type { Runs } from './runs.ts';
import type { Setup } from './setup.ts';

/** Forks, races and picks. */
export declare class Forks {
  constructor(parts: Parts, runs: Runs);
  /** Starts a fork that goes on from the present state of `parent`, with `prompt`, in a workspace of its own. */
  forkNow(parent: Conversation, prompt: string, setup: Setup): Promise<Conversation>;
}
