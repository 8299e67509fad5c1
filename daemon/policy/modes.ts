import { isWithin } from '../../protocol/paths.ts';
import type { Action, ActionOf } from './action.ts';
import { Places } from './places.ts';
import { objectionByRule } from './rules/match.ts';
import type { Situation, Verdict } from './verdict.ts';

const CTRL_C = '\x03';

/** The subject of the grant that covers a conversation's file changes. */
const FILE_CHANGES = 'file changes';

const EARLIER_ANSWER = "a person's earlier --always";

/** What a mode makes of an action. */
export async function judge(action: Action, situation: Situation): Promise<Verdict> {
  const verdict = await weigh(action, situation);
  if (verdict.decision !== 'ask' || situation.mode !== 'read-only') return verdict;
  const instead = 'Keep to reading inside the workspace, and say what you would change.';
  return { decision: 'deny', by: 'read-only mode', why: verdict.why, instead };
}

async function weigh(action: Action, situation: Situation): Promise<Verdict> {
  const { mode } = situation;
  switch (action.kind) {
    case 'command':
      return judgeCommand(action, situation);
    case 'keys':
      return judgeKeys(action, situation);
    case 'read':
      return judgeRead(action, situation);
    case 'write':
      return judgeWrite(action, situation);
    // Only `auto` has a sandbox to leave.
    case 'leave-sandbox':
      return mode === 'auto' ? ask('it opens a terminal outside the sandbox') : allow(situation);
    case 'fork':
      return mode === 'yolo' ? allow(situation) : ask(`it starts a fork on ${action.model}`);
    case 'mcp':
      return mode === 'yolo' ? allow(situation) : ask(`it calls ${action.tool} of the MCP server ${action.server}`);
  }
}

const allow = ({ mode }: Situation, why?: string): Verdict => ({ decision: 'allow', by: `${mode} mode`, why });
const ask = (why: string): Verdict => ({ decision: 'ask', why });

/** Outside the sandbox, `auto` acts as `ask`. */
const isFree = ({ mode }: Situation, sandboxed: boolean) => mode === 'yolo' || (mode === 'auto' && sandboxed);

/** What stands in the way of shell text in every mode. */
async function objectTo(text: string, situation: Situation): Promise<Verdict | undefined> {
  const objection = await objectionByRule(text, situation);
  if (objection || situation.conversation.origin === null) return objection;
  const places = new Places(situation);
  return places.namesOrigin(text) ? ask(`it names ${places.exposedOrigin}, the original of this copy`) : undefined;
}

async function judgeCommand(action: ActionOf<'command'>, situation: Situation): Promise<Verdict> {
  const objection = await objectTo(action.command, situation);
  if (objection) return objection;
  if (isFree(situation, action.sandboxed)) return allow(situation);
  const { judgeByProof } = await import('./commands.ts');
  return judgeByProof(action, situation);
}

async function judgeKeys({ keys, program, sandboxed }: ActionOf<'keys'>, situation: Situation): Promise<Verdict> {
  if (keys === CTRL_C) return allow(situation, 'a lone Ctrl+C');
  // No rule allows keystrokes. But what is typed at the shell's prompt is a command, and a rule can stop it.
  const objection = program.id === null && (await objectTo(keys.replaceAll('\r', '\n'), situation));
  if (objection) return objection;
  if (isFree(situation, sandboxed)) return allow(situation);
  const why = `it types into ${program.name}`;
  if (program.id === null) return ask(why);
  return unlessGranted(situation, why, `keys ${program.id}`, `keystrokes to ${program.name} until it exits`);
}

function judgeRead({ path }: ActionOf<'read'>, situation: Situation): Verdict {
  // The file tools keep to what the sandbox shows.
  if (isFree(situation, true)) return allow(situation);
  const objection = new Places(situation).objection(path, undefined, 'read');
  return objection ? ask(objection) : allow(situation, 'it only reads inside the workspace');
}

function judgeWrite({ path, before }: ActionOf<'write'>, situation: Situation): Verdict {
  const { mode } = situation;
  const places = new Places(situation);
  const { shown, inside } = places.locate(path);
  if (mode === 'yolo') {
    const origin = places.exposedOrigin;
    const strays = origin !== undefined && inside === undefined && isWithin(origin, shown);
    return strays ? ask(`it writes to ${origin}, the original of this copy`) : allow(situation);
  }
  const refuse = (why: string, instead: string): Verdict => ({ decision: 'deny', by: `${mode} mode`, why, instead });
  if (inside === undefined) return refuse(`${shown} is outside the workspace`, `Write below ${places.workspace}.`);
  if (/(^|\/)\.git(\/|$)/i.test(inside)) return refuse(`${inside} is part of .git`, 'Use a git command.');
  if (places.isGuarded(shown)) return refuse(`${inside} is kept from agents`, 'Ask the person to change it.');
  if (mode === 'auto') return allow(situation);
  const why = `it ${before === null ? 'creates' : 'changes'} ${inside}`;
  return unlessGranted(situation, why, FILE_CHANGES, "this conversation's file changes inside its workspace");
}

function unlessGranted({ store, conversation, mode }: Situation, why: string, subject: string, text: string): Verdict {
  return mode !== 'read-only' && store.requests.isGranted(conversation.id, subject)
    ? { decision: 'allow', by: EARLIER_ANSWER, why: text }
    : { decision: 'ask', why, always: { text, offer: { subject } } };
}
