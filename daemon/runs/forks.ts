import { AgtError } from '../../protocol/errors.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Parts } from './parts.ts';
import type { Runs } from './runs.ts';
import type { Setup } from './setup.ts';

/** Forks, races and picks. */
export class Forks {
  constructor(
    readonly parts: Parts,
    readonly runs: Runs,
  ) {}

  /** Starts a fork that goes on from the present state of `parent`, with `prompt`, in a workspace of its own. */
  async forkNow(_parent: Conversation, _prompt: string, _setup: Setup): Promise<Conversation> {
    throw new AgtError('Forks are not built yet.');
  }
}
