import * as z from 'zod';
import { clipMiddle } from '../../base/clip.ts';
import { attempt } from '../../base/errors.ts';
import type { Finished } from '../../protocol/machine.ts';
import type { Unguarded } from '../core/tool-call.ts';
import type { Hook } from '../resources/hooks.ts';

/** Of each text that a hook gives, as in Claude Code. */
const MAX_TEXT = 10_000;

const Input = z.record(z.string(), z.unknown()).nullish();
const Text = z.string().nullish();
const Output = z.object({
  continue: z.boolean().nullish(),
  stopReason: Text,
  systemMessage: Text,
  decision: Text,
  permissionDecision: Text,
  reason: Text,
  additionalContext: Text,
  hookSpecificOutput: z
    .object({
      permissionDecision: Text,
      permissionDecisionReason: Text,
      updatedInput: Input,
      additionalContext: Text,
      decision: z.object({ behavior: Text, message: Text, updatedInput: Input }).nullish(),
    })
    .nullish(),
});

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
  /** It could not be started. */
  unguarded?: Unguarded;
}

/** The words for each decision, the strictest first. */
const decisions = [
  ['deny', /^(deny|block)$/i],
  ['ask', /^(ask|defer)$/i],
  ['allow', /^(allow|approve)$/],
] as const;

const strictestOf = (words: (string | null | undefined)[]) =>
  decisions.find(([, spelling]) => words.some((word) => spelling.test(word ?? '')))?.[0];

type Show = (text: string | null | undefined) => string | undefined;

/** Throws if the hook failed without refusing. */
export function readAnswer(
  { event, personal }: Pick<Hook, 'event' | 'personal'>,
  finished: Finished,
  redact: (text: string) => string,
): HookAnswer {
  const { code, stdout, stderr, timedOut } = finished;
  const shown: Show = (text) => clipMiddle(redact(text ?? '').trim(), MAX_TEXT) || undefined;
  if (code === 2 && !timedOut) return { personal, decision: 'deny', reason: shown(stderr) ?? shown(stdout) };
  const isJson = stdout.trimStart().startsWith('{');
  const json = isJson ? attempt(() => JSON.parse(stdout.trim())) : undefined;
  const { data, error } = Output.safeParse(json);
  if (data && code === 0 && !timedOut) return { personal, ...tidyAnswer(data, shown) };

  const objection = event === 'SessionStart' ? undefined : objectionIn(stdout, shown);
  if (objection) return { personal, ...objection };
  if (timedOut) throw new Error('it took too long');
  if (code !== 0)
    throw new Error(`it exited with code ${code}${stderr.trim() && `: ${redact(stderr).trim().slice(-300)}`}`);
  if (json !== undefined)
    throw new Error(`its ${error?.issues[0]?.path.join('.')} is wrong: ${error?.issues[0]?.message}`);
  if (event === 'SessionStart' || event === 'UserPromptSubmit') return { personal, context: shown(stdout) };
  if (isJson) throw new Error('its output begins as JSON, and is not');
  return { personal };
}

function tidyAnswer(data: z.infer<typeof Output>, shown: Show): Omit<HookAnswer, 'personal'> {
  const specific = data.hookSpecificOutput ?? {};
  const decision = strictestOf([specific.permissionDecision, specific.decision?.behavior, data.decision]);
  // A decision in the wrong place can object, but cannot allow.
  const misplaced = strictestOf([decision, data.permissionDecision]);
  return {
    decision: misplaced === 'allow' ? decision : misplaced,
    reason: shown(specific.permissionDecisionReason ?? specific.decision?.message ?? data.reason),
    context: shown(specific.additionalContext ?? data.additionalContext),
    message: shown(data.systemMessage),
    updatedInput: specific.updatedInput ?? specific.decision?.updatedInput ?? undefined,
    halt: data.continue === false ? (shown(data.stopReason) ?? 'it gave no reason') : undefined,
  };
}

/** A refusal, a question or a halt in output that is no proper answer: JSON among other text, broken, or from a hook that failed. */
function objectionIn(stdout: string, shown: Show): Omit<HookAnswer, 'personal'> | undefined {
  const valuesOf = (keys: string) =>
    [
      ...stdout.matchAll(
        new RegExp(`["'](?:${keys})["']\\s*:\\s*["']((?:[^"\\\\\\n]|\\\\.){0,${MAX_TEXT}}?)["']\\s*(?:[,}\\n]|$)`, 'g'),
      ),
    ].map(([, value]) => attempt(() => String(JSON.parse(`"${value}"`))) ?? value);
  const decision = strictestOf(valuesOf('permissionDecision|decision|behavior'));
  const halt = /"continue"\s*:\s*false/.test(stdout)
    ? (shown(valuesOf('stopReason')[0]) ?? 'it gave no reason')
    : undefined;
  if (decision !== 'deny' && decision !== 'ask') return halt ? { halt } : undefined;
  return { decision, reason: shown(valuesOf('permissionDecisionReason|reason|message')[0]), halt };
}

/** The answer that counts: a refusal beats a question, which beats leave, and the person's own hook the project's. */
export function decisive(answers: HookAnswer[]): HookAnswer | undefined {
  const ranked = answers.toSorted((a, b) => Number(b.personal) - Number(a.personal));
  return decisions.map(([wanted]) => ranked.find(({ decision }) => decision === wanted)).find(Boolean);
}
