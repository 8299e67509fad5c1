import type { Scope } from '../core/scope.ts';
import { runForOutput } from '../machines/output.ts';
import type { RunServices } from './services.ts';

/** Long enough for a large test suite. */
const DEFAULT_SECONDS = 600;
/** The end of the output, which is where test runners say what failed. */
const KEPT_CHARACTERS = 8_000;

export interface Checking {
  command: string;
  seconds?: number;
  /** Aborts when nobody waits for the result any more. */
  abandoned: AbortSignal;
}

/**
 * Runs a command in a conversation's workspace, and takes back what it writes in a copy. It runs code that a model
 * wrote, so it is confined as that model was.
 */
export async function runCheck(
  { machines, workspaces }: Pick<RunServices, 'machines' | 'workspaces'>,
  scope: Scope,
  { command, seconds = DEFAULT_SECONDS, abandoned }: Checking,
) {
  const { conversation } = scope;
  const script = {
    ...{ text: command, seconds, keep: KEPT_CHARACTERS, traceless: true },
    sandboxed: conversation.mode === 'auto',
  };
  // Work that reached the mirror only during the check would be taken back with the check's own writes.
  await machines.containerOf(conversation)?.syncOrThrow(scope);
  return workspaces.runAndTakeBack(conversation, 'check', (removed) => {
    const signal = AbortSignal.any([abandoned, removed]);
    return runForOutput(machines.of(conversation), scope, { ...script, signal }, 'check');
  });
}
