import { loadGrammar } from '../shell/grammar.ts';
import { brief } from '../shell/unproved.ts';
import { wordsOf } from '../shell/words.ts';
import { commandsIn } from './commands-in.ts';
import { programOf } from './wrappers.ts';

/** The first of these `deny` or `ask` rules that any command in `text` falls under. */
export async function matchRules(
  text: string,
  rules: string[],
): Promise<{ rule: string; command: string } | undefined> {
  if (rules.length === 0) return undefined;
  // Most commands do not even name a rule's program, and need no parser.
  const letters = text.replace(/\\\n|['"\\]/g, '');
  const named = rules.filter((rule) => text.includes("$'") || letters.includes(programOf(wordsOf(rule)[0] ?? '')));
  if (named.length === 0) return undefined;
  const commands = commandsIn(await loadGrammar(), text);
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
  const letters = args.filter((arg) => /^-[^-]/.test(arg)).join('');
  const hasOption = (option: string) =>
    args.some((arg) => arg === option || arg.startsWith(`${option}=`)) ||
    (/^-\w{1,3}$/.test(option) && [...option.slice(1)].every((letter) => letters.includes(letter)));
  const operands = wanted.filter((word) => !isOption(word));
  for (const [at, arg] of args.entries()) {
    const mayBeValue = /^-(?!-no-)[^=]+$/.test(args[at - 1] ?? '');
    if (arg === operands[0]) operands.shift();
    else if (!isOption(arg) && !mayBeValue) break;
  }
  return operands.length === 0 && wanted.filter(isOption).every(hasOption);
}
