/** From the strictest to the loosest. */
export const modes = ['read-only', 'ask', 'auto', 'yolo'] as const;
export type Mode = (typeof modes)[number];

export const isLooser = (mode: Mode, than: Mode): boolean => modes.indexOf(mode) > modes.indexOf(than);

export const efforts = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof efforts)[number];
