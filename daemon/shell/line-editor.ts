// What a shell's line editor makes of keys, with readline's usual bindings. Completion and history are beyond it.

/** An escape sequence, a control character, or a stretch of text. */
const keyPattern = /\x1b(?:\[[\d;]*[@-~]|O.|.)?|[\x00-\x1f\x7f]|[^\x00-\x1f\x7f]+/gs;

const lastCharacter = (text: string) => /.?$/su.exec(text.slice(-2))?.[0] ?? '';
const firstCharacter = (text: string) => /^.?/su.exec(text)?.[0] ?? '';
const nextWord = (text: string) => /^\W*\w*/.exec(text)?.[0] ?? '';
const reversed = (text: string) => [...text].reverse().join('');
/** Words are short, and a line may be long. */
const endOf = (text: string, pattern: RegExp) => reversed(pattern.exec(reversed(text.slice(-1000)))?.[0] ?? '');
const lastWord = (text: string) => endOf(text, /^\W*\w*/);
const lastArgument = (text: string) => endOf(text, /^\s*\S*/);
const all = (text: string) => text;

type Binding = [
  keys: RegExp,
  side: 'before' | 'after',
  does: 'move' | 'delete' | 'kill',
  over: (text: string) => string,
];

const bindings: Binding[] = [
  [/^[\x7f\b]$/, 'before', 'delete', lastCharacter],
  [/^(\x04|\x1b\[3~)$/, 'after', 'delete', firstCharacter],
  [/^\x15$/, 'before', 'kill', all],
  [/^\x0b$/, 'after', 'kill', all],
  [/^\x17$/, 'before', 'kill', lastArgument],
  [/^\x1b[\x7f\b]$/, 'before', 'kill', lastWord],
  [/^\x1bd$/, 'after', 'kill', nextWord],
  [/^(\x02|\x1b[[O]D)$/, 'before', 'move', lastCharacter],
  [/^(\x06|\x1b[[O]C)$/, 'after', 'move', firstCharacter],
  [/^\x1b(b|\[1;[35]D)$/, 'before', 'move', lastWord],
  [/^\x1b(f|\[1;[35]C)$/, 'after', 'move', nextWord],
  [/^(\x01|\x1b[[O]H|\x1b\[[17]~)$/, 'before', 'move', all],
  [/^(\x05|\x1b[[O]F|\x1b\[[48]~)$/, 'after', 'move', all],
];

/** The lines that keys enter, and last the one that they leave unfinished, which may be empty. */
export function linesTyped(keys: string): string[] {
  const lines: string[] = [];
  let line = { before: '', after: '' };
  let killed = '';
  for (const [key] of keys.matchAll(keyPattern)) {
    const [, side, does, over] = bindings.find(([pattern]) => pattern.test(key)) ?? [];
    if (side && over) {
      const text = over(line[side]);
      line[side] =
        side === 'before' ? line.before.slice(0, line.before.length - text.length) : line.after.slice(text.length);
      if (does === 'kill') killed = text;
      if (does === 'move' && side === 'before') line.after = text + line.after;
      if (does === 'move' && side === 'after') line.before += text;
    } else if (/^[\r\n\x0f\x03]$/.test(key)) {
      if (key !== '\x03') lines.push(line.before + line.after);
      line = { before: '', after: '' };
    } else if (key === '\x19') line.before += killed;
    else if (key === '\t' || key >= ' ') line.before += key;
  }
  return [...lines, line.before + line.after];
}
