import type { Environment } from '../../base/environment.ts';
import { followLinks } from '../../system/links.ts';
import { isWithin } from '../../system/paths.ts';
import { serviceVariables } from '../core/credential-paths.ts';

/**
 * Variables that make a program load code, perhaps from the workspace. bubblewrap itself must not get them, because it
 * runs outside the sandbox.
 */
const loadsCode = /^(LD_\w+|GCONV_PATH|BASH_ENV|ENV|SHELLOPTS|PS4)$/;

/** The environment to start bubblewrap with, and its options for the variables that may be set only inside. */
export function sandboxEnvironment(given: Environment): { env: Environment; options: string[] } {
  const env = { ...given };
  for (const name of serviceVariables) delete env[name];
  for (const name of ['TMPDIR', 'TMP', 'TEMP', 'XDG_RUNTIME_DIR']) if (name in env) env[name] = '/tmp';
  // Version managers such as fnm put a link under /run on the PATH.
  if (env.PATH)
    env.PATH = env.PATH.split(':')
      .map((path) => (isWithin('/run', path) ? followLinks(path) : path))
      .join(':');
  const inside = Object.entries(env).filter(([name]) => loadsCode.test(name));
  for (const [name] of inside) delete env[name];
  return { env, options: inside.flatMap((variable) => ['--setenv', ...variable]) };
}
