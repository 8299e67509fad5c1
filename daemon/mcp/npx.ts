// npx obeys the `.npmrc` of the directory that it starts in, and puts that directory's `node_modules/.bin` first on the
// PATH. A sandbox can write both, so npx starts elsewhere, and only the server that it has fetched goes to the workspace.

import { existsSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Paths } from '../../system/paths.ts';
import type { Launch } from '../../system/script.ts';
import { isRunner, isScriptFile } from '../shell/runners.ts';
import { isInterpreter } from '../shell/wrappers.ts';

/** npm runs the server, and any install script, through this. */
const SHELL = `#!/bin/sh
[ "$npm_lifecycle_event" != npx ] || { cd -- "$AGT_SERVER_DIRECTORY" || exit; unset npm_config_script_shell; }
exec /bin/sh "$@"
`;

/** Whether the command has npx fetch a package, and not run one of the project's, whose files are in `directory`. */
export function fetchesPackage([program = '', ...args]: string[], directory: string): boolean {
  const [name, ...rest] = args.filter((arg) => !arg.startsWith('-'));
  if (basename(program) !== 'npx' || !name || /^[./~]/.test(name) || args[0] === '-c') return false;
  const bare = name.replace(/(?<=.)@.*/, '');
  const isInstalled = [bare, `.bin/${bare}`].some((path) => existsSync(join(directory, 'node_modules', path)));
  // A package such as `dotenv-cli` or `nodemon` goes on to run what its arguments name.
  const runsCode = (word: string) => isRunner(word) || (isInterpreter(word) && word !== '.') || isScriptFile(word);
  return !isInstalled && ![bare, ...rest.flatMap((arg) => arg.split(/\s+/))].some(runsCode);
}

export function awayFromProject(paths: Paths, { argv, cwd, env }: Launch): Launch {
  const shell = join(paths.state, 'npx-shell');
  if (!existsSync(shell)) writeFileSync(shell, SHELL, { mode: 0o700, flush: true });
  return { argv, cwd: '/', env: { ...env, AGT_SERVER_DIRECTORY: cwd, npm_config_script_shell: shell } };
}
