import { attempt } from '../../base/errors.ts';
import type { ActionOf } from '../core/action.ts';
import { isSecretFile } from '../core/secret-files.ts';
import { FileAccess } from './file-access.ts';
import { pathsNamedIn } from './rules/shell-files.ts';
import { surveyOf } from './searches.ts';
import type { PolicyContext } from './verdict.ts';

/** As in `export $(cat .env | xargs)`, whose output goes into the environment. */
const loading = /(?<=\b(?:export|eval|env) +"?)\$\([^()]*\)/g;

/** A secret file that a command would show: one that it names to a program that prints, or that a proof finds. */
export async function secretShownBy(action: ActionOf<'command'>, context: PolicyContext): Promise<string | undefined> {
  const command = action.command.replace(loading, 'LOADED=1');
  const files = new FileAccess(context);
  const where = { cwd: action.cwd, home: context.rules.deny.home, view: context.conversation };
  for await (const { path } of pathsNamedIn(command, ['printed'], where))
    if (attempt(() => files.hasSecretName(path))) return path;
  const isSecret = (shown: string) => isSecretFile(`/${files.belowOwn(shown) ?? shown}`);
  return (await surveyOf({ ...action, command }, context, isSecret)).shown[0];
}
