import { spawn } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { findBash } from '../../system/bash.ts';
import type { Scope } from '../core/scope.ts';
import { isSandboxed, shownWorkspace } from '../sandbox/locate.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

/** Long enough for a large test suite. */
const DEFAULT_SECONDS = 600;
/** As timeout(1) exits. */
const TIMED_OUT = 124;
/** The end of the output, which is where test runners say what failed. */
const KEPT_CHARACTERS = 8_000;
/** Kept besides, so that a secret is not cut in two before it is redacted. */
const REDACTION_MARGIN = 4_000;
/** A process that has left the group can hold the pipes open for ever. */
const DRAIN_MS = 1_000;

/** Kills the check's process group when its stdin closes, as it does however the daemon ends. */
const TETHER = '{ read -r; kill -KILL 0; } <&0 >/dev/null 2>&1 & exec "$@" </dev/null';

export interface Checking {
  command: string;
  seconds?: number;
  /** Aborts when nobody waits for the result any more. */
  abandoned: AbortSignal;
}

/** Runs a command in a contestant's workspace. It runs code that a model wrote, so it is confined as that model was. */
export async function runCheck(
  sandbox: Sandbox,
  scope: Scope,
  { command, seconds = DEFAULT_SECONDS, abandoned }: Checking,
) {
  const { conversation } = scope;
  const bash = await findBash();
  const launch = {
    argv: [bash.path, '-c', `exec 2>&1\n${command}`],
    env: scope.env,
    cwd: shownWorkspace(conversation),
  };
  const { argv, env, cwd } = await sandbox.confine(scope, launch, { sandboxed: isSandboxed(conversation) });
  const child = spawn(bash.path, ['-c', TETHER, 'check', ...argv], {
    env,
    cwd,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe'],
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-KEPT_CHARACTERS - REDACTION_MARGIN);
    });
  }
  const endAll = () => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // Every process of the group has ended.
    }
  };
  const timeout = AbortSignal.timeout(Math.ceil(seconds * 1000));
  const listeners = [timeout, abandoned].map((signal) => addAbortListener(signal, endAll));
  const closed = new Promise((resolve) => child.once('close', resolve));
  try {
    const [exitCode, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
    const timedOut = timeout.aborted;
    endAll();
    await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
    abandoned.throwIfAborted();
    const text = scope.redact(stripVTControlCharacters(output)).slice(-KEPT_CHARACTERS);
    if (timedOut) return { code: TIMED_OUT, output: `${text}\nThe check was ended after ${seconds} s.`.trim() };
    return { code: exitCode ?? 128 + constants.signals[signal], output: text };
  } finally {
    for (const listener of listeners) listener[Symbol.dispose]();
    child.stdin.destroy();
    child.stdout.destroy();
    child.stderr.destroy();
  }
}
