import { AgtError } from '../../base/errors.ts';
import type { Ending } from '../../storage/runs.ts';

/** Ends a run on purpose. */
export class Halt extends Error {
  constructor(
    reason: string,
    readonly causes: Partial<Pick<Ending, 'limit' | 'pause'>> = {},
  ) {
    super(reason);
  }
}

/** Ends a run as a crash would: its open calls and approvals stay as they are, for `agt resume` to take up. */
export class Interruption extends Halt {}

export const wasInterrupted = (stopped: AbortSignal): boolean => stopped.reason instanceof Interruption;

/** Thrown by a tool call when no later call could do better, as without a sandbox. The run fails with it. */
export class Fatal extends AgtError {}
