import type { Environment } from '../../base/environment.ts';
import type { Hook } from './hooks.ts';
import { codeRunBy } from './project-code.ts';

/** A hook's shell text, or its program and arguments. `project` is where it finds the directory that it belongs to. */
export function commandOf({ command, args }: Hook, project: string): string | string[] {
  return args ? [command, ...args].map((word) => word.replaceAll('${CLAUDE_PROJECT_DIR}', () => project)) : command;
}

/** The files that a hook executes when it is run in `workspace`, and those that they do. They need not exist. */
export const scriptsOf = (hook: Hook, workspace: string, env: Environment): string[] =>
  codeRunBy(commandOf(hook, hook.directory), { cwd: workspace, env: { ...env, CLAUDE_PROJECT_DIR: hook.directory } })
    .scripts;
