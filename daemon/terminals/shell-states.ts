// A shell's directory and exports, which the next shell of that terminal, or of a fork, starts with.

import { isDeepStrictEqual } from 'node:util';
import type { HostTerminal } from '../../protocol/host.ts';
import { REMOTE_WORK } from '../../protocol/machine.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { ShellState, TerminalRow } from '../../storage/terminals.ts';
import { isWithin } from '../../system/paths.ts';
import type { Core } from '../core/core.ts';
import type { Redactor } from '../core/redact.ts';
import { looksSecret } from '../core/secret-values.ts';
import { keyOf } from '../core/terminal-keys.ts';
import { MAIN, mainOf, newRow } from './addresses.ts';

export const stateOf = ({ notes, cwd, exports }: HostTerminal): ShellState => ({
  root: notes.root,
  cwd,
  exports,
  sandboxed: notes.sandboxed,
});

/**
 * Stores a shell's state, without exports that hold a secret. Skips the write if nothing changed, so that most commands
 * cost no commit.
 */
export function rememberState({ store }: Core, row: TerminalRow, terminal: HostTerminal, redact?: Redactor): void {
  const stored = store.terminals.state(row.key);
  const isSafe = (name: string, value: string) =>
    !looksSecret(name, value) &&
    !terminal.secrets?.some((secret) => value.includes(secret)) &&
    // Without a redactor, as after a restart, secrets cannot be recognised, so no new value is stored.
    (redact ? redact(value) : stored?.exports[name]) === value;
  const kept = Object.entries(terminal.exports).filter(([name, value]) => value === null || isSafe(name, value));
  const state = { ...stateOf(terminal), exports: Object.fromEntries(kept) };
  const fresh = { ...state, cwd: state.root, exports: {} };
  if (isDeepStrictEqual(state, stored ?? fresh)) return;
  store.terminals.addState(row.key, store.terminals.lastEntry(), state);
}

/**
 * Rewrites a state's paths for a shell that sees the workspace at `root`. A sandboxed shell's exports never pass to an
 * unsandboxed one.
 */
export function adaptState(state: ShellState | undefined, root: string, sandboxed: boolean): ShellState {
  // Nothing of this computer's enters a container, and the other way round.
  const crosses = state && isWithin(REMOTE_WORK, state.root) !== isWithin(REMOTE_WORK, root);
  if (!state) return { root, cwd: root, exports: {}, sandboxed };
  const move = (path: string) =>
    `${path}/`.startsWith(`${state.root}/`) ? root + path.slice(state.root.length) : path;
  const trusted = crosses || (state.sandboxed && !sandboxed) ? [] : Object.entries(state.exports);
  const exports = trusted.map(([name, value]) => [name, value?.split(':').map(move).join(':') ?? null]);
  return { root, cwd: move(state.cwd), exports: Object.fromEntries(exports), sandboxed };
}

export function inheritState(core: Core, from: Conversation, to: Conversation, at?: number): void {
  const { terminals } = core.store;
  // Search the ancestors too, because entry `at` may date from before `from` was forked.
  const sources = at === undefined || from.kind !== 'fork' ? [from] : core.conversations.lineage(from.id);
  const found = sources
    .map((each) => ({ each, row: mainOf(core, each) }))
    .map(({ each, row }) => {
      const state = terminals.state(row.key, at);
      // A person's terminal has no workspace root of its own, so use the conversation's.
      return state && (row.conversation ? state : { ...state, root: each.workspace });
    });
  const state = found.find(Boolean);
  if (!state) return;
  core.store.transaction(() => {
    terminals.save(newRow(to.id, MAIN));
    terminals.addState(keyOf(to.id, MAIN), (at ?? terminals.lastEntry() + 1) - 1, state);
  });
}

/** The states of a conversation's own shells as of an entry, or now, by terminal. */
export function statesOf({ store }: Core, conversation: string, entry?: number): Record<string, ShellState> {
  const states = store.terminals.of(conversation).flatMap(({ key }) => {
    const now = store.terminals.state(key);
    return now ? [[key, store.terminals.state(key, entry) ?? { ...now, cwd: now.root, exports: {} }] as const] : [];
  });
  return Object.fromEntries(states);
}
