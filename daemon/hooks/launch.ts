import type { Finished } from '../../protocol/machine.ts';
import { remoteOf } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import type { Machines } from '../machines/machines.ts';
import type { Hook } from '../resources/hooks.ts';
import { resourcesOf } from '../resources/resources.ts';
import { shownWorkspace } from '../sandbox/locate.ts';

/** Room for a rewritten file. */
const MAX_OUTPUT = 4_000_000;

interface Launch {
  /** The JSON for its stdin. */
  input: string;
  seconds: number;
  signal: AbortSignal;
}

/** Runs a hook's process to its end. Throws if it cannot be started. */
export function launchHook(
  services: Core & { machines: Machines },
  scope: Scope,
  hook: Hook,
  { input, seconds, signal }: Launch,
): Promise<Finished> {
  const { conversation } = scope;
  const { machines, conversations } = services;
  const resources = resourcesOf(services, scope);
  // A person's own hook stays on this computer, where a container's files are in its mirror.
  const machine = hook.personal ? machines.local : machines.of(conversation);
  const remote = hook.personal ? remoteOf(conversation) : undefined;
  const project = resources.pathIn(remote ? conversation.workspace : shownWorkspace(conversation), hook.directory);
  const argv =
    hook.args && [hook.command, ...hook.args].map((word) => word.replaceAll('${CLAUDE_PROJECT_DIR}', () => project));
  return machine.run(scope, {
    text: argv ? 'exec "$@"' : hook.command,
    args: argv,
    input: remote ? input.replaceAll(inJson(remote.root), () => inJson(remote.mirror)) : input,
    env: { ...resources.variablesFor(hook), CLAUDE_PROJECT_DIR: project },
    ...{ seconds, signal, keep: MAX_OUTPUT, detaches: true },
    // The agent can edit a project's scripts.
    sandboxed: !hook.personal && conversations.worksInAuto(conversation.id),
  });
}

const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
