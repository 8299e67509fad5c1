// Where a hook or an MCP server runs. Nobody is asked as it starts, so it runs outside the sandbox only if it then runs
// nothing that a sandbox could have written.

import { dirname } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import { isWithin } from '../../system/paths.ts';
import { DEFAULT_PATH, isTrustedPath, trustedSearchPaths } from '../../system/programs.ts';
import { isRemote } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import { usualCredentials } from '../core/credential-paths.ts';
import type { Scope } from '../core/scope.ts';
import { type Code, SAFE_PYTHON } from '../resources/project-code.ts';
import { isShellScript } from '../shell/runners.ts';
import { canMount } from './bubblewrap.ts';
import { tryLstat } from './mounts.ts';
import { SandboxedCode } from './outside.ts';

export interface Placement {
  sandboxed: boolean;
  /** What it would run that a sandbox can write, if that is why it is sandboxed. */
  projectCode?: string;
  /** What it would then look at in vain, such as `~/.kube`. */
  hiddenNeed?: string;
  /** The variables that it gets in place of its own. */
  env: Environment;
  /** Its own scripts, which the sandbox might otherwise hide. */
  readable: string[];
  /** The person's own logs that it appends to. They need not exist. */
  logs?: string[];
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
  const finder = new SandboxedCode(conversation, { ...env, ...systemFirst }, isConfined);
  const { code, variables } = withHarmlessRunners(finder.read(command, cwd));
  const guardEnv = isGuard ? { ...systemFirst, ...variables } : {};
  if (isConfined && !personal) return { sandboxed: true, env: guardEnv, readable: [] };

  // A script in another language than the shell's can import what trust does not cover.
  const scripts = code.scripts.filter((path) => !(hasTrustedScripts && isShellScript(path) && isWithin(cwd, path)));
  const [projectCode] = await finder.list({ ...code, scripts }, cwd);
  if (!projectCode) return { sandboxed: false, env: { ...trusted, ...variables }, readable: [] };

  const own = code.scripts.filter((path) => personal && !finder.isWritable(path) && tryLstat(path));
  const readable = own.map((path) => (/\/(hooks|scripts)$/.test(dirname(path)) ? dirname(path) : path));
  const appended = code.commands.flatMap(([name, ...files]) => (personal && name === 'tee' ? files : []));
  const logs = appended
    .map((file) => expandHome(file, env.HOME))
    .filter(
      (file) => /^\/[^$]*\.(log|jsonl|txt)$/.test(file) && isWithin(homeOf({ env }), file) && !finder.isWritable(file),
    );
  return { sandboxed: true, projectCode, hiddenNeed: hiddenFrom(code, env), env: guardEnv, readable, logs };
}

/** Programs that answer from the person's credentials. */
const signedIn = /^(kubectl|kubectx|helm|aws|az|gcloud|gh|glab|docker|ssh|gpg|pass|op|vault)$/;

function hiddenFrom({ commands }: Code, env: Environment): string | undefined {
  // An agent's own folder is where its hooks keep their logs.
  const hidden = usualCredentials.filter((path) => path !== '~/.claude');
  const isNamed = (path: string) =>
    commands.flat().some((word) => isWithin(expandHome(path, env.HOME), expandHome(word, env.HOME)));
  return commands.map(([name = '']) => name).find((name) => signedIn.test(name)) ?? hidden.find(isNamed);
}

/** The variables that keep runners away from the project, and the code that is left with them. */
function withHarmlessRunners(code: Code): { code: Code; variables: Environment } {
  const hasPythonScript = code.scripts.some((path) => path.endsWith('.py'));
  const harmless = code.runners.filter(
    ({ harmlessWith }) => harmlessWith && !(harmlessWith === SAFE_PYTHON && hasPythonScript),
  );
  return {
    code: { ...code, runners: code.runners.filter((runner) => !harmless.includes(runner)) },
    variables: Object.assign({}, ...harmless.map(({ harmlessWith }) => harmlessWith)),
  };
}

const projectPaths = ({ PATH = '' }: Environment): string[] => PATH.split(':').filter((path) => !isTrustedPath(path));

/** For the notice about a program that failed in the sandbox. */
export const whySandboxed = ({ projectCode }: Pick<Placement, 'projectCode'>): string =>
  projectCode
    ? ` It ran in the sandbox, because it runs code that a sandbox can write: ${projectCode}. Outside auto mode, \`agt trust --files\` vouches for that code. In it, \`sandbox.writable\` opens what it needs.`
    : '';
