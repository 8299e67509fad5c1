import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../base/environment.ts';
import { attempt, messageOf, UsageError } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import { TERMINAL_MARKER } from '../../protocol/host.ts';
import { type Mode, onlyReads } from '../../protocol/modes.ts';
import type { Launch } from '../../system/script.ts';
import { endProcesses } from '../../system/sessions.ts';
import { spawnTethered } from '../../system/tethered.ts';
import { expand } from '../config/variables.ts';
import { findDenied } from '../policy/rules/mounts.ts';
import { rulesOf } from '../policy/rules/rules.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { RunServices } from '../runs/services.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { type Mount, tryLstat } from '../sandbox/mounts.ts';
import { requireNothingPlanted } from '../sandbox/tampering.ts';
import { mountsOverSecrets } from '../secrets/hiding.ts';
import type { OutsideAgent } from './agents.ts';
import { catalog } from './catalog/index.ts';
import type { AgentSetUp } from './catalog/row.ts';
import { agentDirectory, givenDirectory } from './directories.ts';
import { withoutDiffsOf } from './hidden-diffs.ts';
import { hookCommand } from './hook.ts';
import { SharedLogin } from './login.ts';
import { type PrivateState, privateState } from './state.ts';

/** Enough to say why it ended. */
const KEPT_STDERR = 600;
/** For it to save its session, once its input has closed. */
const GRACE_MS = 1000;

export interface AgentProcess {
  input: Writable;
  output: Readable;
  setUp: AgentSetUp;
  env: Environment;
  /** Those that it shares with the person from a sandbox. */
  logins: SharedLogin[];
  sandboxed: boolean;
  /** How to start another program that sees what the agent sees. */
  beside(argv: string[], env?: Environment): Promise<Launch>;
  /** Resolves with a few words on how it ended. */
  exited: Promise<string>;
  /** Ends it and all that it started. */
  end(): Promise<void>;
}

export const isConfined = (mode: Mode): boolean => mode === 'auto' || onlyReads(mode);

/** Its connections out of the sandbox are told from those of terminals by this. No terminal can have the name. */
export const proxyKey = (conversation: string): string => `${conversation}:(agent)`;

export async function startAgent(
  services: RunServices,
  run: ActiveRun<OutsideAgent>,
  mode: Mode,
): Promise<AgentProcess> {
  const { sandbox, terminals } = services;
  const { scope, id } = run;
  const { model: agent } = run.setup;
  const marker = agentDirectory(id);
  // A command that left its group may have outlived the last daemon.
  if (tryLstat(marker)) await endProcesses({ leader: { pid: -1, alive: () => false }, marker });
  mkdirSync(marker, { recursive: true, mode: 0o700 });

  const cwd = shownWorkspace(scope.conversation);
  const given = environmentOf(run);
  const setUp = setUpOf(services, run, given, mode);
  const env = { ...given, ...setUp.env, PWD: cwd, [TERMINAL_MARKER]: marker };
  scope.redact.learn(setUp.env ?? {});
  const state = isConfined(mode) ? privateState(scope, agent.row.state, env) : undefined;
  const overSecrets = onlyReads(mode) ? await mountsOverSecrets(services, scope, givenDirectory(id)) : [];
  const replaced = setUp.replacements?.map((each): Mount => ({ ...each, access: 'read' })) ?? [];
  // Only in a copy can it commit, and so record a hidden file as deleted.
  const hidesTracked = onlyReads(mode) || scope.conversation.origin === null;
  const denied = state ? await findDenied(services, scope, { hidesTracked }) : [];
  const hidden = hidesTracked ? [...overSecrets, ...denied].filter(({ access }) => access === 'hidden') : [];
  const confinement = state && {
    env: { ...state.env, ...withoutDiffsOf(hidden, givenDirectory(id), env) },
    mounts: [...overSecrets, ...state.mounts, ...replaced],
    denied,
    readOnly: onlyReads(mode),
    terminal: proxyKey(id),
    readable: [givenDirectory(id)],
    writable: [marker],
  };
  if (!confinement) requireNothingPlanted(scope);
  const beside = (argv: string[], more?: Environment) =>
    sandbox.confine(
      scope,
      { argv, env: { ...env, ...more }, cwd },
      { sandboxed: Boolean(confinement), ...confinement },
    );
  const launch = await beside([...agent.argv, ...(setUp.args ?? [])]);
  run.stopped.throwIfAborted();

  const logins = shareLogins(services, run, state?.logins ?? []);
  const closeLogins = () => {
    for (const login of logins) login.close();
  };
  const child = spawnTethered(launch.argv, launch.cwd, launch.env);
  await once(child, 'spawn').catch((error) => {
    closeLogins();
    throw error;
  });
  const { pid = -1 } = child;
  const known = terminals.addOutsider(id, pid, marker);
  let stderr = '';
  child.stdin.on('error', () => {});
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = scope.redact(stderr + text).slice(-KEPT_STDERR);
  });
  const exited = once(child, 'exit').then(async ([code, signal]) => {
    await Promise.race([child.stderr.closed || once(child.stderr, 'close'), sleep(100)]);
    return `${signal ? `was killed by ${signal}` : `exited with code ${code}`}${stderr.trim() && ` (${visibleLine(stderr)})`}`;
  });
  return {
    input: child.stdin,
    output: child.stdout,
    setUp,
    env,
    logins,
    sandboxed: Boolean(confinement),
    beside,
    exited,
    async end() {
      child.stdin.end();
      if (!run.stopped.aborted) await Promise.race([exited, sleep(GRACE_MS, undefined, { ref: false })]);
      await endProcesses({
        leader: { pid, alive: () => child.exitCode === null && child.signalCode === null },
        marker,
      }).finally(closeLogins);
      for (const stream of child.stdio) stream?.destroy();
      known[Symbol.dispose]();
    },
  };
}

