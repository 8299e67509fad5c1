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
  { machines }: Pick<RunServices, 'machines'>,
  scope: Scope,
  { command, seconds = DEFAULT_SECONDS, abandoned }: Checking,
) {
  const { conversation } = scope;
  const sandboxed = conversation.mode === 'auto';
  const script = { text: command, seconds, keep: KEPT_CHARACTERS, signal: abandoned, sandboxed };
  return runForOutput(machines.of(conversation), scope, script, 'check');
}
