import type { Hook } from './hooks.ts';
import { codeRunBy, type Surroundings } from './project-code.ts';

/** A hook's shell text, or its program and arguments. `project` is where it finds the directory that it belongs to. */
export function commandOf({ command, args }: Hook, project: string): string | string[] {
  return args ? [command, ...args].map((word) => word.replaceAll('${CLAUDE_PROJECT_DIR}', () => project)) : command;
}

/** The files that a hook executes, and those that they do. They need not exist. */
export function scriptsOf(hook: Hook, around: Surroundings): string[] {
  const env = { ...around.env, CLAUDE_PROJECT_DIR: hook.directory };
  return codeRunBy(commandOf(hook, hook.directory), { ...around, env }).scripts;
}
