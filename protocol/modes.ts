/** From the strictest to the loosest. */
export const modes = ['read-only', 'plan', 'ask', 'auto', 'yolo'] as const;
export type Mode = (typeof modes)[number];

/** `plan` differs from `read-only` only in what the model is told. */
export const onlyReads = (mode: Mode): boolean => mode === 'read-only' || mode === 'plan';

export const isLooser = (mode: Mode, than: Mode): boolean =>
  !onlyReads(mode) && modes.indexOf(mode) > modes.indexOf(than);

export const efforts = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof efforts)[number];

export const modeMeanings: Record<Mode, string> = {
  'read-only': 'It may look, but not change anything.',
  plan: 'It may look, and answers with a plan.',
  ask: 'It asks before it changes anything.',
  auto: 'It works unasked, inside a sandbox.',
  yolo: 'It does anything, unasked.',
};
