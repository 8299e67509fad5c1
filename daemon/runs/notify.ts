import { spawn } from 'node:child_process';
import { messageOf } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import { describeEnding } from '../../protocol/results.ts';
import type { RequestInfo } from '../../protocol/shapes/request.ts';
import type { Ending } from '../../storage/runs.ts';
import { withTrustedPaths } from '../../system/programs.ts';
import type { Core } from '../core/core.ts';
import { headline } from '../core/headline.ts';
import type { Scope } from '../core/scope.ts';
import { objectionToRunning } from '../resources/project-code.ts';

/** A notifier that hangs must not pile up. */
const TIMEOUT_MS = 30_000;
const MAX_TEXT = 300;

/** Runs the config's `notify` command with JSON on its stdin, and one more argument. No shell reads it, and it never starts with a dash. */
export function notify({ log, conversations }: Core, scope: Scope, about: RequestInfo | Ending): void {
  const [program, ...args] = scope.config.notify ?? [];
  if (!program) return;
  const { name, id } = scope.conversation;
  const text = visibleLine(scope.redact(`${name ?? id} ${describe(about)}`)).slice(0, MAX_TEXT);
  const ending = 'status' in about ? about : undefined;
  const facts = {
    event: ending ? 'end' : 'request',
    conversation: id,
    name,
    status: ending?.status ?? 'waiting',
    text,
    request: ending ? null : about,
  };
  const json = JSON.stringify(facts, (_, value) => (typeof value === 'string' ? scope.redact(value) : value));
  const objection = objectionToRunning([program, ...args], '/', scope.env);
  if (objection) return void conversations.noteForPerson(id, 'setup', `The notify command ${objection}`, 'warning');
  const child = spawn(program, [...args, text], {
    env: withTrustedPaths(scope.env),
    stdio: ['pipe', 'ignore', 'ignore'],
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
  });
  child.on('error', (error) => log(`notify failed: ${messageOf(error)}`));
  child.stdin.on('error', () => {}).end(`${json}\n`);
}

function describe(about: RequestInfo | Ending): string {
  if ('status' in about) return describeEnding(about);
  if (about.kind === 'secret') return `waits for a secret (agt answer ${about.id}): ${about.reason}`;
  if (about.effect === 'network') return `waits for approval (agt approve ${about.id}): ${about.reason}`;
  const wish = about.leaves_sandbox ? 'asks to LEAVE THE SANDBOX' : 'waits for approval';
  return `${wish} (agt approve ${about.id}): ${about.tool} ${headline(about.input)}`;
}
