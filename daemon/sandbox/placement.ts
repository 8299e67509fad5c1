// Where a hook or an MCP server runs. Nobody is asked as it starts, so it runs outside the sandbox only if it then runs
// nothing that a sandbox could have written.

import { dirname } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { isWithin } from '../../system/paths.ts';
import { DEFAULT_PATH, isTrustedPath, trustedSearchPaths } from '../../system/programs.ts';
import { isRemote } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { canMount } from './bubblewrap.ts';
import { tryLstat } from './mounts.ts';
import { SandboxedCode } from './outside.ts';

export interface Placement {
  sandboxed: boolean;
  /** What it would run that a sandbox can write, if that is why it is sandboxed. */
  because?: string;
  /** The variables that it gets in place of its own. */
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
  /** Whether the person's trust covers the content of its scripts. */
  hasTrustedScripts?: boolean;
}

export async function placeProgram(
  { conversations }: Pick<Core, 'conversations'>,
  { conversation }: Scope,
  { command, cwd, env, personal, isGuard, hasTrustedScripts }: Program,
): Promise<Placement> {
  const isConfined = conversations.worksInAuto(conversation.id) || isRemote(conversation);
  if (!isConfined && (conversation.mode === 'yolo' || !canMount())) return { sandboxed: false, env: {}, readable: [] };

  const trusted = trustedSearchPaths(env);
  // The system's programs come first, so the project's are found only if there is no other of the name.
  const systemFirst = { PATH: [trusted.PATH ?? DEFAULT_PATH, ...projectPaths(env)].join(':') };
  const finder = new SandboxedCode(isConfined ? { ...conversation, mode: 'auto' } : conversation, {
    ...env,
    ...systemFirst,
  });
  const code = finder.read(command, cwd);
  // Python can be told not to look for modules in the current directory, though it then skips a script's too.
  const isSafePython =
    code.runners.some(({ isSnippet }) => isSnippet) && !code.scripts.some((path) => path.endsWith('.py'));
  const safePython: Environment = isSafePython ? { PYTHONSAFEPATH: '1' } : {};
  // A script in another language than the shell's can import what trust does not cover.
  const isVouchedFor = (path: string) => hasTrustedScripts && /(\.(ba)?sh|\/[^./]+)$/.test(path) && isWithin(cwd, path);
  const doubtful = {
    ...code,
    scripts: code.scripts.filter((path) => !isVouchedFor(path)),
    runners: code.runners.filter(({ isSnippet }) => !(isSnippet && isSafePython)),
  };
  const isAlwaysConfined = isConfined && !personal;
  const [because] = isAlwaysConfined ? [] : await finder.runBy(doubtful, cwd);
  if (!because && !isAlwaysConfined) return { sandboxed: false, env: { ...trusted, ...safePython }, readable: [] };

  const own = code.scripts.filter((path) => personal && !finder.isWritable(path) && tryLstat(path));
  const readable = own.map((path) => (/\/(hooks|scripts)$/.test(dirname(path)) ? dirname(path) : path));
  return { sandboxed: true, because, env: isGuard ? { ...systemFirst, ...safePython } : {}, readable };
}

const projectPaths = ({ PATH = '' }: Environment): string[] => PATH.split(':').filter((path) => !isTrustedPath(path));

/** For the notice about a program that failed in the sandbox. */
export const whySandboxed = ({ because }: Pick<Placement, 'because'>): string =>
  because ? ` It ran in the sandbox, because it runs code that a sandbox can write: ${because}.` : '';
