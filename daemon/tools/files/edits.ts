import { MAX_WHOLE_BYTES, tooBig } from './content.ts';
import { offsetsIn, toLf, usualEnd, withEndsOf } from './line-ends.ts';
import { describeLines, nearMatches, occurrences } from './matches.ts';

export interface Edit {
  old: string;
  new: string;
  all?: boolean | undefined;
}

/** Makes each edit in the result of the one before, and says where. Throws if any does not apply. */
export function applyEdits(name: string, original: string, edits: Edit[], redact: (text: string) => string) {
  let text = original;
  const places = edits.map((edit, at) => {
    const which = edits.length > 1 ? `Edit ${at + 1} of ${edits.length} failed, so none was made: ` : '';
    const seen = toLf(text);
    const old = edit.old.replaceAll('\r\n', '\n');
    if (old === '')
      throw new Error(`${which}\`old\` is empty. Give the text to replace, or use write_file for a whole file.`);
    const found = occurrences(seen, old, edit.all ? old.length : 1);
    if (found.length === 0) {
      const hint = nearMatches(redact(seen), old, edit.new);
      throw new Error(`${which}\`old\` was not found in ${name}. ${hint}`);
    }
    if (found.length > 1 && !edit.all) {
      throw new Error(
        `${which}\`old\` matches ${found.length} times in ${name}, at ${describeLines(seen, found)}. Include more of the text around it, or set all.`,
      );
    }
    text = splice(text, found, old.length, edit.new);
    return `${found.length > 1 ? `${found.length} places, ` : ''}${describeLines(seen, found)}`;
  });
  return { text, places: places.join('; ') };
}

/** `found` and `length` count in the text with LF line ends. Nothing outside the matches changes. */
function splice(text: string, found: number[], length: number, replacement: string): string {
  if (text.length + found.length * (replacement.length - length) > MAX_WHOLE_BYTES) throw tooBig();
  const offsetOf = offsetsIn(text);
  const usual = usualEnd(text);
  let result = '';
  let copied = 0;
  for (const at of found) {
    const [start, end] = [offsetOf(at), offsetOf(at + length)];
    result += text.slice(copied, start) + withEndsOf(text.slice(start, end), replacement, usual ?? '\n');
    copied = end;
  }
  return result + text.slice(copied);
}
