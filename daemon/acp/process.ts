import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../base/environment.ts';
import { UsageError } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import { TERMINAL_MARKER } from '../../protocol/host.ts';
import { type Mode, onlyReads } from '../../protocol/modes.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import { followLinks } from '../../system/links.ts';
import { endProcesses } from '../../system/sessions.ts';
import { spawnTethered } from '../../system/tethered.ts';
import { expand } from '../config/variables.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { RunServices } from '../runs/services.ts';
import { privateTmp, shownWorkspace } from '../sandbox/locate.ts';
import { type Mount, tryLstat } from '../sandbox/mounts.ts';
import type { OutsideAgent } from './agents.ts';
import { catalog } from './catalog.ts';

/** Enough to say why it ended. */
const KEPT_STDERR = 600;
/** For it to save its session, once its input has closed. */
const GRACE_MS = 1000;

export interface AgentProcess {
  input: Writable;
  output: Readable;
  /** Resolves with a few words on how it ended. */
  exited: Promise<string>;
  /** Ends it and all that it started. */
  end(): Promise<void>;
}

export const isConfined = (mode: Mode): boolean => mode === 'auto' || onlyReads(mode);

/** What is private to a conversation's agent. It is deleted with the conversation. */
export const agentDirectory = (conversation: string): string => join(dirname(privateTmp(conversation)), 'agent');

/** Its connections out of the sandbox are told from those of terminals by this. No terminal can have the name. */
export const proxyKey = (conversation: string): string => `${conversation}:(agent)`;

export async function startAgent(
  { sandbox, terminals }: RunServices,
  run: ActiveRun<OutsideAgent>,
  mode: Mode,
): Promise<AgentProcess> {
  const { scope, id } = run;
  const { model: agent } = run.setup;
  const marker = agentDirectory(id);
  // A command that left its group may have outlived the last daemon.
  if (tryLstat(marker)) await endProcesses({ leader: { pid: -1, alive: () => false }, marker });
  mkdirSync(marker, { recursive: true, mode: 0o700 });

  const cwd = shownWorkspace(scope.conversation);
  const env = { ...environmentOf(run), PWD: cwd, [TERMINAL_MARKER]: marker };
  const confinement = isConfined(mode) && {
    ...privateState(agent, marker, env),
    readOnly: onlyReads(mode),
    terminal: proxyKey(id),
    writable: [marker],
  };
  const launch = await sandbox.confine(
    scope,
    { argv: [...agent.argv, ...fileOption(agent, marker)], env, cwd },
    { sandboxed: Boolean(confinement), ...confinement },
  );
  run.stopped.throwIfAborted();

  const child = spawnTethered(launch.argv, launch.cwd, launch.env);
  await once(child, 'spawn');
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
    exited,
    async end() {
      child.stdin.end();
      if (!run.stopped.aborted) await Promise.race([exited, sleep(GRACE_MS, undefined, { ref: false })]);
      await endProcesses({
        leader: { pid, alive: () => child.exitCode === null && child.signalCode === null },
        marker,
      });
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
    ...Object.entries(row.env?.({ shell: !settings.terminals }) ?? {}),
    ...Object.entries(settings.env ?? {}).map(([variable, value]) => [variable, expand(value, caller.env, unset)]),
  ]);
  scope.redact.learn(own);
  return {
    ...Object.fromEntries(Object.entries(scope.env).filter(([variable]) => !allKeys.includes(variable))),
    ...own,
  };
}

function fileOption({ row, settings }: OutsideAgent, directory: string): string[] {
  const file = row.file?.({ shell: !settings.terminals });
  if (!file) return [];
  const path = join(directory, file.name);
  // An earlier run may have put a link there.
  rmSync(path, { force: true, recursive: true });
  writeFileSync(path, file.text, { flag: 'wx' });
  return [file.option, path];
}

/** Moves its state into `directory`, and mounts there the little of the person's that it needs. agt opens none of that. */
function privateState(
  { row }: OutsideAgent,
  directory: string,
  given: Environment,
): { env: Environment; mounts: Mount[] } {
  const env: Environment = {};
  const mounts: Mount[] = [];
  for (const { variable, usual, login = [], settings = [] } of row.state) {
    const [persons, own] = [given[variable] || expandHome(usual, homeOf({ env: given })), join(directory, variable)];
    makeDirectories(directory, variable);
    env[variable] = own;
    for (const name of [...login, ...settings]) {
      const from = followLinks(join(persons, name));
      if (!tryLstat(from)) continue;
      makeDirectories(own, dirname(name));
      mounts.push({ at: join(own, name), from, access: login.includes(name) ? 'write' : 'read' });
    }
  }
  return { env, mounts };
}

/** Replaces whatever else is in the way: a link that an earlier run planted would have its target mounted. */
function makeDirectories(top: string, below: string): void {
  below.split('/').reduce((parent, name) => {
    const path = join(parent, name);
    if (tryLstat(path)?.isDirectory()) return path;
    rmSync(path, { force: true });
    mkdirSync(path);
    return path;
  }, top);
}
