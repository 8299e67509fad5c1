import type { RunOptions } from '../../protocol/shapes/conversation.ts';
import type { Terms } from '../../storage/runs.ts';

/** What a run's answer must pass. */
export type Goal = Pick<RunOptions, 'until' | 'schema' | 'tries'>;

export const goalOf = (terms: Pick<Terms, 'goal'> | undefined): Goal => JSON.parse(terms?.goal ?? '{}');

/** As `Terms` stores it. */
export function mergeGoal({ until, schema, tries }: RunOptions, earlier: Terms | undefined): string | null {
  const goal = { ...goalOf(earlier), ...JSON.parse(JSON.stringify({ until, schema, tries })) };
  return Object.keys(goal).length > 0 ? JSON.stringify(goal) : null;
}
