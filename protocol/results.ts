import type { EntryOf } from './shapes/entry.ts';

/** A terminal tool's result, parted into its output and its status line. */
export function splitResult(text: string): { output: string; status?: string; exitCode?: number } {
  const at = text.lastIndexOf('\n');
  const last = text.slice(at + 1);
  const match = /^\[(?:exit code (\d+)\]|waiting for |still running|idle)/.exec(last);
  if (!match) return { output: text };
  return { output: text.slice(0, Math.max(0, at)), status: last, exitCode: match[1] ? Number(match[1]) : undefined };
}

/** The call was refused or broke, or its command exited with an error. */
export const isFailure = (result: EntryOf<'tool_result'>): boolean =>
  result.error || Boolean(splitResult(result.text).exitCode);

/** Such as `failed: no credit`, or `stopped by a person`. */
export function describeEnding({ status, reason }: { status: string; reason: string | null }): string {
  if (!reason) return status;
  return reason.startsWith(status) ? reason : `${status}: ${reason}`;
}