/** The caller's, with no key but the agent's own and those that the config gives it. */
function environmentOf({ scope, setup: { caller, model: agent } }: ActiveRun<OutsideAgent>): Environment {
  const { row, settings, name } = agent;
  const allKeys = Object.values(catalog).flatMap(({ keys }) => keys);
  const unset = (variable: string) => {
    throw new UsageError(
      `[agents.${name}] names ${variable}, which is not set. Export it, or take it out of the config.`,
    );
  };
  const own = Object.fromEntries([
    ...Object.entries(caller.env).filter(([variable]) => row.keys.includes(variable)),
    ...Object.entries(settings.env ?? {}).map(([variable, value]) => [variable, expand(value, caller.env, unset)]),
  ]);
  scope.redact.learn(own);
  return {
    ...Object.fromEntries(Object.entries(scope.env).filter(([variable]) => !allKeys.includes(variable))),
    ...own,
  };
}

function setUpOf(
  services: RunServices,
  { id, scope, setup: { model: agent } }: ActiveRun<OutsideAgent>,
  env: Environment,
  mode: Mode,
): AgentSetUp {
  const directory = givenDirectory(id);
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const file = (name: string, text: string) => {
    const path = join(directory, name);
    writeFileSync(path, text);
    return path;
  };
  const { deny, ask } = rulesOf(services, scope);
  const rules = { deny: deny.all, ask: ask.all };
  const workspace = shownWorkspace(scope.conversation);
  const wishes = {
    shell: !agent.settings.terminals,
    rules,
    env,
    workspace,
    sandboxed: isConfined(mode),
    readOnly: onlyReads(mode),
    guardsSecrets: mode === 'auto',
    hook: hookCommand(id),
    file,
  };
  return agent.row.setUp?.(wishes) ?? {};
}

function shareLogins({ conversations }: RunServices, { id, scope }: ActiveRun, logins: PrivateState['logins']) {
  let hasWarned = false;
  const warn = (error: unknown) => {
    const text = `The agent's login could not be kept in step with yours (${messageOf(error)}). You may have to sign in again.`;
    if (!hasWarned) attempt(() => conversations.noteForPerson(id, 'sandbox', text, 'warning'));
    hasWarned = true;
  };
  return logins.map(({ login, ...directories }) => new SharedLogin(login, directories, scope.redact, warn));
}
