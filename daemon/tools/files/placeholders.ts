// The model sees a placeholder for each secret. When it writes one back, the file must get the real value.
import { hasPlaceholder, mask, merged, placeholder } from '../../core/redact.ts';
import type { Span } from '../../core/secret-patterns.ts';
import type { Edit } from './edits.ts';
import { occurrences } from './matches.ts';

/** The characters on each side that tell apart placeholders whose own lines are alike. */
const CONTEXT = 400;
/** Each that is written is compared with each in the file. */
const MAX_PLACEHOLDERS = 1000;

interface Surroundings {
  /** Nearest character first. */
  before: string;
  after: string;
  /** The rest of its line on each side, without the indentation. */
  left: string;
  right: string;
}

function surroundingsIn(text: string): Surroundings[] {
  return occurrences(text, placeholder, 1)
    .slice(0, MAX_PLACEHOLDERS)
    .map((at) => {
      const before = text.slice(Math.max(0, at - CONTEXT), at);
      const after = text.slice(at + placeholder.length, at + placeholder.length + CONTEXT);
      const left = before.slice(before.lastIndexOf('\n') + 1).trimStart();
      return { before: [...before].reverse().join(''), after, left, right: after.replace(/\n.*/s, '').trimEnd() };
    });
}

function commonLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** A file's text as the model is shown it, with what each placeholder stands for. */
export class MaskedText {
  readonly #hidden: (Surroundings & { value: string })[];

  constructor(text: string, spans: Span[]) {
    // A placeholder that is really in the file stands for itself.
    const literal = occurrences(text, placeholder, 1).map((start) => ({ start, end: start + placeholder.length }));
    const all = merged([...spans, ...literal]);
    const values = all.map(({ start, end }) => text.slice(start, end));
    this.#hidden = surroundingsIn(mask(text, all)).map((each, at) => ({ ...each, value: values[at] ?? '' }));
  }

  /** `written` with the real values. Throws unless each placeholder is in a line as the file has it. */
  restore(written: string): string {
    return fill(written, this.#valuesFor(written));
  }

  /** As `restore`, but an edit may change the line around the one secret that it matches. */
  restoreEdit(edit: Edit): Edit {
    const values = this.#valuesFor(edit.old);
    const keepsOne = values.length === 1 && surroundingsIn(edit.new).length === 1;
    return { ...edit, old: fill(edit.old, values), new: keepsOne ? fill(edit.new, values) : this.restore(edit.new) };
  }

  #valuesFor(written: string): string[] {
    return surroundingsIn(written.replaceAll('\r\n', '\n')).map(({ before, after, left, right }) => {
      const scored = this.#hidden
        .filter((each) => (left ? each.left.endsWith(left) : !each.left || !before) && each.right.startsWith(right))
        .map((each) => ({ ...each, score: commonLength(each.before, before) + commonLength(each.after, after) }));
      // `KEY=` is the end of `OTHER_KEY=`, so a whole line outranks a part.
      const whole = scored.filter((each) => each.left === left);
      const [best, ...others] = (whole.length > 0 ? whole : scored).sort((a, b) => b.score - a.score);
      if (!best || others.some(({ score, value }) => score === best.score && value !== best.value))
        throw unknownSecret();
      return best.value;
    });
  }
}

const unknownSecret = () =>
  new Error(
    `${placeholder} stands for a secret that you were not shown, and writing it here would destroy the real value. Keep its line as the file has it, or use edit_file on the text around it.`,
  );

function fill(written: string, values: string[]): string {
  if (!hasPlaceholder(written)) return written;
  const [first = '', ...rest] = written.split(placeholder);
  if (rest.length > values.length) throw unknownSecret();
  return first + rest.map((part, at) => values[at] + part).join('');
}
