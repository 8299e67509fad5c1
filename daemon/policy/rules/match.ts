import { runJob } from '../../../system/jobs.ts';
import { wordsOf } from '../../shell/words.ts';
import { programOf } from '../../shell/wrappers.ts';
import { loadGrammar, MAX_PARSED_INLINE } from '../shell/grammar.ts';
import { brief } from '../shell/unproved.ts';
import type { PolicyContext, Verdict } from '../verdict.ts';
import { commandsIn } from './commands-in.ts';
import { inShortForm } from './synonyms.ts';

/** The parser's memory never shrinks. Of longer text, only the lines that have a rule's words are read, unparsed. */
const MAX_PARSED = 200_000;
/** Words take a hundred times the memory of their text, so a long line is cut up, between commands if it can be. */
const linePiece = /.{1,4000}(?:[;&|]|$)|.{1,4000}/gs;

/** The verdict of the `deny` or `ask` rule that a command in `text` falls under, if there is one. */
export async function objectionByRule(text: string, { config, mode }: PolicyContext): Promise<Verdict | undefined> {
  const { deny, ask } = config.rules;
  const rules = mode === 'yolo' ? deny : [...deny, ...ask];
  if (rules.length === 0) return undefined;
  const match = await (text.length > MAX_PARSED_INLINE ? runJob('firstMatch', [text, rules]) : firstMatch(text, rules));
  if (!match) return undefined;
  if (!deny.includes(match.rule))
    return { decision: 'ask', why: `it matches the ask rule "${match.rule}"`, personOnly: true };
  const instead = 'Do not try it another way. Go on without it, or ask the person to run it.';
  return { decision: 'deny', by: `the deny rule "${match.rule}"`, why: `it runs \`${match.command}\``, instead };
}

/** Whether shell text has all these words in it, however they are quoted. `$'…'` can spell anything. */
function mentions(text: string, words: string[]): boolean {
  const letters = text.replace(/\\\n|['"\\]/g, '');
  return text.includes("$'") || words.every((word) => letters.includes(word));
}

/** The words that any command under a rule has: its program and operands. */
function keywordsOf(rule: string): string[] {
  const [program = '', ...rest] = wordsOf(rule);
  return [programOf(program), ...rest.filter((word) => /^\w[\w./-]*$/.test(word))];
}

export async function firstMatch(
  text: string,
  rules: string[],
): Promise<{ rule: string; command: string } | undefined> {
  // Most commands need no parser.
  const named = rules.filter((rule) => mentions(text, keywordsOf(rule)));
  if (named.length === 0) return undefined;
  const parse = await loadGrammar();
  const keywords = named.map(keywordsOf);
  const commands =
    text.length <= MAX_PARSED
      ? commandsIn(parse, text)
      : [...new Set(text.split(/(?<!\\)\n/).flatMap((line) => line.match(linePiece) ?? []))]
          .filter((line) => keywords.some((words) => mentions(line, words)))
          .flatMap((line) => commandsIn(() => undefined, line));
  for (const rule of named) {
    const words = wordsOf(rule);
    const command = commands.find((each) => fallsUnder(each, words));
    if (command) return { rule, command: brief(command.join(' ')) };
  }
  return undefined;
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
