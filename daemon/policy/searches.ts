// A search or a diff shows files that it does not name. The prover knows which, so it finds the secret ones and those under a `Read` rule.

import { attempt } from '../../base/errors.ts';
import type { ActionOf } from '../core/action.ts';
import { isAssignment, spell, type Word } from '../shell/words.ts';
import { FileAccess } from './file-access.ts';
import { type Argument, knownValue } from './proof/expand.ts';
import { type Checker, Prover } from './proof/prover.ts';
import { Reach } from './proof/reach.ts';
import { type Context, SimpleCommands } from './proof/simple-commands.ts';
import { Launcher } from './proved.ts';
import { AllowRules } from './rules/allow.ts';
import { fileMatchIn } from './rules/shell-files.ts';
import { objection } from './rules/verdicts.ts';
import { type Command, readScript, type Script } from './shell/script.ts';
import { Unproved } from './shell/unproved.ts';
import type { PolicyContext, Verdict } from './verdict.ts';

const INSTEAD = 'Leave that file out, with narrower paths or an option such as --exclude.';

/** Notes the files of one kind that a command would show, and goes past other secret ones. */
class Watchful extends FileAccess {
  readonly shown: string[] = [];

  constructor(
    context: PolicyContext,
    readonly watches: (shown: string) => boolean,
  ) {
    // Substitutions are run by the daemon, which does not see the sandbox's `/tmp`.
    super(context, false);
  }

  override withholds(shown: string): boolean {
    if (!this.watches(shown)) return this.isGuarded(shown);
    this.shown.push(shown);
    return true;
  }
}

/** Lets a search go anywhere, since one that starts outside the workspace can lead into it. */
class Unbounded extends FileAccess {
  constructor(
    context: PolicyContext,
    private readonly watchful: Watchful,
  ) {
    super(context, false);
  }

  override isSecret(shown: string): boolean {
    return this.watchful.watches(shown);
  }

  override objection(path: string, cwd: string | undefined, access: 'list' | 'read'): string | undefined {
    const { shown } = this.locate(path, cwd);
    return access === 'read' && this.isSecret(shown) && this.watchful.withholds(shown)
      ? this.whyWithheld(shown)
      : undefined;
  }
}

/** Looks at files anywhere, but stays in the workspace, so that the daemon never runs git in a foreign repository. */
class WideReach extends Reach {
  constructor(
    private readonly narrow: Reach,
    unbounded: Unbounded,
  ) {
    super(unbounded, narrow.cwd);
  }

  override from(directory: string): Reach {
    return this.narrow.from(directory);
  }

  override readExactly(shown: string): void {
    if (this.files.isSecret(shown)) this.read(shown);
  }
}

/** Where output goes makes no difference to what is read, and would end a proof. */
const withoutOutputs = (script: Script): Script =>
  script.map((pipeline) => ({ ...pipeline, commands: pipeline.commands.map(withoutOutput) }));

function withoutOutput(whole: Command): Command {
  const command = { ...whole, redirects: whole.redirects.filter(({ operator }) => !operator.includes('>')) };
  if (command.kind === 'simple') return command;
  if (command.kind !== 'if') return { ...command, body: withoutOutputs(command.body) };
  const branches = command.branches.map(({ condition, body }) => ({
    condition: withoutOutputs(condition),
    body: withoutOutputs(body),
  }));
  return { ...command, branches, otherwise: withoutOutputs(command.otherwise) };
}

/** A command without the variables that it sets, and with the name of each unknown one as its value. */
function guessed(words: Word[], { variables, reach }: Context): Word[] {
  const start = words.findIndex((word) => !isAssignment(spell(word)));
  return words
    .slice(Math.max(start, 0))
    .map((word) =>
      word.map((part) =>
        'name' in part && knownValue(part, variables, reach) === undefined
          ? { kind: 'text', text: `$${part.name}`, quoted: true }
          : part,
      ),
    );
}

/** Follows a script as a proof does, but goes on past what it cannot prove, as if that changed no file. */
class Survey implements Checker {
  /** The commands that no proof covers, with their loops' variables and substitutions filled in. */
  readonly unproved: { text: string; cwd: string }[] = [];

  constructor(
    private readonly launcher: Launcher,
    private readonly strict: FileAccess,
    private readonly unbounded: Unbounded,
  ) {}

  async check(...[command, context]: Parameters<Checker['check']>) {
    const simple = this.#fresh();
    const checked = await simple
      .check(
        { ...command, words: guessed(command.words, context) },
        { ...this.#guarded(context), reach: new WideReach(context.reach, this.unbounded) },
      )
      .catch(() => undefined);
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

/** The watched files that a command would show, and its unproved parts. What the prover cannot follow is not found. */
export async function surveyOf(action: ActionOf<'command'>, context: PolicyContext, watches: Watchful['watches']) {
  const files = new Watchful(context, watches);
  const reach = new Reach(files, files.locate(action.cwd).shown);
  const launcher = new Launcher(action.path, context.env, reach);
  const survey = new Survey(launcher, new FileAccess(context, false), new Unbounded(context, files));
  await readScript(action.command, true)
    .then((script) => new Prover(survey).script(withoutOutputs(script), [reach]))
    .catch(() => {});
  return { shown: files.shown, unproved: survey.unproved };
}

/** The verdict of the rule about a file that the command would reach. */
export async function objectionToSearch(
  action: ActionOf<'command'>,
  context: PolicyContext,
): Promise<Verdict | undefined> {
  const files = new FileAccess(context, false);
  const { shown, unproved } = await surveyOf(action, context, (path) => files.isUnderRule(path));
  const substitutes = /\$\(|`/.test(action.command);
  const verdict = await objection(context, async (rules) => {
    let match = shown.map((path) => rules.forFile(['Read'], path)).find(Boolean);
    if (!substitutes) return match;
    for (const { text, cwd } of unproved) match ??= await fileMatchIn(text, cwd, rules, context.conversation);
    // The name may be made of what a substitution read outside the sandbox, so it is not repeated.
    return match && { ...match, why: 'it reaches a file under that rule' };
  });
  return verdict?.decision === 'deny' ? { ...verdict, instead: INSTEAD } : verdict;
}
