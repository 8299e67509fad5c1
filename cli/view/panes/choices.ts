import { hint } from '../text.ts';
import { bold } from '../theme.ts';

/** An answer that is given as a whole message of one letter, so that no stray key can give it. */
export interface Choice {
  letter: string;
  label: string;
  /** May return text for the input. */
  choose(): Promise<string | undefined>;
}

export const choiceHints = (choices: Choice[]): string =>
  choices.map(({ letter, label }) => hint(bold(letter), label)).join('  ');
