import { stripVTControlCharacters } from 'node:util';
import type { Scope } from '../core/scope.ts';
import type { Machine, Script } from './machine.ts';

/** Extra output that is kept, so that a secret is not cut in two before it is redacted. */
const REDACTION_MARGIN = 4_000;
/** As timeout(1) exits. */
const TIMED_OUT = 124;

/** Runs a command whose output is for a model or a person: both streams together, plain and redacted. */
export async function runForOutput(
  machine: Machine,
  scope: Scope,
  script: Script,
  what: 'command' | 'check' = 'command',
): Promise<{ code: number; output: string }> {
  const { text, keep, seconds } = script;
  const merged = { ...script, text: `exec 2>&1\n${text}`, keep: keep + REDACTION_MARGIN };
  const { code, timedOut, stdout, stderr } = await machine[what === 'check' ? 'check' : 'run'](scope, merged);
  await scope.redact.refresh({ text: `${text}\n${stdout}` });
  const output = scope.redact(stripVTControlCharacters(stdout + stderr)).slice(-keep);
  return timedOut
    ? { code: TIMED_OUT, output: `${output}\nThe ${what} was ended after ${seconds} s.`.trim() }
    : { code, output };
}
