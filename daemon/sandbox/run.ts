import { spawn } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import { constants } from 'node:os';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { Environment } from '../../base/environment.ts';
import { attempt } from '../../base/errors.ts';
import { delayOf } from '../../base/timers.ts';
import { findBash } from '../../system/bash.ts';
import type { Scope } from '../core/scope.ts';
import { shownWorkspace } from './locate.ts';
import type { Sandbox } from './sandbox.ts';

/** A process that has left the group can hold the pipes open for ever. */
const DRAIN_MS = 1_000;
/** Kept besides, so that a secret is not cut in two before it is redacted. */
const REDACTION_MARGIN = 4_000;

/** Kills the process group if descriptor 3 closes before a line comes, as it does however the daemon ends. */
const TETHER = '{ read -r _ <&3 || kill -KILL 0; } >/dev/null 2>&1 & exec "$@" 3<&-';

export interface Script {
  /** For bash. `args` are its `$@`. */
  text: string;
  args?: string[];
  sandboxed: boolean;
  seconds: number;
  /** How many characters of the end of each stream are kept. */
  keep: number;
  /** Ends it, and makes the call throw. */
  signal: AbortSignal;
  input?: string;
  env?: Environment;
  /** What it leaves in the background lives on, where no sandbox ends it. */
  detaches?: boolean;
}

export interface Finished {
  code: number;
  timedOut: boolean;
  stdout: string;
  stderr: string;
}

/** Runs a script in a conversation's workspace, without a terminal. The output is not redacted. */
export async function runScript(sandbox: Sandbox, scope: Scope, script: Script): Promise<Finished> {
  const { text, args = [], sandboxed, seconds, keep, signal, input = '', detaches } = script;
  const bash = await findBash();
  const launch = {
    // With a socket for its stdin, bash would take itself for a remote shell, and read ~/.bashrc.
    argv: [bash.path, '--norc', '-c', text, 'bash', ...args],
    env: { ...scope.env, ...script.env },
    cwd: shownWorkspace(scope.conversation),
  };
  const { argv, env, cwd } = await sandbox.confine(scope, launch, { sandboxed });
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

/** As timeout(1) exits. */
const TIMED_OUT = 124;

/** Runs a command whose output is for a model or a person: both streams together, plain and redacted. */
export async function runForOutput(
  sandbox: Sandbox,
  scope: Scope,
  script: Script,
  what = 'command',
): Promise<{ code: number; output: string }> {
  const { text, keep, seconds } = script;
  const merged = { ...script, text: `exec 2>&1\n${text}`, keep: keep + REDACTION_MARGIN };
  const { code, timedOut, stdout, stderr } = await runScript(sandbox, scope, merged);
  const output = scope.redact(stripVTControlCharacters(stdout + stderr)).slice(-keep);
  return timedOut
    ? { code: TIMED_OUT, output: `${output}\nThe ${what} was ended after ${seconds} s.`.trim() }
    : { code, output };
}
