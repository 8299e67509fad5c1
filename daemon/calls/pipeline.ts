import { waitUnlessAborted } from '../../base/abort.ts';
import { clipMiddle } from '../../base/clip.ts';
import { messageOf } from '../../base/errors.ts';
import { yieldIfDue } from '../../base/yield.ts';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import { explainStorageError } from '../../storage/database.ts';
import type { Core } from '../core/core.ts';
import { Fatal, wasInterrupted } from '../core/halt.ts';
import type { ToolCall, ToolOutput } from '../core/tool-call.ts';
import type { Transcript } from '../core/transcript.ts';
import { CallHooks } from '../hooks/call-hooks.ts';
import type { Hooks } from '../hooks/hooks.ts';
import type { Policy } from '../policy/policy.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { Workspaces } from '../workspaces/workspaces.ts';
import { runPreHooks } from './pre-hooks.ts';

type CallEntry = EntryOf<'tool_call'>;

export interface CallContext extends Pick<ToolCall, 'scope' | 'stopped' | 'steered' | 'resumable'> {
  services: Core & { policy: Policy; workspaces: Workspaces };
  toolbox: Toolbox;
  /** Resolves once the workspace may be changed. */
  workspaceReady: Promise<void>;
  transcript: Transcript;
  /** An outside agent runs its own. */
  hooks?: Hooks;
  /** Ends the run as failed. */
  fail(error: Error): void;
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
  // A terminal's result has done this already, before its output was cut.
  if (!outcome) await redact.refresh();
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
    const hooks = context.hooks && new CallHooks(context.hooks, entry);
    const output = await perform(entry, hooks, context);
    const notes = [entry.note, ...(hooks?.notes ?? []).map((note) => `A hook says: ${note}`)];
    return { ...output, text: notes.reduce(withNote, output.text), error: false };
  } catch (error) {
    if (explainStorageError(error) || wasInterrupted(context.stopped)) throw error;
    if (error instanceof Fatal) {
      context.fail(error);
      return { text: `Error: ${error.message}`, error: true };
    }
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

const asOutput = (given: string | ToolOutput): ToolOutput => (typeof given === 'string' ? { text: given } : given);

async function perform(entry: CallEntry, hooks: CallHooks | undefined, context: CallContext): Promise<ToolOutput> {
  if (entry.observed) throw new Error(UNKNOWN_OUTCOME);
  if (entry.problem) throw new Error(entry.problem);
  const { services, scope, stopped, workspaceReady } = context;
  const { store, conversations, policy } = services;
  const { recorder } = services.workspaces;
  const { id } = scope.conversation;
  let { tool, input, call } = readCall(entry, hooks, context);

  if (store.runs.hasStarted(id, entry.id)) {
    if (!tool.recover) throw new Error(UNKNOWN_OUTCOME);
    const recovered = await recorder.during(call, undefined, async () => tool.recover?.(input, call));
    if (recovered !== undefined) return asOutput(recovered);
  }
  await waitUnlessAborted(workspaceReady, stopped);
  stopped.throwIfAborted();
  if (hooks) {
    const rewritten = await runPreHooks(entry, hooks, async () => tool.needs?.(input, call), context);
    if (rewritten) ({ tool, input, call } = readCall(rewritten, hooks, context));
  }
  const permit = await policy.authorize(call, async () => tool.needs?.(input, call));
  const given = await recorder.during(call, permit, async () => {
    stopped.throwIfAborted();
    conversations.append(id, permit?.entry ? [permit.entry] : [], () => store.runs.markStarted(id, call.id));
    return tool.run(input, call, permit);
  });
  const output = asOutput(given);
  if (stopped.aborted || !hooks?.has('PostToolUse')) return output;
  // What a formatter changes is part of the agent's work. The call has happened, so its result stands if the run stops.
  await recorder
    .during({ ...call, effect: 'external' }, undefined, () => hooks.after(output))
    .catch((error) => {
      if (!stopped.aborted) throw error;
    });
  return output;
}

function readCall(
  entry: CallEntry,
  hooks: CallHooks | undefined,
  { toolbox, scope, stopped, steered, resumable }: CallContext,
) {
  const { tool, input } = toolbox.read(entry, shownWorkspace(scope.conversation));
  const call: ToolCall = {
    id: entry.id,
    name: entry.name,
    effect: tool.effect,
    input: entry.input,
    scope,
    stopped,
    steered,
    resumable,
    hooks,
  };
  return { tool, input, call };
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
