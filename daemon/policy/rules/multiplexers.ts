import { quote } from '../../shell/words.ts';

const tmuxKeys: Record<string, string> = {
  Enter: '\n',
  'C-m': '\n',
  'C-j': '\n',
  KPEnter: '\n',
  Space: ' ',
  Escape: '',
  'C-c': '\n',
  'C-u': '\n',
};

/** The options that take a value, of the tmux commands that type or start something. */
const tmuxCommands: [name: RegExp, valued: RegExp][] = [
  [/^send(-k\w*)?$/, /^-\w*[cNt]$/],
  [/^(new|neww|splitw|respawn[pw]|popup|run|(new|split|respawn|run)-\w+|display-popup)$/, /^-\w*[ceFlnstwxy]$/],
  [/^set(b|-buffer)$/, /^-\w*[bnt]$/],
];

/** The shell text that a `tmux` or `screen` command types into a window, or starts in one. */
export function multiplexed(program: string, args: string[]): string[] {
  if (program === 'screen') return inScreen(args);
  if (program !== 'tmux') return [];
  return args.flatMap((name, at) => {
    const [, valued] = tmuxCommands.find(([known]) => known.test(name)) ?? [];
    if (!valued) return [];
    const end = args.indexOf(';', at);
    const operands = afterOptions(args.slice(at + 1, end < 0 ? undefined : end), valued);
    if (!name.startsWith('send')) return operands.length > 1 ? operands.map(quote).join(' ') : operands;
    return operands.map((key) => (Object.hasOwn(tmuxKeys, key) ? tmuxKeys[key] : key)).join('');
  });
}

function inScreen(args: string[]): string[] {
  const operands = afterOptions(args, /^-\w*[cehpSstT]$/);
  const typed = operands
    .slice(1)
    .join(' ')
    .replace(/\^M|\\[nr]|\\015|\r/g, '\n');
  return [operands[0] === 'stuff' ? typed : operands.map(quote).join(' ')];
}

function afterOptions(args: string[], valued: RegExp): string[] {
  const start = args.findIndex((arg, at) => !arg.startsWith('-') && !valued.test(args[at - 1] ?? ''));
  return start < 0 ? [] : args.slice(start);
}
