import { messageOf } from '../../protocol/errors.ts';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import { explainStorageError } from '../../storage/database.ts';
import type { Core } from '../core.ts';
import type { Policy } from '../policy/policy.ts';
import type { Call, Output } from '../tools/tool.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import { wasInterrupted } from './halt.ts';

type CallEntry = EntryOf<'tool_call'>;

export interface Bench extends Pick<Call, 'scope' | 'stopped' | 'steered'> {
  core: Core;
  policy: Policy;
  toolbox: Toolbox;
  /** Settles once the workspace may be changed. */
  ready: Promise<void>;
  /** Awaited just before a tool acts, so that what a person changed until then is not taken for its work. */
  beforeCall?(call: Call): Promise<void>;
}

/** Tools bound their own results, and say how to get the rest. This is the last guard. */
const MAX_RESULT = 60_000;

const UNKNOWN_OUTCOME =
  'agt was interrupted while this call ran, so its outcome is unknown. Check what it did before repeating it.';

/** Gives every call exactly one result, in order. Only a failing database or an interruption makes it throw. */
export async function answerCalls(calls: CallEntry[], bench: Bench): Promise<void> {
  for (const batch of batches(calls, bench.toolbox)) {
    const outcomes = await Promise.allSettled(batch.map((entry) => answerCall(entry, bench)));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }
}

export async function answerCall(entry: CallEntry, bench: Bench): Promise<{ text: string; error: boolean }> {
  const { conversations, store } = bench.core;
  const { conversation, redact } = bench.scope;
  const { text, diff, error, committed } = await attempt(entry, bench);
  const result = { text: bounded(redact(text)), error };
  conversations.append(
    conversation.id,
    [{ type: 'tool_result', call: entry.id, name: entry.name, ...result, diff: diff && bounded(redact(diff)) }],
    () => store.runs.clearStarted(conversation.id, entry.id),
  );
  committed?.();
  return result;
}

async function attempt(entry: CallEntry, bench: Bench): Promise<Output & { error: boolean }> {
  try {
    const output = await perform(entry, bench);
    return { ...(typeof output === 'string' ? { text: output } : output), error: false };
  } catch (error) {
    if (explainStorageError(error) || wasInterrupted(bench.stopped)) throw error;
    const stopped =
      bench.stopped.aborted && [error, (error as Error | undefined)?.cause].includes(bench.stopped.reason);
    return {
      text: `Error: ${stopped ? 'The run was stopped before this call finished.' : messageOf(error)}`,
      error: true,
    };
  }
}

async function perform(entry: CallEntry, bench: Bench): Promise<string | Output> {
  if (entry.problem) throw new Error(entry.problem);
  const { core, policy, scope, stopped, steered } = bench;
  const { tool, input } = bench.toolbox.read(entry.name, entry.input);
  const call: Call = { id: entry.id, name: entry.name, input: entry.input, scope, stopped, steered };
  const { id } = scope.conversation;

  if (core.store.runs.hasStarted(id, call.id)) {
    if (!tool.recover) throw new Error(UNKNOWN_OUTCOME);
    await bench.beforeCall?.(call);
    const recovered = await tool.recover(input, call);
    if (recovered !== undefined) return recovered;
  }
  await bench.ready;
  stopped.throwIfAborted();
  const permit = await policy.authorize(call, async () => tool.needs?.(input, call));
  await bench.beforeCall?.(call);
  stopped.throwIfAborted();
  core.conversations.append(id, permit?.entry ? [permit.entry] : [], () => core.store.runs.markStarted(id, call.id));
  return tool.run(input, call, permit);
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

export function bounded(text: string): string {
  if (text.length <= MAX_RESULT) return text;
  const half = MAX_RESULT / 2;
  return `${text.slice(0, half)}\n[${text.length - MAX_RESULT} characters left out]\n${text.slice(-half)}`;
}
