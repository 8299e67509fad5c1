// What the rules make of an action. Deny beats ask, and ask beats allow.

import { onlyReads } from '../../../protocol/modes.ts';
import { isCompound, type RuleOf } from '../../config/rules.ts';
import type { Action } from '../../core/action.ts';
import { isSecretFile } from '../../core/secret-files.ts';
import { FileAccess } from '../file-access.ts';
import type { PolicyContext, Verdict } from '../verdict.ts';
import type { Match, PlacedRule, Rules } from './rules.ts';
import { fileMatchIn } from './shell-files.ts';

const INSTEAD = 'Do not try it another way. Go on without it, or ask the person to do it.';

const nameOf = (decision: string, { text, path }: PlacedRule) =>
  `the ${decision} rule "${text}"${path ? ` in ${path}` : ''}`;

/** The verdict of the `deny` rule that `find` finds, or else of the `ask` rule. */
export async function objection(
  { rules, mode }: PolicyContext,
  find: (rules: Rules) => Promise<Match | undefined>,
): Promise<Verdict | undefined> {
  const denied = await find(rules.deny);
  if (denied) return { decision: 'deny', by: nameOf('deny', denied.rule), why: denied.why, instead: INSTEAD };
  const asked = mode === 'yolo' ? undefined : await find(rules.ask);
  return asked && { decision: 'ask', why: `it matches ${nameOf('ask', asked.rule)}`, personOnly: true };
}

/** The verdict of the `deny` or `ask` rule that shell text falls under, by a command or a file in it. */
export const objectionByRule = (text: string, cwd: string, context: PolicyContext): Promise<Verdict | undefined> =>
  objection(
    context,
    async (rules) => (await rules.forCommand(text)) ?? fileMatchIn(text, cwd, rules, context.conversation),
  );

/** The verdict of a rule that allows every command, or this very text. It needs no proof. */
export function allowanceOfWhole(command: string, { rules: { allow }, mode }: PolicyContext): Verdict | undefined {
  const isThis = ({ pattern, form }: RuleOf<'command'>) =>
    form === 'exact' && isCompound(pattern) && pattern === command.trim();
  const rule = onlyReads(mode) ? undefined : (allow.forTool(['Bash']) ?? allow.ofKind('command').find(isThis));
  return rule && { decision: 'allow', by: nameOf('allow', rule) };
}

/** The verdict once the rules about tools, files and hosts have had their say. Shell text has been judged already. */
export async function withRules(verdict: Verdict, action: Action, context: PolicyContext): Promise<Verdict> {
  if (verdict.decision === 'deny') return verdict;
  const names = namesOf(action, context);
  // What may not be read may not be replaced either.
  const guarded = action.kind === 'write' ? [...names, 'Read'] : names;
  const objected = await objection(context, async (rules) => {
    const byFile = pathsOf(action)
      .map((path) => rules.forFile(guarded, path))
      .find(Boolean);
    return byFile ?? rules.forCall({ names: guarded, input: context.call?.input ?? {} });
  });
  if (objected?.decision === 'ask' && verdict.decision === 'ask' && verdict.why !== objected.why)
    return { ...verdict, why: `${verdict.why}; ${objected.why}`, always: undefined, personOnly: true };
  if (objected) return objected;
  const rule = verdict.decision === 'ask' && !verdict.personOnly && allowing(action, names, context);
  return rule ? { decision: 'allow', by: nameOf('allow', rule) } : verdict;
}

const toolOfAction: Partial<Record<Action['kind'], string>> = {
  command: 'Bash',
  keys: 'Bash',
  'leave-sandbox': 'Bash',
  read: 'Read',
  write: 'Edit',
};

/** An outside agent's call has a name of its own, so the action says which tool it amounts to. */
function namesOf(action: Action, { call }: PolicyContext): string[] {
  const tool = action.kind === 'mcp' ? `mcp__${action.server}__${action.tool}` : toolOfAction[action.kind];
  return [...(call?.names ?? []), ...(tool ? [tool] : [])];
}

const pathsOf = (action: Action): string[] =>
  action.kind === 'write' ? [action.path, ...(action.others ?? [])] : action.kind === 'read' ? [action.path] : [];

/** No allow rule opens a secret file, or counts where the mode only reads. */
function allowing(action: Action, names: string[], context: PolicyContext): PlacedRule | undefined {
  const { mode, rules } = context;
  if (action.kind === 'mcp') return onlyReads(mode) ? undefined : rules.allow.forTool(names);
  if (mode !== 'ask') return undefined;
  const files = new FileAccess(context);
  const covering = pathsOf(action).map((path) => {
    const rule = rules.allow.forTool(names) ?? rules.allow.forFile(names, path)?.rule;
    return rule && !isSecretFile(path) && !files.isSecret(files.locate(path).shown) ? rule : undefined;
  });
  return covering.includes(undefined) ? undefined : covering[0];
}
