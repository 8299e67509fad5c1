import { AgtError } from '../../base/errors.ts';
import { isLooser, type Mode } from '../../protocol/modes.ts';
import type { Caller, RunOptions } from '../../protocol/shapes/conversation.ts';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import { permissionKinds, permissionsOf } from '../core/permissions.ts';
import { mergePermissions } from './permissions.ts';
import type { Runs } from './runs.ts';
import type { RunServices } from './services.ts';
import type { Current, Setup } from './setup.ts';

/** Keeps an agent from using agt's own commands to do what only a person may. `what` begins the refusal. */
export async function requirePerson({ terminals }: RunServices, caller: Caller, what: string): Promise<void> {
  if (await terminals.driverOf(caller)) {
    throw new AgtError(`${what} is refused inside a terminal that an agent drives. Do it from a shell of your own.`);
  }
}

/** An agent may start runs, but in no looser mode than its own. */
export async function requireMode(services: RunServices, caller: Caller, mode: Mode): Promise<void> {
  const driver = await services.terminals.driverOf(caller);
  const own = driver ? (services.store.conversations.get(driver)?.mode ?? 'read-only') : 'yolo';
  if (isLooser(mode, own)) await requirePerson(services, caller, `A run in ${mode} mode, looser than ${own},`);
}

/** Nor may it give a run a rule, a host or a directory that it lacks itself. */
export async function requirePermissions(
  services: RunServices,
  caller: Caller,
  permissions: string | null,
): Promise<void> {
  const driver = permissions && (await services.terminals.driverOf(caller));
  const parent = driver ? services.store.conversations.get(driver) : undefined;
  if (!driver || parent?.mode === 'yolo') return;
  const [own, wanted] = [permissionsOf(parent), permissionsOf({ permissions })];
  const kind = permissionKinds.find((kind) => wanted[kind].some((each) => !own[kind].includes(each)));
  if (kind) await requirePerson(services, caller, `A run with more --${kind.replace('_', '-')} than the agent has`);
}

/** `--until`, a machine's set-up and a server of the run's own are commands that no policy judges. */
export async function requireCheck(
  services: RunServices,
  caller: Caller,
  { until, mcp, on }: RunOptions = {},
): Promise<void> {
  const driver = (until || mcp || on) && (await services.terminals.driverOf(caller));
  if (driver && services.store.conversations.get(driver)?.mode !== 'yolo')
    await requirePerson(services, caller, until ? '--until' : on ? '--on' : 'Adding an MCP server');
}

/** `Runs.setUp` for a client's call. The mode is checked first, so that an agent is not sent looking for a key. */
export async function setUpFor(
  services: RunServices,
  runs: Runs,
  caller: Caller,
  options?: RunOptions,
  current?: Current,
): Promise<Setup> {
  let mode = options?.mode ?? current?.mode;
  let config: Config | undefined;
  if (mode === undefined) {
    config = loadConfig(services.paths);
    mode = config.mode;
  }
  await requireMode(services, caller, mode);
  await requireCheck(services, caller, options);
  await requirePermissions(services, caller, mergePermissions(options ?? {}, caller, current));
  return runs.setUp(caller, options, current, config);
}
