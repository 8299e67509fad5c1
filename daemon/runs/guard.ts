import { AgtError } from '../../protocol/errors.ts';
import { isLooser, type Mode } from '../../protocol/modes.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import type { Parts } from './parts.ts';

/** Keeps an agent from using agt's own commands to do what only a person may. `what` begins the refusal. */
export async function requirePerson({ terminals }: Parts, caller: Caller, what: string): Promise<void> {
  if (await terminals.driverOf(caller)) {
    throw new AgtError(`${what} is refused inside a terminal that an agent drives. Do it from a shell of your own.`);
  }
}

/** An agent may start runs, but in no looser mode than its own. */
export async function requireMode(parts: Parts, caller: Caller, mode: Mode): Promise<void> {
  const driver = await parts.terminals.driverOf(caller);
  const own = driver ? (parts.store.conversations.get(driver)?.mode ?? 'read-only') : 'yolo';
  if (isLooser(mode, own)) await requirePerson(parts, caller, `A run in ${mode} mode, looser than ${own},`);
}
