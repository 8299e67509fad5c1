import type { Core } from '../core.ts';
import type { Call } from '../tools/tool.ts';
import type { Action, Permit } from './action.ts';
import type { Requests } from './requests.ts';

/** Decides what a tool call may do. */
export declare class Policy {
  constructor(core: Core, requests: Requests);
  /**
   * Returns once the call may act, asking a person if the mode says so; throws what the model should be told if not.
   * `needs` is asked again after an approval, which holds only if it comes out the same.
   */
  authorize(call: Call, needs: () => Promise<Action | undefined>): Promise<Permit | undefined>;
}
