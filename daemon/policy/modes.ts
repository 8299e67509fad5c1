import { onlyReads } from '../../protocol/modes.ts';
import { isWithin } from '../../system/paths.ts';
import { isTrustedPath } from '../../system/programs.ts';
import type { Action, ActionOf } from '../core/action.ts';
import { isRemote } from '../core/copy-roots.ts';
import { permissionsOf } from '../core/permissions.ts';
import { isInMachineDirectory } from '../sandbox/explain.ts';
import { SandboxedCode } from '../sandbox/outside.ts';
import { FileAccess } from './file-access.ts';
import { allowanceOfWhole, objectionByRule, withRules } from './rules/verdicts.ts';
import type { PolicyContext, Verdict } from './verdict.ts';

const CTRL_C = '\x03';

/** The subject of the grant that covers a conversation's file changes. */
const FILE_CHANGES = 'file changes';

const EARLIER_ANSWER = "a person's earlier --always";

/** The verdict on an action under the conversation's mode. */
export async function judge(action: Action, context: PolicyContext): Promise<Verdict> {
  const verdict = await withRules(await judgeAction(action, context), action, context);
  if (verdict.decision !== 'ask' || !onlyReads(context.mode)) return verdict;
  const instead = 'Keep to reading inside the workspace, and say what you would change.';
  return { decision: 'deny', by: `${context.mode} mode`, why: verdict.why, instead };
}

async function judgeAction(action: Action, context: PolicyContext): Promise<Verdict> {
  const { mode } = context;
  switch (action.kind) {
    case 'command':
      return judgeCommand(action, context);
    case 'keys':
      return judgeKeys(action, context);
    case 'read':
      return judgeRead(action, context);
    case 'write':
      return strictest(
        await Promise.all(
          [action.path, ...(action.others ?? [])].map((path) => judgeWrite({ ...action, path }, context)),
        ),
      );
    // Only `auto` has a sandbox to leave.
    case 'leave-sandbox':
      return mode === 'auto' ? ask('it opens a terminal outside the sandbox') : allow(context);
    case 'other':
      return allow(context);
    case 'fork':
      return mode === 'yolo' ? allow(context) : ask(`it starts a fork on ${action.model}`);
    case 'outside-agent':
      return mode === 'yolo' ? allow(context) : ask(`it gives a task to ${action.model}, which runs its own commands`);
    case 'unexamined':
      return runsUnasked(context, action.sandboxed) ? allow(context) : ask(`the agent asks about ${action.what}`);
    case 'mcp':
      return mode === 'yolo' ? allow(context) : ask(`it calls ${action.tool} of the MCP server ${action.server}`);
  }
}

const allow = ({ mode }: PolicyContext, why?: string): Verdict => ({ decision: 'allow', by: `${mode} mode`, why });
const ask = (why: string): Verdict => ({ decision: 'ask', why });

function askToShow(path: string, context: PolicyContext): Verdict {
  const { inside, shown } = new FileAccess(context).locate(path);
  const why = `it would show ${inside || shown}, which may hold secrets, and agt cannot redact what this agent reads`;
  return { decision: 'ask', why, personOnly: true };
}

const RANKS = ['allow', 'ask', 'deny'];
const strictest = (verdicts: Verdict[]): Verdict =>
  verdicts.reduce((worst, each) => (RANKS.indexOf(each.decision) > RANKS.indexOf(worst.decision) ? each : worst));

/** Outside the sandbox, `auto` acts as `ask`. */
const runsUnasked = ({ mode }: PolicyContext, sandboxed: boolean) => mode === 'yolo' || (mode === 'auto' && sandboxed);

/** The verdict against shell text that applies whatever the mode, if there is one. */
async function objectTo(text: string, cwd: string, context: PolicyContext): Promise<Verdict | undefined> {
  const objection = await objectionByRule(text, cwd, context);
  if (objection || context.conversation.origin === null) return objection;
  const files = new FileAccess(context);
  return files.namesOrigin(text) ? ask(`it names ${files.exposedOrigin}, the original of this copy`) : undefined;
}

