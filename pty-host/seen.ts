import type { Process } from '../system/processes/table.ts';
import type { Workload } from './os/workload.ts';

/** What has been observed of the running command, and which of it the agent has been told. */
export interface Seen {
  workload: Workload;
  /** The process that was last seen to wait for the keyboard. */
  waiter?: Process;
  /** Its latest prompt, by which a half-typed line is recognised. */
  prompt?: string;
  /** Whether it has waited with bracketed paste on, as a shell's line editor does. */
  lineEditor?: boolean;
  /** The wait for input that was last reported. */
  reported?: { activeAt: number; pid: number | undefined };
  reportedPorts?: boolean;
}
