// Lists the commands of a shell script without the grammar, which takes longer to load than most hooks take to run.

import { dirname } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { isAssignment, spell, tokenize, type Word } from './words.ts';

/** The usual ways in which a script asks for its own directory, and for its project's. */
const ownDirectory = /\$\(dirname (-- )?"?\$(0|\{0\}|\{?BASH_SOURCE(\[0\])?\}?)"?\)|\$\{0%\/\*\}/g;
const changedInto = /\$\(cd (?:-\w* )*"?([^"()&]+)"?[^()]*&& *pwd[^()]*\)/g;
const projectDirectory = /\$\((pwd|git rev-parse --show-toplevel[^()]*)\)/g;
const withDefault = /\$\{(\w+):?-[^{}]*\}/g;

const substitution = /\$\((?!\()([^()]*)\)|`([^`]*)`/g;
/** Text that holds words and no commands: comments, here-documents, tests, arithmetic, arrays and `case` patterns. */
const wordsOnly = [
  /^\s*#.*/gm,
  /(?<!<)<<-? *['"]?(\w+)['"]?.*\n(.*\n)*?\s*\1$/gm,
  /\[\[ .*? \]\]|\$?\(\(.*?\)\)/g,
  /(?<==)\([^()]*\)/g,
  /(?<=\bin|;;)\s*\(?[^()\n;]*\)/g,
];
const keyword = /^(!|\{|if|then|elif|else|while|until|do|export|local|readonly)$/;

/**
 * Each simple command in `text`, from its program on. Variables are filled in from `variables`, which assignments
 * add to. A word that still holds a `$` is not known. `script` is the file that the text is from.
 */
export function simpleCommands(text: string, variables: Environment, script?: string): string[][] {
  variables.__script_directory = script ? dirname(script) : '$0';
  const known = text
    .replace(ownDirectory, '${__script_directory}')
    .replace(changedInto, '$1')
    .replace(projectDirectory, '${PWD}')
    .replace(withDefault, '${$1}');
  const plain = wordsOnly.reduce((rest, pattern) => rest.replace(pattern, ' '), known);
  const fill = (word: Word) =>
    word.map((part) => (part.kind === 'variable' && variables[part.name]) || spell([part])).join('');

  const commands: string[][] = [[]];
  // The tokenizer finds a bare `$(…)` by itself, but not one in quotes.
  const substituted = [...known.replace(/'[^'\n]*'|^\s*#.*/gm, "''").matchAll(substitution)];
  for (const source of [plain, ...substituted.map(([, modern, backquoted]) => modern ?? backquoted ?? '')]) {
    const tokens = tokenize(`${source}\n`);
    for (const [at, token] of tokens.entries()) {
      const words = commands.at(-1) ?? [];
      if (token.kind === 'break') commands.push([]);
      if (token.kind !== 'word' || tokens[at - 1]?.kind === 'redirect') continue;
      const word = fill(token.word);
      if (words.length > 0 || !(isAssignment(word) || keyword.test(word))) words.push(word);
      else if (isAssignment(word)) variables[word.slice(0, word.indexOf('='))] = word.slice(word.indexOf('=') + 1);
    }
  }
  return commands.filter((words) => words.length > 0);
}
