import chalk, { Chalk, type ChalkInstance, chalkStderr } from 'chalk';
import type { Status } from '../../protocol/shapes/conversation.ts';

export type Style = ChalkInstance;

const unlessDisabled = (style: Style): Style => (process.env.NO_COLOR ? new Chalk({ level: 0 }) : style);

/** Colours for stdout, and for stderr. Each is plain unless its stream is a terminal. */
export const out = unlessDisabled(chalk);
export const err = unlessDisabled(chalkStderr);

const statusColours = {
  running: 'cyan',
  waiting: 'yellow',
  done: 'green',
  stopped: 'magenta',
  failed: 'red',
  interrupted: 'yellow',
} as const;

export const paintStatus = (status: Status, style: Style, text: string = status): string =>
  style[statusColours[status]](text);
