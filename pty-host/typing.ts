// The three things that are typed on the agent's behalf: a command, keys and a secret.

import { closeSync, constants, ftruncateSync, openSync, writeFileSync } from 'node:fs';
import { AgtError, messageOf } from '../base/errors.ts';
import { type HostApi, inTheWay, terminalFiles, type WaitResult } from '../protocol/host.ts';
import { isLinux } from '../system/platform.ts';
import { isSecretPrompt, modesOf, observe } from './observe.ts';
import { typePaced } from './pacing.ts';
import type { Terminal } from './terminal.ts';
import { pause, QUIET_MS } from './waiting.ts';

type Params<M extends keyof HostApi['methods']> = HostApi['methods'][M]['params'];

/** How long to wait for a prompt. A person's rc files and prompt theme can be slow, and so can a loaded machine. */
const PROMPT_TIMEOUT_MS = 20_000;
/** A shell that waits for keys after this much quiet, with no prompt marked, is not just querying the terminal. */
const START_UP_QUIET_MS = 400;
const START_UP_CHECK_MS = 100;
/** A prompt that keeps redrawing itself is typed at anyway after this. */
const MAX_SETTLING_MS = 1000;
/** In canonical mode, the tty drops what a line has beyond this. */
const MAX_LINE_BYTES = isLinux ? 4095 : 1023;

/** Waits out a shell's start-up, or the moment between a command's end and its prompt. */
async function awaitPrompt(terminal: Terminal, signal: AbortSignal, settled: boolean): Promise<void> {
  const began = performance.now();
  while (!signal.aborted && terminal.phase !== 'exited') {
    const waited = performance.now() - began;
    if (terminal.phase === 'starting' || terminal.phase === 'between') {
      if (waited >= PROMPT_TIMEOUT_MS) return;
      if (terminal.phase === 'starting' && (await asksInStartUp(terminal))) return terminal.abandonStart();
      if (terminal.phase === 'starting' || terminal.phase === 'between')
        await pause(terminal, START_UP_CHECK_MS, signal);
    } else if (settled && waited < MAX_SETTLING_MS && (terminal.unanswered || terminal.quietMs < QUIET_MS)) {
      await pause(terminal, QUIET_MS, signal);
    } else return;
  }
}

const asksInStartUp = async (terminal: Terminal): Promise<boolean> =>
  terminal.quietMs >= START_UP_QUIET_MS && (await observe(terminal)) !== undefined && terminal.phase === 'starting';

export async function typeCommand(
  terminal: Terminal,
  run: Params<'run'>,
  signal: AbortSignal,
): Promise<Partial<WaitResult>> {
  const { marks, dir, personal } = terminal.spec;
  await awaitPrompt(terminal, signal, terminal.phase !== 'running' && (personal || terminal.dirty));
  const earlier = terminal.ended;
  if (terminal.dirty && terminal.atPrompt) {
    // Ctrl+C clears a half-typed line in every shell and keymap, and a continuation or a search too.
    terminal.followed = false;
    terminal.write(Buffer.from('\x03'), 'agent');
    // fish clears the line in place. The others print a new prompt.
    if (terminal.spec.notes.dialect !== 'fish') await pause(terminal, PROMPT_TIMEOUT_MS / 10, signal);
    await awaitPrompt(terminal, signal, true);
    terminal.dirty = false;
  }
  if (signal.aborted) throw new AgtError('The call was cut short before the command was typed, so it did not run.');
  if (!marks || !terminal.atPrompt) throw new AgtError(whyNot(terminal));
  if (terminal.cwd !== run.cwd) {
    throw new AgtError(
      `The shell has moved to ${terminal.cwd}, so the command did not run. Send it again if it still fits.`,
    );
  }
  stage(terminalFiles(dir).staged, run.script);
  const { cols, rows } = terminal.screen.size;
  if (run.size && (run.size.cols !== cols || run.size.rows !== rows)) terminal.resize(run.size);
  terminal.staged = { nonce: run.nonce, command: run.command };
  terminal.followed = true;
  terminal.ended = undefined;
  if (earlier) terminal.reader.setAside(earlier.output.cut?.tail ?? earlier.output.text);
  // Ctrl+U clears any reply to a terminal query that the last program left unread. The space before it keeps it from
  // ringing the bell on an empty line.
  terminal.write(Buffer.from(` \x15${marks.trigger}\r`), 'agent');
  return { earlier: earlier?.code };
}

function whyNot(terminal: Terminal): string {
  const described = terminal.describe();
  const { foreground, state } = described;
  if (state === 'exited')
    return `The terminal has ended, so the command did not run. It last showed:\n${terminal.reader.text(10)}`;
  if (terminal.phase === 'starting') return 'The shell has not come to its prompt. See why with read_terminal.';
  if (!foreground) return 'The shell does not come to its prompt. close_terminal gives a new one.';
  return inTheWay(described);
}

/** Overwrites in place: ext4 flushes a file that was cut to nothing and written again. */
function stage(path: string, script: string): void {
  try {
    const fd = openSync(path, constants.O_WRONLY | constants.O_CREAT, 0o600);
    try {
      writeFileSync(fd, script);
      ftruncateSync(fd, Buffer.byteLength(script));
    } finally {
      closeSync(fd);
    }
  } catch (error) {
    throw new AgtError(
      `The command did not run, because it could not be saved (${messageOf(error)}). Is the disk full?`,
    );
  }
}

export async function typeKeys(terminal: Terminal, { keys, epoch }: Params<'type'>): Promise<Partial<WaitResult>> {
  const long = keys.split(/[\r\n]/).some((line) => Buffer.byteLength(line) > MAX_LINE_BYTES);
  const overlong = long && (await modesOf(terminal))?.canonical;
  terminal.pty.drain();
  if (terminal.ended?.staged || terminal.phase === 'exited') return { untyped: true };
  if (epoch !== undefined && epoch !== terminal.describe().epoch) {
    throw new AgtError(
      'The terminal changed before the keys could be typed, so they were not. Look with read_terminal first.',
    );
  }
  terminal.leavePrompt('agent');
  if (!terminal.followed) terminal.reader.markRead();
  terminal.followed = true;
  return { overlong, lineLimit: MAX_LINE_BYTES, partlyTyped: !(await typePaced(terminal, keys)) };
}

/** Waits briefly for a pending prompt, so that keys are approved for the prompt's epoch and not the one just before. */
export const awaitKeyboard = (terminal: Terminal): Promise<void> =>
  awaitPrompt(terminal, AbortSignal.timeout(MAX_SETTLING_MS), false);

export async function typeSecret(terminal: Terminal, { secret, question }: Params<'secret'>): Promise<void> {
  // Bypass the cache: a password typed after its prompt has gone would be echoed, and run as a command.
  const modes = await modesOf(terminal, 0);
  terminal.pty.drain();
  if (terminal.phase !== 'running' || terminal.question !== question || !isSecretPrompt(terminal, modes)) {
    throw new AgtError('The program no longer waits for a secret, so nothing was typed.');
  }
  if (/[\x00-\x08\x0a-\x1f\x7f]/.test(secret))
    throw new AgtError('A secret is one line without control characters. Nothing was typed.');
  terminal.wants = 'secret';
  terminal.write(Buffer.from(`${modes?.canonical ? '\x15' : ''}${secret}\r`), 'person');
}
