import { closeSync, constants, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import type { Finished } from '../../protocol/machine.ts';
import { remoteOf } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import type { Machines } from '../machines/machines.ts';
import { commandOf } from '../resources/hook-scripts.ts';
import type { Hook } from '../resources/hooks.ts';
import { resourcesOf } from '../resources/resources.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { tryLstat } from '../sandbox/mounts.ts';
import { placeProgram, whySandboxed } from '../sandbox/placement.ts';

/** Room for a rewritten file. */
const MAX_OUTPUT = 4_000_000;
/** Of a failed hook's last line. */
const MAX_SAID = 300;

interface Launch {
  /** The JSON for its stdin. */
  input: string;
  seconds: number;
  signal: AbortSignal;
}

/** Runs a hook's process to its end. Throws if it cannot be started, or fails in a sandbox that it was not written for. */
export async function launchHook(
  services: Core & { machines: Machines },
  scope: Scope,
  hook: Hook,
  { input, seconds, signal }: Launch,
): Promise<Finished> {
  const { conversation } = scope;
  const { machines } = services;
  const resources = resourcesOf(services, scope);
  const { personal } = hook;
  const cwd = shownWorkspace(conversation);
  const variablesIn = (project: string) => ({ ...resources.variablesFor(hook), CLAUDE_PROJECT_DIR: project });
  const shown = resources.pathIn(cwd, hook.directory);
  const placement = await placeProgram(services, scope, {
    ...{ command: commandOf(hook, shown), cwd, env: { ...scope.env, ...variablesIn(shown) }, personal },
    isGuard: hook.event === 'PreToolUse',
    hasTrustedScripts: !personal,
  });
  const { sandboxed, projectCode, hiddenNeed, readable, logs = [] } = placement;

  // Unless it runs the project's code, a person's own hook stays on this computer, among the files of a container's mirror.
  const machine = personal && !sandboxed ? machines.local : machines.of(conversation);
  const isLocal = machine === machines.local;
  const remote = isLocal ? remoteOf(conversation) : undefined;
  const project = remote ? resources.pathIn(conversation.workspace, hook.directory) : shown;
  const command = commandOf(hook, project);
  const finished = await machine.run(scope, {
    ...(typeof command === 'string' ? { text: command } : { text: 'exec "$@"', args: command }),
    input: remote ? input.replaceAll(inJson(remote.root), () => inJson(remote.mirror)) : input,
    env: { ...variablesIn(project), ...(isLocal && placement.env) },
    seconds,
    signal,
    sandboxed,
    readable,
    writable: isLocal ? logs.filter(makeLog) : [],
    keep: MAX_OUTPUT,
    detaches: true,
  });
  const { code, stdout, stderr, timedOut } = finished;
  if (!projectCode || timedOut || code === 2 || stdout.includes('{')) return finished;
  if (code === 0 && !(hiddenNeed && hook.event === 'PreToolUse')) return finished;
  if (code === 0) throw new Error(`it could not consult ${hiddenNeed}.${whySandboxed(placement)}`);
  const said = visibleLine(stderr.trim().split('\n').at(-1) ?? '').slice(0, MAX_SAID);
  throw new Error(`it exited with code ${code}${said && ` (${said})`}.${whySandboxed(placement)}`);
}

/** Only a file that exists can be mounted. */
function makeLog(path: string): boolean {
  attempt(() => mkdirSync(dirname(path), { recursive: true }));
  attempt(() =>
    closeSync(openSync(path, constants.O_APPEND | constants.O_WRONLY | constants.O_CREAT | constants.O_NONBLOCK)),
  );
  return tryLstat(path)?.isFile() ?? false;
}

const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
