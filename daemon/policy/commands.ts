import type { ActionOf } from './action.ts';
import type { Situation, Verdict } from './verdict.ts';

export async function judgeByProof(_action: ActionOf<'command'>, _situation: Situation): Promise<Verdict> {
  return { decision: 'ask', why: 'it runs a command' };
}
