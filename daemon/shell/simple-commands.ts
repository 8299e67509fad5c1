// Lists the commands of a shell script without the grammar, which takes longer to load than most hooks take to run.

import { dirname } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { embeddedCommands } from './embedded-commands.ts';
import { isRunner } from './runners.ts';
import { isAssignment, spell, tokenize, type Word } from './words.ts';

/** The usual ways in which a script asks for its own directory, and for its project's. */
const ownDirectory = /\$\(dirname (-- )?"?\$(0|\{0\}|\{?BASH_SOURCE(\[0\])?\}?)"?\)|\$\{0%\/\*\}/g;
const changedInto = /\$\(cd (?:-\w* )*"?([^"()&]+)"?[^()]*&& *pwd[^()]*\)/g;
const projectDirectory = /\$\((pwd|git rev-parse --show-toplevel[^()]*)\)/g;
const withDefault = /\$\{(\w+):?-[^{}]*\}/g;

const hereDocument = /(?<!<)<<-? *['"]?(\w+)['"]?(?<rest>.*\n)(?<body>(?:.*\n)*?)\s*\1$/gm;
const substitution = /\$\((?!\()([^()]*)\)|`([^`]*)`/g;
/** Deeper than anyone nests substitutions. */
const MAX_NESTING = 5;
/** Tests, arithmetic and arrays hold words, and no commands. */
const wordsOnly = /\[\[ .*? \]\]|\$?\(\([^()]*\)\)|(?<==)\([^()]*\)/g;
const casePattern = /(\bcase +\S+ +in\b|;;&?)(\s*#.*)*\s*\(?[^()\n;]*\)/g;
const keyword = /^(!|if|then|elif|else|while|until|do|export|local|readonly)$/;

/**
 * Each simple command in `text`, from its program on. Variables are filled in from `variables`, which assignments
 * add to. A word that still holds a `$` is not known. `>> FILE` is listed as `tee -a FILE`. `script` is the file that the text is from.
 */
export function simpleCommands(text: string, variables: Environment, script?: string): string[][] {
  variables.__script_directory = script ? dirname(script) : '$0';
  const known = text
    .replace(/^\s*#.*/gm, '')
    .replace(ownDirectory, '${__script_directory}')
    .replace(changedInto, '$1')
    .replace(projectDirectory, '${PWD}')
    .replace(withDefault, '${$1}');
  const plain = known.replace(hereDocument, '$<rest>').replace(casePattern, '\n').replace(wordsOnly, ' ');
  return [
    ...[plain, ...substitutedIn(known)].flatMap((source) => split(source, variables)),
    ...[...known.matchAll(hereDocument)].flatMap(({ groups }) => embeddedCommands(groups?.body ?? '')),
  ];
}

/** The tokenizer finds a bare `$(…)` by itself, but not one in quotes. */
function substitutedIn(text: string, depth = MAX_NESTING): string[] {
  const expanded = text.replace(/(?<!\w)'[^'\n]*'/g, "''");
  const inner = [...expanded.matchAll(substitution)].map(([, modern, backquoted]) => modern ?? backquoted ?? '');
  return inner.length > 0 && depth > 0
    ? [...inner, ...substitutedIn(expanded.replace(substitution, '$$_'), depth - 1)]
    : [];
}

function split(source: string, variables: Environment): string[][] {
  const fill = (word: Word) =>
    word.map((part) => (part.kind === 'variable' && variables[part.name]) || spell([part])).join('');
  const commands: string[][] = [[]];
  const tokens = tokenize(`${source}\n`);
  for (const [at, token] of tokens.entries()) {
    const words = commands.at(-1) ?? [];
    const word = token.kind === 'word' && tokens[at - 1]?.kind !== 'redirect' ? fill(token.word) : undefined;
    const before = tokens[at - 1];
    if (token.kind === 'word' && before?.kind === 'redirect' && before.operator.endsWith('>>'))
      commands.splice(-1, 0, ['tee', '-a', fill(token.word)]);
    if (token.kind === 'break' || word === '{') commands.push([]);
    else if (word === undefined || (words.length === 0 && keyword.test(word))) continue;
    else if (words.length > 0 || !isAssignment(word)) words.push(word);
    else {
      const value = word.slice(word.indexOf('=') + 1);
      variables[word.slice(0, word.indexOf('='))] = value;
      // Which branch's assignment holds is not known, so `LINT="npm run lint"` counts as running it.
      if (isRunner(value.split(' ')[0] ?? '')) commands.splice(-1, 0, value.split(' '));
    }
  }
  return commands.filter((words) => words.length > 0);
}
