import { waitUnlessAborted } from '../../base/abort.ts';
import { clipMiddle } from '../../base/clip.ts';
import { messageOf } from '../../base/errors.ts';
import { yieldIfDue } from '../../base/yield.ts';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import { explainStorageError } from '../../storage/database.ts';
import type { Core } from '../core/core.ts';
import { wasInterrupted } from '../core/halt.ts';
import type { ToolCall, ToolOutput } from '../core/tool-call.ts';
import type { Policy } from '../policy/policy.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { Workspaces } from '../workspaces/workspaces.ts';

type CallEntry = EntryOf<'tool_call'>;

export interface CallContext extends Pick<ToolCall, 'scope' | 'stopped' | 'steered' | 'resumable'> {
  services: Core & { policy: Policy; workspaces: Workspaces };
  toolbox: Toolbox;
  /** Resolves once the workspace may be changed. */
  workspaceReady: Promise<void>;
}

/** Tools bound their own results, and say how to get the rest. This is the last guard. */
const MAX_RESULT = 60_000;

const UNKNOWN_OUTCOME =
  'agt was interrupted while this call ran, so its outcome is unknown. Check what it did before repeating it.';

/** Gives every call exactly one result, in order. Only a failing database or an interruption makes it throw. */
export async function answerCalls(calls: CallEntry[], context: CallContext): Promise<void> {
  for (const batch of batches(calls, context.toolbox)) {
    await yieldIfDue();
    const answers = await Promise.allSettled(batch.map((entry) => answerCall(entry, context)));
    for (const answer of answers) if (answer.status === 'rejected') throw answer.reason;
  }
}

export async function answerCall(entry: CallEntry, context: CallContext): Promise<{ text: string; error: boolean }> {
  const { conversations, store, attachments } = context.services;
  const { conversation, redact } = context.scope;
  const { id, name, effect } = entry;
  const { text, diff, outcome, error, files = [], committed } = await attempt(entry, context);
  const result = { text: bounded(redact(text)), error };
  await attachments.keep(files, (attached) =>
    conversations.append(
      conversation.id,
      [
        {
          type: 'tool_result',
          call: id,
          name,
          effect,
          ...result,
          outcome,
          attachments: attached,
          diff: diff && bounded(redact(diff)),
        },
      ],
      () => store.runs.clearStarted(conversation.id, id),
    ),
  );
  committed?.();
  return result;
}

async function attempt(entry: CallEntry, context: CallContext): Promise<ToolOutput & { error: boolean }> {
  try {
    const given = await perform(entry, context);
    const output = typeof given === 'string' ? { text: given } : given;
    return { ...output, text: withNote(output.text, entry.note), error: false };
  } catch (error) {
    if (explainStorageError(error) || wasInterrupted(context.stopped)) throw error;
    const stopped =
      context.stopped.aborted && [error, (error as Error | undefined)?.cause].includes(context.stopped.reason);
    return {
      text: `Error: ${stopped ? 'The run was stopped before this call finished.' : messageOf(error)}`,
      error: true,
    };
  }
}

/** The note goes before the last line, which is where a terminal's status is. */
function withNote(text: string, note: string | undefined): string {
  const lastLine = text.lastIndexOf('\n') + 1;
  return note ? `${text.slice(0, lastLine)}[${note}]\n${text.slice(lastLine)}` : text;
}

async function perform(entry: CallEntry, context: CallContext): Promise<string | ToolOutput> {
  if (entry.problem) throw new Error(entry.problem);
  const { services, toolbox, workspaceReady, ...ofRun } = context;
  const { store, conversations, policy } = services;
  const { recorder } = services.workspaces;
  const { tool, input } = toolbox.read(entry, shownWorkspace(context.scope.conversation));
  const call: ToolCall = { id: entry.id, name: entry.name, effect: tool.effect, input: entry.input, ...ofRun };
  const { id } = call.scope.conversation;

  if (store.runs.hasStarted(id, call.id)) {
    if (!tool.recover) throw new Error(UNKNOWN_OUTCOME);
    const recovered = await recorder.during(call, undefined, async () => tool.recover?.(input, call));
    if (recovered !== undefined) return recovered;
  }
  await waitUnlessAborted(workspaceReady, call.stopped);
  call.stopped.throwIfAborted();
  const permit = await policy.authorize(call, async () => tool.needs?.(input, call));
  return recorder.during(call, permit?.action, async () => {
    call.stopped.throwIfAborted();
    conversations.append(id, permit?.entry ? [permit.entry] : [], () => store.runs.markStarted(id, call.id));
    return tool.run(input, call, permit);
  });
}

function batches(calls: CallEntry[], toolbox: Toolbox): CallEntry[][] {
  const result: CallEntry[][] = [];
  for (const call of calls) {
    const last = result.at(-1);
    if (last?.[0]?.name === call.name && toolbox.find(call.name)?.concurrent) last.push(call);
    else result.push([call]);
  }
  return result;
}

export const bounded = (text: string): string => clipMiddle(text, MAX_RESULT);
