import { AgtError } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import type { RequestInfo } from '../../protocol/shapes/request.ts';
import { caller, type Daemon } from '../client/connect.ts';
import { discardTypeAhead, readKey, readLine, wasInterrupted } from '../print/input.ts';
import { say } from '../print/output.ts';
import { err } from '../print/style.ts';
import { howToAnswer, showRequest } from './show.ts';

type Answered = 'approved' | 'denied' | 'answered';

/** Shows a request on a tty and sends the person's answer, if they give one before `closed` aborts. */
export async function promptFor(
  daemon: Daemon,
  request: RequestInfo,
  closed: AbortSignal,
  { always = false } = {},
): Promise<Answered | undefined> {
  say(showRequest(request));
  const outcome =
    request.kind === 'secret'
      ? await askForSecret(daemon, request, closed)
      : await askForApproval(daemon, request, closed, always);
  if (!outcome && !wasInterrupted())
    say(err.dim(closed.aborted ? `Request ${request.id} was closed elsewhere.` : howToAnswer(request)));
  return outcome;
}

export const grantedLine = (granted: string): string => `From now on this is allowed: ${visibleLine(granted)}.`;

/** Several rules are edited on one line, as the commands were joined. No rule can hold `&&`. */
export const joinRules = ({ rules = [] }: RequestInfo): string => visibleLine(rules.join(' && '));
export const splitRules = (line: string): string[] => line.split(' && ').map((rule) => rule.trim());

/** `yesIsAlways`: the person has said --always already. */
async function askForApproval(daemon: Daemon, request: RequestInfo, closed: AbortSignal, yesIsAlways: boolean) {
  const { id, always, rules } = request;
  if (always) say(`  ${err.dim('always ')} ${visibleLine(always)}`);
  const choices = ['[y]es', always && '[a]lways', rules && '[e]dit the rule', '[n]o'].filter(
    (each) => typeof each === 'string',
  );
  const keys = choices.map((choice) => choice[1]).join('');
  const approve = async (more: { always: boolean; rules?: string[] }) => {
    const { granted } = await daemon.call('request.approve', { request: id, caller: caller(), ...more });
    if (granted) say(grantedLine(granted));
    return 'approved' as const;
  };
  for (;;) {
    const key = await readKey(`${err.bold('Allow?')} ${choices.join(', ')}: `, keys, closed);
    if (key === undefined) return undefined;
    if (key === 'n') return deny(daemon, id, closed);
    if (key !== 'e') return approve({ always: yesIsAlways || key === 'a' });
    const typed = await readLine('Always allow commands that begin: ', { signal: closed, initial: joinRules(request) });
    if (typed === undefined) return undefined;
    try {
      if (typed.trim()) return await approve({ always: true, rules: splitRules(typed) });
    } catch (error) {
      if (closed.aborted || !(error instanceof AgtError)) throw error;
      say(err.red(visibleLine(error.message)));
    }
  }
}

async function askForSecret(daemon: Daemon, { id }: RequestInfo, closed: AbortSignal) {
  const secret = await readSecret('Secret (hidden; empty to refuse): ', closed);
  if (secret === undefined) return undefined;
  if (secret === '') return deny(daemon, id, closed);
  await daemon.call('request.answer', { request: id, caller: caller(), secret });
  return 'answered';
}

/** What was typed ahead is dropped first, or it would go to the program as the start of the secret. */
async function readSecret(prompt: string, closed: AbortSignal): Promise<string | undefined> {
  await discardTypeAhead();
  return closed.aborted ? undefined : readLine(prompt, { hidden: true, signal: closed });
}

async function deny(daemon: Daemon, id: string, closed: AbortSignal) {
  const reason = await readLine('Reason, for the model (optional): ', { signal: closed });
  if (reason === undefined) return undefined;
  await daemon.call('request.deny', { request: id, caller: caller(), reason });
  return 'denied';
}
