import * as z from 'zod';
import { clipMiddle } from '../../base/clip.ts';
import { attempt } from '../../base/errors.ts';
import type { Finished } from '../../protocol/machine.ts';
import type { Hook } from '../resources/hooks.ts';

/** Of each text that a hook gives, as in Claude Code. */
const MAX_TEXT = 10_000;

const Input = z.record(z.string(), z.unknown());
const Output = z
  .object({
    continue: z.boolean(),
    stopReason: z.string(),
    systemMessage: z.string(),
    decision: z.string().nullable(),
    reason: z.string().nullable(),
    additionalContext: z.string(),
    hookSpecificOutput: z
      .object({
        permissionDecision: z.string(),
        permissionDecisionReason: z.string(),
        updatedInput: Input,
        additionalContext: z.string(),
        decision: z.object({ behavior: z.string(), message: z.string(), updatedInput: Input }).partial(),
      })
      .partial(),
  })
  .partial();

/** What one hook said. Its texts are redacted and bounded. */
export interface HookAnswer {
  personal: boolean;
  /** `deny` also blocks a prompt, and keeps a run from stopping. */
  decision?: 'allow' | 'ask' | 'deny';
  reason?: string;
  /** For the model. */
  context?: string;
  /** For the person. */
  message?: string;
  updatedInput?: Record<string, unknown>;
  /** Why the whole run is to stop. */
  halt?: string;
}

const decisions: Record<string, HookAnswer['decision']> = {
  allow: 'allow',
  approve: 'allow',
  ask: 'ask',
  deny: 'deny',
  block: 'deny',
};

/** Throws if the hook failed, which blocks nothing. */
export function readAnswer(
  { event, personal }: Hook,
  { code, stdout, stderr }: Finished,
  redact: (text: string) => string,
): HookAnswer {
  const shown = (text: string | null | undefined) => clipMiddle(redact(text ?? '').trim(), MAX_TEXT) || undefined;
  if (code === 2) return { personal, decision: 'deny', reason: shown(stderr) ?? shown(stdout) };
  if (code !== 0)
    throw new Error(`it exited with code ${code}${stderr.trim() && `: ${redact(stderr).trim().slice(-300)}`}`);
  const json = stdout.trimStart().startsWith('{') ? attempt(() => JSON.parse(stdout)) : undefined;
  if (json === undefined) {
    if (event === 'SessionStart' || event === 'UserPromptSubmit') return { personal, context: shown(stdout) };
    if (stdout.trimStart().startsWith('{')) throw new Error('its output begins as JSON, and is not');
    return { personal };
  }
  const { data, error } = Output.safeParse(json);
  if (!data) throw new Error(`its ${error.issues[0]?.path.join('.')} is wrong: ${error.issues[0]?.message}`);
  const specific = data.hookSpecificOutput ?? {};
  return {
    personal,
    decision: decisions[specific.permissionDecision ?? specific.decision?.behavior ?? data.decision ?? ''],
    reason: shown(specific.permissionDecisionReason ?? specific.decision?.message ?? data.reason),
    context: shown(specific.additionalContext ?? data.additionalContext),
    message: shown(data.systemMessage),
    updatedInput: specific.updatedInput ?? specific.decision?.updatedInput,
    halt: data.continue === false ? (shown(data.stopReason) ?? 'it gave no reason') : undefined,
  };
}

/** The answer that counts: a refusal beats a question, which beats leave, and the person's own hook the project's. */
export function decisive(answers: HookAnswer[]): HookAnswer | undefined {
  const ranked = answers.toSorted((a, b) => Number(b.personal) - Number(a.personal));
  return ['deny', 'ask', 'allow'].map((wanted) => ranked.find(({ decision }) => decision === wanted)).find(Boolean);
}
