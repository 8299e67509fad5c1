import type { Ending } from '../../storage/runs.ts';

/** Ends a run on purpose. */
export class Halt extends Error {
  constructor(
    reason: string,
    readonly limit: Ending['limit'] = null,
  ) {
    super(reason);
  }
}
