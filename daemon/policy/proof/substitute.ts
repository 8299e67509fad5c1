import { type Part, substitutedIn, type Word } from '../../shell/words.ts';

/** Scripts that print names of files or revisions, and end by themselves. */
const printsNames = /^\s*(git|find|fd|fdfind|ls|rg|grep|basename|dirname)( |$)/;

/** Bounds a substitution, because every name is checked and then written into the command. */
const MAX_NAMES = 2000;

/** What a script prints, if it is proved to only read and may be run ahead of its turn. */
type OutputOf = (script: string) => Promise<string | undefined>;

/**
 * Puts the output of each `$(…)` in its place, as in `wc -l $(git ls-files)`, so that the names can be checked and the
 * command is given exactly those. What cannot be filled in stays, and so is unknown to the rest of the proof.
 */
export async function substitute(words: Word[], outputOf: OutputOf): Promise<Word[]> {
  const result: Word[] = [];
  for (const word of words) result.push(...(await substituteIn(word, outputOf)));
  return result;
}

async function substituteIn(word: Word, outputOf: OutputOf): Promise<Word[]> {
  const filled: Word = [];
  for (const part of word) {
    const script = substitutedIn(part) ?? '';
    const output = printsNames.test(script) ? (await outputOf(script))?.replace(/\n+$/, '') : undefined;
    // Outside quotes, bash splits the output at blanks, and matches each piece against files.
    if (output === undefined) filled.push(part);
    else if (part.quoted || /^[^\s*?[\\]+$/.test(output)) filled.push(literal(output));
    else if (word.length > 1 || /[*?[\\]/.test(output)) filled.push(part);
    else {
      const names = output.match(/[^ \t\n]+/g) ?? [];
      return names.length > MAX_NAMES ? [word] : names.map((name) => [literal(name)]);
    }
  }
  return [filled];
}

const literal = (text: string): Part => ({ kind: 'text', text, quoted: true });
