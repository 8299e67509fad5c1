import type { Mode } from '../../protocol/modes.ts';
import type { Action } from '../core/action.ts';
import type { HookRuling } from '../core/tool-call.ts';
import type { Verdict } from './verdict.ts';

export const nameOfHook = ({ personal }: HookRuling): string => (personal ? 'a hook' : "a hook of the project's");

/** The verdict once a hook has had its say. Its leave answers a question, and never lifts a refusal. */
export function withRuling(verdict: Verdict, ruling: HookRuling | undefined, action: Action, mode: Mode): Verdict {
  if (!ruling?.decision || verdict.decision === 'deny') return verdict;
  const { decision, reason } = ruling;
  const by = nameOfHook(ruling);
  if (decision === 'deny')
    return {
      decision,
      by,
      why: reason?.replace(/\.$/, '') ?? 'it gave no reason',
      instead: 'Do not repeat the call as it is.',
    };
  if (decision === 'ask') {
    const why = `${by} asks for it${reason ? `: ${reason}` : ''}`;
    return { decision, why: verdict.decision === 'ask' ? `${verdict.why}; ${why}` : why, personOnly: true };
  }
  const mayAnswer = verdict.decision === 'ask' && !verdict.personOnly && (ruling.personal || !reachesOut(action, mode));
  return mayAnswer ? { decision, by, why: reason } : verdict;
}

/** What a project's hook may not approve, since the agent can edit it. */
const reachesOut = (action: Action, mode: Mode): boolean =>
  action.kind === 'mcp' ||
  action.kind === 'leave-sandbox' ||
  (mode === 'auto' && 'sandboxed' in action && !action.sandboxed);
