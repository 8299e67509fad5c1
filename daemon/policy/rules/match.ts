import { isCompound, type RuleOf } from '../../config/rules.ts';
import { isAssignment, wordsOf } from '../../shell/words.ts';
import { programOf } from '../../shell/wrappers.ts';
import { loadGrammar } from '../shell/grammar.ts';
import { brief } from '../shell/unproved.ts';
import { type Contents, commandsIn } from './commands-in.ts';
import { inShortForm } from './synonyms.ts';
import { fitsCommand } from './wildcard.ts';

type CommandRule = RuleOf<'command'>;

/** The parser's memory never shrinks. Of longer text, only the lines that have a rule's words are read, unparsed. */
const MAX_PARSED = 200_000;
/** Words take a hundred times the memory of their text, so a long line is cut up, between commands if it can be. */
const linePiece = /.{1,4000}(?:[;&|]|$)|.{1,4000}/gs;

/** What shell text may do. `isWanted` picks the lines to read of a text that is too long to parse. */
export async function contentsOf(text: string, isWanted = (_line: string) => true): Promise<Contents> {
  if (text.length <= MAX_PARSED) return commandsIn(await loadGrammar(), text);
  const parts = [...new Set(text.split(/(?<!\\)\n/).flatMap((line) => line.match(linePiece) ?? []))]
    .filter(isWanted)
    .map((line) => commandsIn(() => undefined, line));
  return {
    commands: parts.flatMap(({ commands }) => commands),
    redirects: parts.flatMap(({ redirects }) => redirects),
    handedOn: parts.flatMap(({ handedOn }) => handedOn),
  };
}

/** The scripts that shell text hands to another shell. */
export const scriptsHandedOn = async (text: string): Promise<string[]> => (await contentsOf(text, mayHandOn)).handedOn;

/** Spares most commands the parser. */
export const mayHandOn = (text: string): boolean =>
  /(?<![\w.-])((ba|da|z|k|a|fi|c|tc|s)?sh|su|script|eval|tmux|screen|at|batch)(?![\w./-])/.test(text);

/** Whether shell text has all these words in it, however they are quoted. `$'…'` can spell anything. */
function mentions(text: string, words: string[]): boolean {
  const letters = text.replace(/\\\n|['"\\]/g, '');
  return text.includes("$'") || words.every((word) => letters.includes(word));
}

/** The words that any command under a rule has: its program and operands. */
function keywordsOf({ pattern }: CommandRule): string[] {
  const [program = '', ...rest] = wordsOf(pattern);
  return [...programOf(program).split('*'), ...rest.filter((word) => /^\w[\w./-]*$/.test(word))];
}

/** The first of the rules that a command in `text` falls under, by its index. */
export async function firstMatch(
  text: string,
  rules: CommandRule[],
): Promise<{ at: number; command: string } | undefined> {
  // Most commands need no parser.
  const named = rules.filter((rule) => mentions(text, keywordsOf(rule)));
  if (named.length === 0) return undefined;
  const keywords = named.map(keywordsOf);
  const { commands, handedOn } = await contentsOf(text, (line) => keywords.some((words) => mentions(line, words)));
  for (const rule of named) {
    const command = commands.find(testOf(rule))?.join(' ') ?? asWritten(rule, [text, ...handedOn]);
    if (command !== undefined) return { at: rules.indexOf(rule), command: brief(command) };
  }
  return undefined;
}

function testOf({ pattern, form }: CommandRule): (command: string[]) => boolean {
  const [program = '', ...args] = wordsOf(pattern);
  const words = [programOf(program), ...args];
  if (isCompound(pattern)) return () => false;
  if (form === 'exact') return (command) => fallsUnder(command, words) && fallsUnder(words, command);
  // People write `rm -rf*` and `npm run db:*` to mean a prefix of words and one of letters alike.
  const start = words.with(-1, words.at(-1)?.replace(/\*$/, '') ?? '');
  const spelled = words.join(' ') + (form === 'prefix' ? ':*' : '');
  return (command) => fallsUnder(command, start) || fitsCommand(spelled, command.join(' '));
}

/** Finds what a command's words do not show: a pipe, a redirection, an assignment, or a wildcard across commands. */
function asWritten({ pattern, form }: CommandRule, scripts: string[]): string | undefined {
  const tidy = (text: string) =>
    text
      .trim()
      .replace(/[ \t]+/g, ' ')
      .replace(/ ?([|<>&]) ?/g, '$1');
  const wanted = tidy(pattern) + (form === 'prefix' ? ' *' : '');
  const fits = (text: string) => fitsCommand(wanted, tidy(text));
  if (!isCompound(pattern) && !isAssignment(pattern))
    return form === 'wildcard' ? scripts.find((script) => !script.trim().includes('\n') && fits(script)) : undefined;
  const lines = scripts.flatMap((script) => [script, ...script.replaceAll('\\\n', '').split('\n')]);
  return lines.flatMap((line) => [line, ...line.split(/;|&&|\|\|/)]).find(fits);
}

const isOption = (word: string) => /^-./.test(word);

/** Looser than a prefix: `git -C src push` falls under `git push`, and `rm x -f -r` under `rm -rf`. */
function fallsUnder([name, ...args]: string[], [program, ...wanted]: string[]): boolean {
  if (program === undefined || name !== programOf(program)) return false;
  const short = (option: string) => inShortForm(name, option);
  const letters = args
    .map(short)
    .filter((arg) => /^-[^-]/.test(arg))
    .join('');
  const hasOption = (option: string) =>
    args.some((arg) => arg === option || arg.startsWith(`${option}=`)) ||
    (/^-\w{1,3}$/.test(short(option)) && [...short(option).slice(1)].every((letter) => letters.includes(letter)));
  const operands = wanted.filter((word) => !isOption(word));
  for (const [at, arg] of args.entries()) {
    const mayBeValue = /^-(?!-no-)[^=]+$/.test(args[at - 1] ?? '');
    if (arg === operands[0]) operands.shift();
    else if (!isOption(arg) && !mayBeValue) break;
  }
  return operands.length === 0 && wanted.filter(isOption).every(hasOption);
}
