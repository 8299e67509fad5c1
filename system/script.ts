import { spawn } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import { constants } from 'node:os';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../base/environment.ts';
import { attempt } from '../base/errors.ts';
import { delayOf } from '../base/timers.ts';
import type { Finished, ScriptSpec } from '../protocol/machine.ts';
import { findBash } from './bash.ts';

/** A process that has left the group can hold the pipes open for ever. */
const DRAIN_MS = 1_000;

/** Kills the process group if descriptor 3 closes before a line comes, as it does however this process ends. */
const TETHER = '{ read -r _ <&3 || kill -KILL 0; } >/dev/null 2>&1 & exec "$@" 3<&-';

export interface Launch {
  argv: string[];
  env: Environment;
  cwd: string;
}

/** With a socket for its stdin, bash would take itself for a remote shell, and read ~/.bashrc. */
export async function argvOf({ text, args = [] }: ScriptSpec): Promise<string[]> {
  return [(await findBash()).path, '--norc', '-c', text, 'bash', ...args];
}

/** Runs a script without a terminal. `signal` ends it, and makes the call throw. */
export async function runScript(
  { argv, env, cwd }: Launch,
  { seconds, keep, input = '', detaches }: ScriptSpec,
  signal: AbortSignal,
): Promise<Finished> {
  signal.throwIfAborted();
  const child = spawn('/bin/sh', ['-c', TETHER, 'agt', ...argv], {
    env,
    cwd,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const tether = (child.stdio[3] as Writable).on('error', () => {});
  child.stdin.on('error', () => {}).end(input);
  const output = { stdout: '', stderr: '' };
  const closed = (['stdout', 'stderr'] as const).map((name) => {
    child[name].setEncoding('utf8').on('data', (more: string) => {
      output[name] = (output[name] + more).slice(-keep);
    });
    return new Promise((resolve) => child[name].once('close', resolve));
  });
  const endAll = () => attempt(() => child.pid && process.kill(-child.pid, 'SIGKILL'));
  const timeout = AbortSignal.timeout(Math.ceil(delayOf(seconds)));
  const listeners = [timeout, signal].map((each) => addAbortListener(each, endAll));
  try {
    const [code, killer] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
    const timedOut = timeout.aborted;
    if (detaches) tether.write('\n');
    else endAll();
    await Promise.race([Promise.all(closed), sleep(DRAIN_MS, undefined, { ref: false })]);
    signal.throwIfAborted();
    return { code: code ?? 128 + constants.signals[killer], timedOut, ...output };
  } finally {
    for (const listener of listeners) listener[Symbol.dispose]();
    for (const stream of child.stdio) stream?.destroy();
  }
}
