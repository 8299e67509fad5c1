/** Whether all of `text` fits a pattern in which `*` is any text. It never backtracks, however many there are. */
export function fitsWildcard(pattern: string, text: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of middle) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.slice(at).endsWith(last);
}

/** As `fitsWildcard`, but a final ` *` also stands for no arguments at all. */
export const fitsCommand = (pattern: string, command: string): boolean =>
  fitsWildcard(pattern, command) || (pattern.endsWith(' *') && fitsWildcard(pattern.slice(0, -2), command));
