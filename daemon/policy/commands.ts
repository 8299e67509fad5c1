import { messageOf } from '../../base/errors.ts';
import { onlyReads } from '../../protocol/modes.ts';
import type { ActionOf } from '../core/action.ts';
import { projectOf } from '../core/permissions.ts';
import { quote, wordsOf } from '../shell/words.ts';
import { FileAccess } from './file-access.ts';
import { Prover } from './proof/prover.ts';
import { Reach } from './proof/reach.ts';
import { SimpleCommands } from './proof/simple-commands.ts';
import { Launcher } from './proved.ts';
import { AllowRules, describeRules, ruleFor } from './rules/allow.ts';
import type { Wording } from './rules/prefix.ts';
import { objectionByRule } from './rules/verdicts.ts';
import { readScript } from './shell/script.ts';
import type { PolicyContext, Verdict, VerdictOf } from './verdict.ts';

/** How many reasons a request lists. A person would not read more. */
const MAX_REASONS = 3;
const MAX_OFFERED_RULES = 5;

/** Allows a command if each part of it is proved to only read or is covered by a rule. Anything else asks. */
export async function judgeByProof(action: ActionOf<'command'>, context: PolicyContext): Promise<Verdict> {
  const { conversation, env, mode } = context;
  const project = projectOf(conversation);
  const files = new FileAccess(context, action.sandboxed);
  const reach = new Reach(files, files.locate(action.cwd).shown);
  const simple = new SimpleCommands(
    new Launcher(action.path, env, reach),
    rulesOf(context),
    action.pathChanged ?? false,
  );
  const reasons = (...more: string[]) =>
    [...new Set([...simple.uncovered.map(({ why }) => why), ...more])].slice(0, MAX_REASONS).join('; ');

  try {
    const { text: script } = await new Prover(simple).script(await readScript(action.command), [reach]);
    // Loops, braces and substitutions are expanded by now, which can bring out what a rule forbids.
    const objection = await objectionByRule(
      simple.covered.map(({ command }) => command).join('\n'),
      action.cwd,
      context,
    );
    if (objection) return objection;
    if (simple.uncovered.length > 0) {
      return { decision: 'ask', why: reasons(), always: offer(simple.uncovered, project) };
    }
    const used = new Set(simple.covered.map(({ rule }) => rule));
    if (used.size > 0) return { decision: 'allow', by: [...used].join(' and '), script };
    return {
      decision: 'allow',
      by: `${mode} mode`,
      why: 'it only reads inside the workspace',
      script,
      readsOnly: true,
    };
  } catch (error) {
    // Usually `Unproved`, but any error that stops a proof, such as a symlink loop, leaves the decision to a person.
    return { decision: 'ask', why: reasons(messageOf(error)) };
  }
}

/** For a container, whose programs and files no proof can see. Only a rule allows, and only a command of plain words. */
export function judgeByRule({ command, cwd }: ActionOf<'command'>, context: PolicyContext): Verdict {
  const why = `it runs on ${context.conversation.machine}`;
  if (!/^[\w./][\w@%+=:,./ -]*$/.test(command)) return { decision: 'ask', why };
  const wording = { words: wordsOf(command).map(quote), start: 0, redirects: [] };
  const by = rulesOf(context).covering(wording, new Reach(new FileAccess(context), cwd));
  return by
    ? { decision: 'allow', by }
    : { decision: 'ask', why, always: offer([wording], projectOf(context.conversation)) };
}

function rulesOf({ rules, conversation, store, mode }: PolicyContext): AllowRules {
  if (onlyReads(mode)) return new AllowRules([], () => []);
  const saved = () => store.requests.rules(projectOf(conversation), 'command');
  return new AllowRules(rules.allow.ofKind('command'), saved);
}

/** Rules are offered only if, together, they would let the same command through next time. */
function offer(uncovered: Wording[], project: string): VerdictOf<'ask'>['always'] {
  const commands = uncovered.map(({ words, start, redirects }) => ({ words, start, redirects }));
  const candidates = uncovered.map(ruleFor).filter((rule) => rule !== undefined);
  const rules = [...new Map(candidates.map((rule) => [rule.rule, rule])).values()];
  if (candidates.length < uncovered.length || rules.length > MAX_OFFERED_RULES) {
    return { offer: { project, rules: [], commands } };
  }
  return { text: describeRules(rules, project), offer: { project, rules, commands } };
}
