import { AgtError } from '../../protocol/errors.ts';
import { isLooser, type Mode } from '../../protocol/modes.ts';
import type { Caller, RunOptions } from '../../protocol/shapes/conversation.ts';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import type { Parts } from './parts.ts';
import { type Settings, type Setup, setUp } from './setup.ts';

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

/** `setUp` for a client's call. The mode is checked first, so that an agent is not sent looking for a key. */
export async function setUpFor(
  parts: Parts,
  caller: Caller,
  options?: RunOptions,
  current?: Partial<Settings>,
): Promise<Setup> {
  let mode = options?.mode ?? current?.mode;
  let config: Config | undefined;
  if (mode === undefined) {
    config = loadConfig(parts.paths);
    mode = config.mode;
  }
  await requireMode(parts, caller, mode);
  return setUp(parts, caller, options, current, config);
}
