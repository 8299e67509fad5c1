import { isCompound, type RuleOf } from '../../config/rules.ts';
import { quote, wordsOf } from '../../shell/words.ts';
import { fitsCommand } from './wildcard.ts';

/** A simple command as shell text, with each word quoted in one way only. */
export interface Wording {
  words: string[];
  /** Where the program is, after harmless assignments and `timeout`. */
  start: number;
  /** Empty unless they write, or read what they may not. Only an exact rule covers those. */
  redirects: string[];
}

export const wholeOf = ({ words, start, redirects }: Wording): string =>
  [...words.slice(start), ...redirects].join(' ');

/** Whether an allow rule covers a command. Unlike a deny rule, it goes by the words exactly, in their order. */
export function allows({ pattern, form }: RuleOf<'command'>, { words, start, redirects }: Wording): boolean {
  if (redirects.length > 0 || isCompound(pattern)) return false;
  // A wildcard needs no quotes.
  const spell = (word: string) =>
    form === 'wildcard' && !quote(word.replaceAll('*', 'x')).includes("'") ? word : quote(word);
  const wanted = wordsOf(pattern).map(spell);
  const fits = (command: string[]) => {
    if (form === 'wildcard') return fitsCommand(wanted.join(' '), command.join(' '));
    return wanted.every((word, at) => word === command[at]) && (form === 'prefix' || wanted.length === command.length);
  };
  return wanted.length > 0 && (fits(words) || fits(words.slice(start)));
}
