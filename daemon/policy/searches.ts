// A search or a diff shows files that it does not name. The prover knows which, so it finds those under a `Read` rule.

import type { ActionOf } from '../core/action.ts';
import { FileAccess } from './file-access.ts';
import { Prover } from './proof/prover.ts';
import { Reach } from './proof/reach.ts';
import { SimpleCommands } from './proof/simple-commands.ts';
import { Launcher } from './proved.ts';
import { AllowRules } from './rules/allow.ts';
import { objection } from './rules/verdicts.ts';
import { readScript } from './shell/script.ts';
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

/** The verdict of the rule about a file that the command would show. What the prover cannot follow is not found. */
export async function objectionToSearch(
  action: ActionOf<'command'>,
  context: PolicyContext,
): Promise<Verdict | undefined> {
  // A proof runs substitutions, which must not get at secret files.
  if (/\$\(|`/.test(action.command)) return undefined;
  const files = new Watchful(context, action.sandboxed);
  const reach = new Reach(files, files.locate(action.cwd).shown);
  const simple = new SimpleCommands(new Launcher(action.path, context.env, reach), new AllowRules([], () => []), false);
  await readScript(action.command)
    .then((script) => new Prover(simple).script(script, [reach]))
    .catch(() => {});
  const verdict = await objection(context, async (rules) =>
    files.shown.map((path) => rules.forFile(['Read'], path)).find(Boolean),
  );
  return verdict?.decision === 'deny' ? { ...verdict, instead: INSTEAD } : verdict;
}
