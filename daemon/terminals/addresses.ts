// How people and models name terminals.

import { UsageError } from '../../base/errors.ts';
import type { Size } from '../../protocol/host.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { TerminalRow } from '../../storage/terminals.ts';
import type { Core } from '../core/core.ts';
import { keyOf } from '../core/terminal-keys.ts';

export const MAIN = 'main';
export const DEFAULT_SIZE: Size = { cols: 120, rows: 40 };

/** The terminal of a person's `!` command. No name that a person can give begins so, and no list shows it. */
export const UNLISTED = '!';

export function newRow(conversation: string | null, name: string, size = DEFAULT_SIZE): TerminalRow {
  const key = conversation ? keyOf(conversation, name) : name;
  return { key, conversation, name, host: null, left_sandbox: 0, running: null, command: null, ...size };
}

/** A conversation's terminals, `main` first. `main` always exists, and may be a person's terminal. */
export function rowsOf({ store }: Core, conversation: Conversation): TerminalRow[] {
  const others = store.terminals.of(conversation.id).filter(({ name }) => name !== MAIN);
  return [mainOf({ store }, conversation), ...others];
}

export function mainOf({ store }: Pick<Core, 'store'>, { id, term }: Conversation): TerminalRow {
  return (term ? store.terminals.get(term) : undefined) ?? store.terminals.get(keyOf(id, MAIN)) ?? newRow(id, MAIN);
}

/** What a conversation calls one of its terminals. */
export const nameIn = (row: TerminalRow): string => (row.conversation ? row.name : MAIN);

export function terminalOf(core: Core, conversation: Conversation, name = MAIN): TerminalRow {
  if (name === MAIN) return mainOf(core, conversation);
  const rows = rowsOf(core, conversation);
  const row = rows.find((each) => each.name === name);
  if (!row) throw new UsageError(`There is no terminal "${name}". Use one of: ${rows.map(nameIn).join(', ')}.`);
  return row;
}

/** Finds a terminal by address: `ID`, `ID:NAME`, or the name of a person's own terminal. */
export function resolveAddress(core: Core, address: string): TerminalRow {
  const exact = core.store.terminals.get(address);
  // A conversation's `main` may stand for a person's terminal.
  if (exact && (!exact.conversation || exact.name !== MAIN)) return exact;
  const [reference = '', ...name] = address.split(':');
  const { conversations } = core.store;
  if (name.length === 0 && !conversations.named(reference) && conversations.withPrefix(reference).length === 0) {
    const own = core.store.terminals
      .all()
      .flatMap((row) => (row.conversation || row.key.startsWith(UNLISTED) ? [] : row.name));
    const choices = own.length > 0 ? `Yours are ${own.join(', ')}; ` : '';
    throw new UsageError(`No terminal or conversation "${address}". ${choices}\`agt term ls\` lists them all.`);
  }
  return terminalOf(core, core.conversations.resolve({ conversation: reference }), name.join(':') || MAIN);
}
