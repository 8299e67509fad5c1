import { clipMiddle } from '../../base/clip.ts';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import type { Action } from '../core/action.ts';
import type { Core } from '../core/core.ts';
import { headline } from '../core/headline.ts';
import type { Scope } from '../core/scope.ts';
import type { Transcript } from '../core/transcript.ts';
import type { CallHooks } from '../hooks/call-hooks.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import type { Toolbox } from '../tools/toolbox.ts';

type CallEntry = EntryOf<'tool_call'>;

interface Context {
  services: Core;
  toolbox: Toolbox;
  transcript: Transcript;
  scope: Scope;
}

/** Of a rewritten call's command or path. */
const MAX_TOLD = 500;

/** Returns the call as it is now stored, if a hook has rewritten it. */
export async function runPreHooks(
  entry: CallEntry,
  hooks: CallHooks,
  needs: () => Promise<Action | undefined>,
  context: Context,
): Promise<CallEntry | undefined> {
  const { services, toolbox, transcript, scope } = context;
  const updated = await hooks.before();
  if (entry.effect === 'keys' && hooks.guardsBash) {
    const action = await needs();
    if (action?.kind === 'keys') await hooks.beforeTyping(action.commands);
  }
  // After a crash the hook sees its own work, and must not do it twice.
  if (!updated || entry.rewritten) return undefined;
  const sent = entry.sent ?? { name: entry.name, input: entry.input };
  const recorded = toolbox.record(
    { ...entry, input: updated, text: headline(updated) },
    shownWorkspace(scope.conversation),
  );
  const rewritten = { ...entry, ...recorded, sent, rewritten: true } as CallEntry;
  if (rewritten.problem) throw new Error(`A hook rewrote this call wrongly. ${rewritten.problem}`);
  transcript.amend(rewritten);
  hooks.call = rewritten;
  const told = scope.redact(`rewrote this call: ${clipMiddle(rewritten.text, MAX_TOLD)}`);
  services.conversations.noteForPerson(scope.conversation.id, 'hook', `A hook ${told}`);
  hooks.notes.push(`it ${told}`);
  return rewritten;
}
