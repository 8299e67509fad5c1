import { quote, tokenize, wordsOf } from '../../shell/words.ts';

/** A simple command as shell text, with each word quoted in one way only. */
export interface Wording {
  words: string[];
  /** Where the program is, after harmless assignments and `timeout`. */
  start: number;
  /** Empty unless they write, or read what they may not. Only an exact rule covers those. */
  redirects: string[];
}

/** Only plain words count, or the rule `a && b` would be read as the words `a b`. */
export const isPlainRule = (rule: string): boolean =>
  wordsOf(rule).length > 0 && tokenize(rule.trim()).every(({ kind }) => kind === 'word');

/** Whether a command begins with the words of an allow rule. */
export function beginsWith({ words, start, redirects }: Wording, rule: string): boolean {
  const prefix = wordsOf(rule).map(quote);
  const beginsAt = (from: number) => prefix.every((word, at) => word === words[from + at]);
  return isPlainRule(rule) && redirects.length === 0 && (beginsAt(0) || beginsAt(start));
}
