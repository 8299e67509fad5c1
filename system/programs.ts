// How agt finds the programs that it starts outside a sandbox. It never takes one that a sandbox could have written.

import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { promisify } from 'node:util';
import { AgtError, attempt } from '../base/errors.ts';
import { sandboxedPlaceOf } from './sandboxed-places.ts';

/** Only bounds a hang. */
const VERSION_TIMEOUT_MS = 30_000;
/** What the C library searches when there is no PATH. */
export const DEFAULT_PATH = '/usr/bin:/bin';

/** Lists of directories in which programs look for other programs, or for code to load. */
const searchPaths = /^((LD_LIBRARY_|NODE_|PYTHON)?PATH|PERL5LIB|RUBYLIB)$/;

type Variables = Record<string, string | undefined>;

/** Whether `path` is a file that this user may run. A directory has the same permission bit, and is not one. */
export function isProgram(path: string): boolean {
  const check = () => {
    const isFile = statSync(path, { throwIfNoEntry: false })?.isFile();
    if (isFile) accessSync(path, constants.X_OK);
    return isFile;
  };
  return attempt(check) ?? false;
}

/** The first `name` in the directories of `path` that `accepts`. As in a shell, an empty entry is the current directory. */
export const findOnPath = (name: string, path: string, accepts = isProgram): string | undefined =>
  path
    .split(':')
    .map((directory) => `${directory || '.'}/${name}`)
    .find((file) => accepts(file));

/** A relative path would lead to whatever each project has there. */
export const isTrustedPath = (path: string): boolean => path.startsWith('/') && !sandboxedPlaceOf(path);

/** The search paths among `env`, without the directories that a sandbox could have written. */
export function trustedSearchPaths(env: Variables): Record<string, string> {
  // An empty list would mean the current directory.
  const trusted = (list: string) => list.split(':').filter(isTrustedPath).join(':') || '/dev/null';
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, list]) => (list && searchPaths.test(name) ? [[name, trusted(list)]] : [])),
  );
}

/** `env` for a program outside the sandbox, so that what it starts in turn can be trusted too. */
export const withTrustedPaths = <Env extends Variables>(env: Env): Env => ({ ...env, ...trustedSearchPaths(env) });

/** The absolute path of a program, by its name or its path. Undefined if there is none that can be trusted. */
export function findProgram(name: string, { PATH }: Variables = process.env): string | undefined {
  const accepts = (file: string) => isProgram(file) && isTrustedPath(file);
  return name.includes('/') ? [name].find(accepts) : findOnPath(name, PATH ?? DEFAULT_PATH, accepts);
}

/** As `findProgram`, but throws why there is none. `missing` is the error for one that is nowhere. */
export function requireProgram(name: string, env: Variables = process.env, missing?: Error): string {
  const found = findProgram(name, env);
  if (found) return found;
  const passedOver = name.includes('/') ? [name].find(isProgram) : findOnPath(name, env.PATH ?? '');
  const place = passedOver && sandboxedPlaceOf(passedOver);
  if (!place) throw missing ?? new AgtError(`${name} is not installed`);
  throw new AgtError({
    problem: `${passedOver} is where a sandbox could write, so agt does not run it`,
    fix: `Install it elsewhere, or vouch for it with \`agt trust --files ${place}\`.`,
  });
}

/** The version that a program reports. Undefined if it does not run. */
export async function versionOf(program: string): Promise<string | undefined> {
  const file = findProgram(program);
  if (!file) return undefined;
  const options = { cwd: '/', env: withTrustedPaths(process.env), timeout: VERSION_TIMEOUT_MS };
  return promisify(execFile)(file, ['--version'], options).then(
    ({ stdout }) => /\d+(\.\d+)+/.exec(stdout)?.[0],
    () => undefined,
  );
}

export const isOlder = (version: string, than: string): boolean =>
  version.localeCompare(than, 'en', { numeric: true }) < 0;
