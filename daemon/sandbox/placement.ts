// Where a hook or an MCP server runs. Nobody is asked as it starts, so it runs outside the sandbox only if it then runs
// nothing that a sandbox could have written.

import { basename, dirname } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { isWithin } from '../../system/paths.ts';
import { isTrustedPath, withTrustedPaths } from '../../system/programs.ts';
import { isRemote } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { canMount } from './bubblewrap.ts';
import { shownWorkspace } from './locate.ts';
import { tryLstat } from './mounts.ts';
import { SandboxedCode } from './outside.ts';

export interface Placement {
  sandboxed: boolean;
  /** What it would run that a sandbox can write, if that is why it is sandboxed. */
  because?: string;
  env: Environment;
  /** Its own scripts, which the sandbox might otherwise hide. */
  readable: string[];
}

export interface Program {
  command: string | string[];
  cwd: string;
  env: Environment;
  /** Whether it is the person's own, and not one that the project ships. */
  personal: boolean;
  /** Whether it judges the agent's calls, so that the agent must not be able to swap a program that it uses. */
  isGuard?: boolean;
}

export async function placeProgram(
  { conversations }: Pick<Core, 'conversations'>,
  { conversation }: Scope,
  { command, cwd, env, personal, isGuard }: Program,
): Promise<Placement> {
  const inAuto = conversations.worksInAuto(conversation.id);
  const canConfine = inAuto || isRemote(conversation) || (conversation.mode !== 'yolo' && canMount());
  if (!canConfine) return { sandboxed: false, env, readable: [] };

  const trusted = withTrustedPaths(env);
  // The system's programs come first, so the project's are found only if there is no other of the name.
  const systemFirst = { ...env, PATH: [trusted.PATH, ...projectPaths(env)].join(':') };
  const finder = new SandboxedCode({ ...conversation, mode: inAuto ? 'auto' : conversation.mode }, systemFirst);
  const code = finder.read(command, cwd);
  // Python can be told not to look for modules in the current directory, though it then skips a script's too.
  const isSafePython =
    code.runners.some(({ isSnippet }) => isSnippet) && !code.scripts.some((path) => path.endsWith('.py'));
  const safely: Environment = isSafePython ? { PYTHONSAFEPATH: '1' } : {};
  const runners = code.runners.filter(({ isSnippet }) => !(isSnippet && isSafePython));
  const [because] = await finder.runBy({ ...code, runners }, cwd);
  if (!because && (personal || !inAuto)) return { sandboxed: false, env: { ...trusted, ...safely }, readable: [] };

  const isOwn = (path: string) =>
    !finder.isWritable(path) && !isWithin(shownWorkspace(conversation), path) && tryLstat(path);
  const readable = code.scripts
    .filter(isOwn)
    .map((path) => (/^(hooks|scripts)$/.test(basename(dirname(path))) ? dirname(path) : path));
  return { sandboxed: true, because, env: isGuard ? { ...systemFirst, ...safely } : env, readable };
}

const projectPaths = ({ PATH = '' }: Environment): string[] => PATH.split(':').filter((path) => !isTrustedPath(path));

/** For the notice about a program that failed in the sandbox. */
export const whySandboxed = ({ because }: Pick<Placement, 'because'>): string =>
  because ? ` It ran in the sandbox, because it runs code that a sandbox can write: ${because}.` : '';
