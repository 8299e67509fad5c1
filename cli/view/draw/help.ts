import { hang, wrap } from '../text.ts';
import { accent, bold } from '../theme.ts';
import { type Document, documentOf } from './document.ts';

type Row = [string, string];

const KEY_COLUMN = 21;

const conversationKeys = (terminalKey: string): Row[] => [
  ['Enter', 'Send, or steer the run'],
  ['Shift+Enter, Ctrl+J', 'New line'],
  ['Esc', 'Stop the run'],
  ['Esc Esc', 'Rewind to an earlier message'],
  ['y, a, n; Enter', 'On a request: approve, always, deny. Any other message denies it'],
  ['Left', 'Home: every conversation and terminal'],
  ['!COMMAND', 'Run it yourself, and show the model. !! does not show it'],
  ['@', 'Find a file, and attach it'],
  ['Ctrl+G', 'Write the message in your editor'],
  ['Ctrl+V', 'Paste, an image too'],
  ['Ctrl+F', 'Find in the transcript'],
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

const homeKeys: Row[] = [
  ['Up, Down; Tab', 'Select; the next that needs you. What you type goes to it'],
  ['Enter, Right', 'Open it'],
  ['Ctrl+N; Ctrl+S', 'New conversation; new shell'],
  ['Ctrl+F; Ctrl+X', 'Filter; delete'],
];

export const helpDocument = (terminalKey: string, commands: Row[]): Document =>
  documentOf<Row | string>(
    [
      bold('Keys'),
      ...conversationKeys(terminalKey),
      '',
      bold('At home'),
      ...homeKeys,
      '',
      bold('Commands'),
      ...commands,
    ],
    (row, width) =>
      typeof row === 'string'
        ? [row]
        : hang(
            accent(`${row[0].trimEnd()} `.padEnd(KEY_COLUMN)),
            wrap(row[1], width - Math.max(KEY_COLUMN, row[0].length + 1)),
          ),
  );
