import type { Scope } from '../core/scope.ts';
import { runForOutput } from '../sandbox/run.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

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
export const runCheck = (sandbox: Sandbox, scope: Scope, { command, seconds = DEFAULT_SECONDS, abandoned }: Checking) =>
  runForOutput(
    sandbox,
    scope,
    {
      ...{ text: command, seconds, keep: KEPT_CHARACTERS, signal: abandoned },
      sandboxed: scope.conversation.mode === 'auto',
    },
    'check',
  );
