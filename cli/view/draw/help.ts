import { hang, wrap } from '../text.ts';
import { accent, bold } from '../theme.ts';
import { type Document, documentOf } from './document.ts';

type Row = [string, string];

const KEY_COLUMN = 20;

const keys = (terminalKey: string): Row[] => [
  ['Enter', 'Send, or steer the run'],
  ['Alt+Enter, Ctrl+J', 'New line'],
  ['Esc', 'Stop the run'],
  ['y, a, n; Enter', 'On a request: approve, always, deny. Any other message denies it'],
  [terminalKey, "Take the terminal's keyboard, or hand it back"],
  ['Ctrl+O', 'Inspect the raw requests and responses'],
  ['Ctrl+R, click', 'Unfold reasoning and output: all, or one'],
  ['Ctrl+T', 'Release the mouse to select text'],
  ['Wheel, PgUp, PgDn', 'Scroll; End returns to the latest'],
  ['Tab', 'Complete a path or a command'],
  ['Shift+Tab', 'Next terminal, or next contestant'],
  ['Up, Down', 'Earlier messages in this directory'],
  ['Ctrl+C', 'Clear the input; else stop the run; else leave'],
  ['Ctrl+D', 'Detach. The run goes on'],
];

export const helpDocument = (terminalKey: string, commands: Row[]): Document =>
  documentOf<Row | string>([bold('Keys'), ...keys(terminalKey), '', bold('Commands'), ...commands], (row, width) =>
    typeof row === 'string' ? [row] : hang(accent(row[0].padEnd(KEY_COLUMN)), wrap(row[1], width - KEY_COLUMN)),
  );