/** Only a command that may search or work out names, under rules about files, pays for the walk. */
async function objectToSearch(action: ActionOf<'command'>, context: PolicyContext): Promise<Verdict | undefined> {
  const { deny, ask } = context.rules;
  const rules = [...deny.ofKind('path'), ...ask.ofKind('path')];
  const maySearch = /\b([ef]?grep|rg|find|diff|show|log|xargs)\b/.test(action.command);
  const matters = rules.some(({ tool }) => (tool === 'Read' && maySearch) || /\$\(|`/.test(action.command));
  if (!matters || isRemote(context.conversation)) return undefined;
  return (await import('./searches.ts')).objectionToSearch(action, context);
}

async function judgeCommand(action: ActionOf<'command'>, context: PolicyContext): Promise<Verdict> {
  const objection = (await objectTo(action.command, action.cwd, context)) ?? (await objectToSearch(action, context));
  if (action.leavesSandbox && objection?.decision !== 'deny') {
    return {
      decision: 'ask',
      why: `it runs outside the sandbox. The model says: ${action.leavesSandbox.reason}`,
      personOnly: true,
    };
  }
  if (objection) return objection;
  if (action.unredacted && context.mode === 'auto') {
    const secret = await (await import('./secrets-shown.ts')).secretShownBy(action, context);
    if (secret) return askToShow(secret, context);
  }
  if (runsUnasked(context, action.sandboxed)) return allow(context);
  const impostor = impostorIn(action, context);
  if (impostor)
    return { decision: 'ask', why: `it runs ${impostor}, which a sandbox may have written`, personOnly: true };
  const allowed = allowanceOfWhole(action.command, context);
  if (allowed) return allowed;
  const { judgeByProof, judgeByRule } = await import('./commands.ts');
  return (isRemote(context.conversation) ? judgeByRule : judgeByProof)(action, context);
}

/** A planted `git`, say, that no rule or hook may allow as if it were the system's. */
function impostorIn(
  { command, cwd, path }: ActionOf<'command'>,
  { conversation, env }: PolicyContext,
): string | undefined {
  if (isRemote(conversation) || path.split(':').every(isTrustedPath)) return undefined;
  const finder = new SandboxedCode(conversation, { ...env, PATH: path });
  return finder.impostors(finder.read(command, cwd))[0];
}

async function judgeKeys(
  { keys, commands, cwd, program, sandboxed }: ActionOf<'keys'>,
  context: PolicyContext,
): Promise<Verdict> {
  if (keys === CTRL_C) return allow(context, 'a lone Ctrl+C');
  // No rule allows keystrokes. But what is typed at a shell's prompt is a command, and a rule can stop it.
  const objections = (await Promise.all(commands.map((text) => objectTo(text, cwd, context)))).flatMap(
    (each) => each ?? [],
  );
  if (objections.length > 0) return strictest(objections);
  if (runsUnasked(context, sandboxed)) return allow(context);
  const why = `it types into ${program.name}`;
  if (program.id === null) return ask(why);
  return unlessGranted(context, why, `keys ${program.id}`, `keystrokes to ${program.name} until it exits`);
}

function judgeRead({ path, unmasked, unredacted }: ActionOf<'read'>, context: PolicyContext): Verdict {
  if (unmasked) return ask(`${path} may hold secrets, and agt cannot tell which parts to mask`);
  if (unredacted && context.mode === 'auto' && new FileAccess(context).hasSecretName(path))
    return askToShow(path, context);
  // The file tools keep to what the sandbox shows.
  if (runsUnasked(context, true)) return allow(context);
  const objection = new FileAccess(context).objection(path, undefined, 'read');
  return objection ? ask(objection) : allow(context, 'it only reads inside the workspace');
}

async function judgeWrite({ path, before }: ActionOf<'write'>, context: PolicyContext): Promise<Verdict> {
  const { mode } = context;
  const files = new FileAccess(context);
  const { shown, inside } = files.locate(path);
  if (mode === 'yolo') {
    const origin = files.exposedOrigin;
    const strays = origin !== undefined && inside === undefined && isWithin(origin, shown);
    return strays ? ask(`it writes to ${origin}, the original of this copy`) : allow(context);
  }
  const refuse = (why: string, instead: string): Verdict => ({ decision: 'deny', by: `${mode} mode`, why, instead });
  const name = inside ?? shown;
  const below = files.belowOwn(shown);
  if (below === undefined || isInMachineDirectory(context.conversation, shown))
    return refuse(`${shown} is outside the workspace`, `Write below ${files.workspace}.`);
  if (/(^|\/)\.git(\/|$)/i.test(below)) return refuse(`${name} is part of .git`, 'Use a git command.');
  if (files.isGuarded(shown)) return refuse(`${name} is kept from agents`, 'Ask the person to change it.');
  const why = `it ${before === null ? 'creates' : 'changes'} ${name}`;
  if (await context.isGuardFile(shown))
    return { decision: 'ask', why: `${why}, which guards you or is run with your rights`, personOnly: true };
  if (mode === 'auto') return allow(context);
  const added = permissionsOf(context.conversation).add_dir.length > 0 ? ' and added directories' : '';
  return unlessGranted(context, why, FILE_CHANGES, `this conversation's file changes inside its workspace${added}`);
}

function unlessGranted(
  { store, conversation, mode }: PolicyContext,
  why: string,
  subject: string,
  text: string,
): Verdict {
  return !onlyReads(mode) && store.requests.isGranted(conversation.id, subject)
    ? { decision: 'allow', by: EARLIER_ANSWER, why: text }
    : { decision: 'ask', why, always: { text, offer: { subject } } };
}
