import type { Scope } from '../core/scope.ts';
import type { Machines } from '../machines/machines.ts';
import { runForOutput } from '../machines/output.ts';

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

/** Runs a command in a conversation's workspace. It runs code that a model wrote, so it is confined as that model was. */
export const runCheck = (
  machines: Machines,
  scope: Scope,
  { command, seconds = DEFAULT_SECONDS, abandoned }: Checking,
) =>
  runForOutput(
    machines.of(scope.conversation),
    scope,
    {
      ...{ text: command, seconds, keep: KEPT_CHARACTERS, signal: abandoned, traceless: true },
      sandboxed: scope.conversation.mode === 'auto',
    },
    'check',
  );
