import { messageOf } from '../../base/errors.ts';
import { argvOf, runScript } from '../../system/script.ts';
import type { Action } from '../core/action.ts';
import type { HookRuling, ToolCall } from '../core/tool-call.ts';
import { decisive, type HookAnswer, readAnswer } from '../hooks/answer.ts';
import type { RunServices } from '../runs/services.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import type { Reported } from './calls.ts';
import type { SkippedHook } from './catalog/row.ts';
import type { AgentProcess } from './process.ts';

/** Room for an answer with a long reason. */
const MAX_OUTPUT = 100_000;

/** An outside agent's call is put to none of agt's own hooks. */
export const noHooks = { guardsBash: false, unguarded: [], consult: async () => undefined };

/** Runs the person's hooks that their agent skips, confined as the agent is. They can object to a call, and not allow it. */
export async function objectionOfHooks(
  { conversations }: RunServices,
  process: AgentProcess,
  { scope, stopped }: ToolCall,
  call: Reported,
  action: Action,
): Promise<HookRuling | undefined> {
  const run = async (hook: SkippedHook): Promise<HookAnswer> => {
    const spec = { ...hook, keep: MAX_OUTPUT };
    const finished = await runScript(await process.beside(await argvOf(spec), hook.env), spec, stopped);
    try {
      const answer = readAnswer({ event: 'PreToolUse', personal: true }, finished, scope.redact);
      return answer.halt ? { ...answer, decision: 'deny', reason: answer.halt } : answer;
    } catch (error) {
      // The sandbox may be the only cause, and the hook might have refused.
      if (process.sandboxed)
        return { personal: true, decision: 'ask', reason: `it failed in the sandbox: ${messageOf(error)}` };
      // The agent itself would warn, and go on.
      conversations.noteForPerson(
        scope.conversation.id,
        'hook',
        `A hook of the agent's failed: ${messageOf(error)}.`,
        'warning',
      );
      return { personal: true };
    }
  };
  const hooks = process.setUp.skippedHooks?.(call, action, shownWorkspace(scope.conversation)) ?? [];
  const answer = decisive(await Promise.all(hooks.map(run)));
  return answer?.decision === 'allow' ? undefined : answer;
}
