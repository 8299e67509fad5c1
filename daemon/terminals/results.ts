// Puts what happened in a terminal into the words that the model gets.

import { programOf, type WaitResult } from '../../protocol/host.ts';
import type { Outcome } from '../../protocol/shapes/entry.ts';
import { ownerOf } from '../core/terminal-keys.ts';

export function notesOn(result: WaitResult, closed: boolean): string[] {
  const { earlier, untyped, partlyTyped, overlong, lineLimit = 4095, terminal } = result;
  const replaced = terminal.state === 'exited' && ownerOf(terminal.key) !== undefined && !closed;
  return [
    earlier !== undefined && `[The previous command had ended with code ${earlier}.]`,
    untyped && '[The command had already ended, so the keys were not typed.]',
    partlyTyped && '[The command ended before all the keys were typed. The rest were dropped.]',
    overlong && `[The tty cuts a typed line at ${lineLimit.toLocaleString('en')} bytes. Put long input in a file.]`,
    closed && '[A person closed the terminal.]',
    replaced && '[The shell ended. The next command gets a new one, which keeps only the directory and exports.]',
  ].filter((note) => typeof note === 'string');
}

/** What `statusLine` says, as fields. */
export function outcomeOf({ status, exitCode, cursor, terminal: { ports } }: WaitResult, terminal: string): Outcome {
  const full_screen = cursor ? true : undefined;
  return status === 'ended'
    ? { status: 'exited', exit_code: exitCode ?? null, terminal }
    : { status, exit_code: null, terminal, full_screen, ports };
}

export interface Circumstances {
  /** A person's message cut the wait short. */
  steered: boolean;
  secretRefused: boolean;
}

export function statusLine(outcome: WaitResult, { steered, secretRefused }: Circumstances): string {
  const { status, cursor, terminal } = outcome;
  const program = programOf(terminal) ?? 'the shell';
  const at = cursor ? `; full screen, cursor at row ${cursor.row}, column ${cursor.column}` : '';
  if (status === 'ended') return `[exit code ${outcome.exitCode}]`;
  if (status === 'idle') return '[idle]';
  if (status === 'input')
    return `[waiting for input: ${program}${outcome.guessed ? ', judging by its quiet' : ''}${at}]`;
  if (status === 'secret') {
    const advice = secretRefused
      ? 'No person will give it; \\u0003 cancels'
      : 'The person is asked for it; read_terminal with a timeout waits';
    return `[waiting for a secret: ${program}. ${advice}]`;
  }
  const { ports = [] } = terminal;
  const listens = ports.length > 0 ? `, listening on port ${ports.join(', ')}` : '';
  if (outcome.listening) return `[still running: ${program}${listens}]`;
  const why = outcome.matched
    ? 'The text appeared'
    : steered
      ? 'A message cut the wait short'
      : 'read_terminal with a timeout waits for it';
  return `[still running: ${program}${listens}${at}. ${why}]`;
}
