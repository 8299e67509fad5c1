// Shift+Enter can be told from Enter only if the terminal is asked to encode keys anew, by kitty's protocol or by
// xterm's modifyOtherKeys. The rest of the view, and the programs that it passes keys to, get the usual bytes.

const [SHIFT, ALT, CTRL] = [1, 2, 4];
const LOCKS = 64 | 128;
/** kitty's codes for the keypad, from this one on. */
const KEYPAD_FROM = 57399;
const keypad = [
  ...'0123456789./*-+\r=,',
  ...['D', 'C', 'A', 'B', '5~', '6~', 'H', 'F', '2~', '3~'].map((end) => `\x1b[${end}`),
];
const shifted: Record<string, string> = { '\r': '\n', '\t': '\x1b[Z' };
const controls: Record<string, string> = { ' ': '\0', '-': '\x1f', '/': '\x1f', '\r': '\n', '\x7f': '\x17' };

export const extendKeys = (on: boolean): string => (on ? '\x1b[=5u\x1b[>4;2m' : '\x1b[=0u\x1b[>4m');

/** A key in its usual bytes, with Shift+Enter as Ctrl+J. One that has none stays as it is. */
export function usualKey(data: string): string {
  if (/^\x1b\[[PQS]$/.test(data)) return `\x1bO${data.at(-1)}`;
  const {
    code,
    base,
    modifiers = '1',
  } = (
    /^\x1b\[(?<code>\d{1,6})(?::\d*(?::(?<base>\d{1,3}))?)?(?:;(?<modifiers>\d+))?u$/.exec(data) ??
    /^\x1b\[27;(?<modifiers>\d+);(?<code>\d{1,6})~$/.exec(data)
  )?.groups ?? {};
  const held = (Number(modifiers) - 1) & ~LOCKS;
  if (!code || held > (SHIFT | ALT | CTRL)) return data;
  // On a layout that is not Latin, `base` is the key as it would be on one.
  const point = Number(Number(code) > 127 && base && held & (ALT | CTRL) ? base : code);
  let key = keypad[point - KEYPAD_FROM] ?? String.fromCodePoint(point);
  if (/\p{Private_Use}/u.test(key)) return data;
  if (held & SHIFT && key.length === 1) key = shifted[key] ?? key.toUpperCase();
  if (held & CTRL) key = controls[key] ?? (/^[@-_a-z]$/.test(key) ? String.fromCharCode(key.charCodeAt(0) & 31) : key);
  return held & ALT ? `\x1b${key}` : key;
}
