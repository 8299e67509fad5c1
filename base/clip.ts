/** The first `length` UTF-16 units of `text`, or one fewer where that would split a character. */
export const headOf = (text: string, length: number): string => text.slice(0, length).replace(/[\ud800-\udbff]$/, '');

/** The last `length` UTF-16 units of `text`, or one fewer where that would split a character. */
export const tailOf = (text: string, length: number): string =>
  text.slice(Math.max(0, text.length - length)).replace(/^[\udc00-\udfff]/, '');

/** `text` if it is no longer than `keep`, and otherwise that much of it with an ellipsis. */
export const clipEnd = (text: string, keep: number): string => (text.length > keep ? `${headOf(text, keep)}…` : text);

/** `text` if it is no longer than `keep`. Otherwise that much of its two ends, with a line between that `note` words. */
export function clipMiddle(
  text: string,
  keep: number,
  note = (count: number) => `${count} characters left out`,
): string {
  if (text.length <= keep) return text;
  const half = Math.max(0, Math.floor(keep / 2));
  const [head, tail] = [headOf(text, half), tailOf(text, half)];
  return `${head}\n[${note(text.length - head.length - tail.length)}]\n${tail}`;
}
