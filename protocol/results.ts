import type { EntryOf } from './shapes/entry.ts';

type Result = EntryOf<'tool_result'>;

/** Parts the output from the status line, which is the last line of every result that has an outcome. */
export function resultParts({ text, outcome }: Pick<Result, 'text' | 'outcome'>): {
  output: string;
  statusLine?: string;
} {
  if (!outcome) return { output: text };
  const at = text.lastIndexOf('\n');
  return { output: text.slice(0, Math.max(0, at)), statusLine: text.slice(at + 1) };
}

/** The call was refused or broke, or its command exited with an error. */
export const isFailure = ({ error, outcome }: Result): boolean => error || Boolean(outcome?.exit_code);

/** Such as `failed: no credit`, or `stopped by a person`. */
export function describeEnding({ status, reason }: { status: string; reason: string | null }): string {
  if (!reason) return status;
  return reason.startsWith(status) ? reason : `${status}: ${reason}`;
}
