// A search or a diff shows files that it does not name. The prover knows which, so it finds those under a `Read` rule.

import { attempt } from '../../base/errors.ts';
import type { ActionOf } from '../core/action.ts';
import type { Word } from '../shell/words.ts';
import { FileAccess } from './file-access.ts';
import type { Argument } from './proof/expand.ts';
import { type Checker, Prover } from './proof/prover.ts';
import { Reach } from './proof/reach.ts';
import { type Context, SimpleCommands } from './proof/simple-commands.ts';
import { Launcher } from './proved.ts';
import { AllowRules } from './rules/allow.ts';
import { fileMatchIn } from './rules/shell-files.ts';
import { objection } from './rules/verdicts.ts';
import { readScript } from './shell/script.ts';
import { Unproved } from './shell/unproved.ts';
import type { PolicyContext, Verdict } from './verdict.ts';

const INSTEAD = 'Leave that file out, with narrower paths or an option such as --exclude.';

/** Notes the files under a rule that a command would show, and goes past those that are merely secret. */
class Watchful extends FileAccess {
  readonly shown: string[] = [];

  override withholds(shown: string): boolean {
    if (!this.isUnderRule(shown)) return this.isGuarded(shown);
    this.shown.push(shown);
    return true;
  }
}

/** Follows a script as a proof does, but goes on past what it cannot prove, as if that changed no file. */
class Survey implements Checker {
  /** The commands that no proof covers, with their loops' variables and substitutions filled in. */
  readonly unproved: { text: string; cwd: string }[] = [];

  constructor(
    private readonly launcher: Launcher,
    private readonly strict: FileAccess,
  ) {}

  async check(...[command, context]: Parameters<Checker['check']>) {
    const simple = this.#fresh();
    const checked = await simple.check(command, this.#guarded(context)).catch(() => undefined);
    for (const { words } of simple.uncovered) this.unproved.push({ text: words.join(' '), cwd: context.reach.cwd });
    return { ...checked, text: '' };
  }

  expand(words: Word[], context: Context) {
    return this.#fresh()
      .expand(words, this.#guarded(context))
      .catch(() => []);
  }

  valuesNow(args: Argument[]) {
    return attempt(() => this.#fresh().valuesNow(args)) ?? [];
  }

  #fresh() {
    return new SimpleCommands(this.launcher, new AllowRules([], () => []), false);
  }

  /** A substitution is run to learn its output, so it needs a real proof, which keeps it from secret files. */
  #guarded(context: Context): Context {
    const nested = async (source: string) => {
      await context.nested(source);
      const simple = this.#fresh();
      const from = [new Reach(this.strict, context.reach.cwd)];
      const { text } = await new Prover(simple).script(await readScript(source), from, context.variables);
      if (simple.uncovered.length > 0) throw new Unproved('a substitution may do more than read');
      return text;
    };
    return { ...context, nested };
  }
}

/** The verdict of the rule about a file that the command would reach. What the prover cannot follow is not found. */
export async function objectionToSearch(
  action: ActionOf<'command'>,
  context: PolicyContext,
): Promise<Verdict | undefined> {
  // Substitutions are run by the daemon, which does not see the sandbox's `/tmp`.
  const files = new Watchful(context, false);
  const reach = new Reach(files, files.locate(action.cwd).shown);
  const survey = new Survey(new Launcher(action.path, context.env, reach), new FileAccess(context, false));
  await readScript(action.command)
    .then((script) => new Prover(survey).script(script, [reach]))
    .catch(() => {});
  const substitutes = /\$\(|`/.test(action.command);
  const verdict = await objection(context, async (rules) => {
    let match = files.shown.map((path) => rules.forFile(['Read'], path)).find(Boolean);
    if (!substitutes) return match;
    for (const { text, cwd } of survey.unproved) match ??= await fileMatchIn(text, cwd, rules, context.conversation);
    // The name may be made of what a substitution read outside the sandbox, so it is not repeated.
    return match && { ...match, why: 'it reaches a file under that rule' };
  });
  return verdict?.decision === 'deny' ? { ...verdict, instead: INSTEAD } : verdict;
}
