import { accessSync, constants } from 'node:fs';
import { resolve } from 'node:path';
import { isAssignment, quote, spell, type Word } from '../../shell/words.ts';
import { checkCommand } from '../programs/index.ts';
import type { Listing, Pipe } from '../programs/program.ts';
import type { Launcher } from '../proved.ts';
import type { AllowRules } from '../rules/allow.ts';
import type { Wording } from '../rules/prefix.ts';
import type { Command } from '../shell/script.ts';
import { Unproved } from '../shell/unproved.ts';
import { echoLate } from './echo.ts';
import { type Argument, expand, type Variables } from './expand.ts';
import type { Reach } from './reach.ts';
import { checkRedirects } from './redirects.ts';
import { substitute } from './substitute.ts';

export interface Context {
  reach: Reach;
  variables: Variables;
  stdin?: Pipe;
  /** Proves a script that runs in a subshell, and gives its text. */
  nested(source: string): Promise<string>;
}

interface Checked {
  text: string;
  stdout?: Listing;
  /** For `cd`: the new directory, and whether the change is sure to succeed. */
  moves?: { to: Reach; surely: boolean };
}

/** Variables that change how output looks, and nothing else. */
const harmlessAssignment = /^(LANG|LC_[A-Z]+|NO_COLOR|FORCE_COLOR|CI|COLUMNS)=[\w.-]*$|^(GIT_)?PAGER=(cat)?$/;

/** Commands that no rule may cover, because the proof would lose track of the directory. */
const moving = /^(cd|pushd|popd)$/;
const changingPath = /^(source|\.|export|conda|nvm|module)$/;

/** Judges the simple commands of one script: each is proved, or covered by a rule, or left for a person. */
export class SimpleCommands {
  /** The commands that a rule covers, each as it will run. */
  readonly covered: { rule: string; command: string }[] = [];
  readonly uncovered: (Wording & { why: string })[] = [];
  /** Whether an unproved command comes earlier, so that files may have changed by the time this one runs. */
  #filesChanged = false;

  constructor(
    private readonly launcher: Launcher,
    private readonly rules: AllowRules,
    private pathChanged: boolean,
  ) {}

  async expand(words: Word[], { reach, variables, nested }: Context): Promise<Argument[]> {
    const outputOf = async (source: string) => {
      const text = await nested(source);
      return this.#filesChanged ? undefined : this.launcher.output(text, reach);
    };
    return (await substitute(words, outputOf)).flatMap((word) => expand(word, variables, reach));
  }

  /** For what has to be expanded before anything runs. */
  valuesNow(args: Argument[]): string[] {
    const values = args.flatMap((arg) => arg.values());
    if (this.#filesChanged && values.map(quote).join() !== args.map(({ text }) => text).join()) {
      throw new Unproved('a glob depends on what an earlier command does');
    }
    return values;
  }

  async check(command: Extract<Command, { kind: 'simple' }>, context: Context): Promise<Checked> {
    const { reach, variables } = context;
    const redirects = checkRedirects(command.redirects, variables, reach);
    const redirected = (text: string) => [text, ...redirects.words].join(' ');
    const echo = redirects.objection ? undefined : await echoLate(command.words, context);
    if (echo) return { text: redirected(echo) };

    const args = await this.expand(asTest(command.words), context);
    const words = args.map(({ text }) => text);
    const start = startOfProgram(words);
    try {
      if (redirects.objection) throw new Unproved(redirects.objection);
      const isFed = command.redirects.some(({ operator }) => operator.includes('<'));
      const checked = await this.#prove(args, start, { ...context, stdin: isFed ? undefined : context.stdin });
      // Any other redirection could fail, or mix error messages into a list of files.
      const isPlain = redirects.words.every((word) => word === '2>/dev/null');
      const moves = checked.moves && { ...checked.moves, surely: checked.moves.surely && isPlain };
      return { text: redirected(checked.text), stdout: isPlain ? checked.stdout : undefined, moves };
    } catch (error) {
      if (!(error instanceof Unproved) || moving.test(words[start] ?? '')) throw error;
      const wording = { words, start, redirects: redirects.objection ? redirects.words : [] };
      const rule = this.rules.covering(wording, reach);
      if (rule) this.covered.push({ rule, command: words.join(' ') });
      else this.uncovered.push({ ...wording, why: error.message });
      this.#filesChanged = true;
      this.pathChanged ||= changingPath.test(words[start] ?? '');
      return { text: redirected(words.join(' ')) };
    }
  }

  async #prove(args: Argument[], start: number, { reach, stdin }: Context): Promise<Checked> {
    const { launcher } = this;
    const prefix = args.slice(0, start).map(({ text }) => text);
    const words = args.slice(start).flatMap((arg) => arg.values());
    const [name = ''] = words;
    if (isAssignment(name)) throw new Unproved(`it sets the variable ${name.split('=')[0]}`);
    if (name === '') throw new Unproved('it names no program');
    if (name === 'cd' && start === 0) return this.#changeDirectory(words.slice(1), reach);

    const { program, isMissing, args: rewritten, stdout } = await checkCommand(words, { reach, launcher, stdin });
    if (this.pathChanged && (program.followsPath || isMissing)) {
      throw new Unproved(`PATH has changed, so ${name} may be another program`);
    }
    if (isMissing && !this.#filesChanged) return { text: notFound(name), stdout };
    const assignments = prefix.filter(isAssignment);
    const timeout = prefix.slice(assignments.length);
    if (timeout.length > 0) launcher.find('timeout', reach);
    const given = this.#filesChanged ? args.slice(start).map(({ text }) => text) : words.map(quote);
    const final = rewritten ? [name, ...rewritten].map(quote) : given;
    if (program.builtin) return { text: `\\builtin ${final.join(' ')}` };
    return { text: launcher.command(name, [...timeout, ...final], assignments), stdout };
  }

  /** The target is written out in full, so that CDPATH and the shell's own idea of where it is play no part. */
  #changeDirectory(operands: string[], reach: Reach): Checked {
    const [directory, ...more] = operands[0] === '--' ? operands.slice(1) : operands;
    if (directory === undefined || directory.startsWith('-') || more.length > 0) {
      throw new Unproved('where cd would go is not known');
    }
    const to = reach.from(resolve(reach.cwd, directory));
    return { text: `\\builtin cd ${quote(to.cwd)}`, moves: { to, surely: !this.#filesChanged && canEnter(to) } };
  }
}

/** Shell text that fails with bash's usual "command not found", which models know better than `env`'s message. */
const notFound = (name: string) => `( \\builtin echo ${quote(`${name}: command not found`)} >&2; \\builtin exit 127 )`;

/** How many words come before the program: harmless assignments, then `timeout` and its duration. */
function startOfProgram(words: string[]): number {
  let start = 0;
  while (harmlessAssignment.test(words[start] ?? '')) start++;
  return words[start] === 'timeout' && /^[\d.]+[smh]?$/.test(words[start + 1] ?? '') ? start + 2 : start;
}

/** `[[ -f a ]]` means the same as `[ -f a ]`. Its other forms match patterns and do arithmetic, and stay unknown. */
function asTest(words: Word[]): Word[] {
  if (!/^\[\[ (! )?-[defsrwxL] [^*?[{ ]+ \]\]$/.test(words.map(spell).join(' '))) return words;
  return [[{ kind: 'text', text: 'test', quoted: false }], ...words.slice(1, -1)];
}

function canEnter(directory: Reach): boolean {
  try {
    accessSync(`${directory.real('.')}/.`, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
