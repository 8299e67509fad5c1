import { addAbortListener } from 'node:events';

/** Waits for `work`, but no longer than `graceMs` after `signal` has aborted. Returns whether it was done. */
export function waitUnlessAborted(work: Promise<unknown>, signal: AbortSignal, graceMs = 0): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => setTimeout(resolve, graceMs, false).unref());
    work.then(() => resolve(true), reject).finally(() => listener[Symbol.dispose]());
  });
}
