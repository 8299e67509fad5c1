import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export type Paths = ReturnType<typeof findPaths>;

/** Where agt keeps things. Nothing depends on `XDG_RUNTIME_DIR`, which differs between logins. */
export function findPaths(env: NodeJS.ProcessEnv = process.env) {
  const xdg = (value: string | undefined, fallback: string) =>
    join(value && isAbsolute(value) ? value : join(env.HOME || homedir(), fallback), 'agt');
  const home = env.AGT_HOME ? resolve(env.AGT_HOME) : undefined;
  const configDir = home ?? xdg(env.XDG_CONFIG_HOME, '.config');
  const state = home ?? xdg(env.XDG_STATE_HOME, '.local/state');
  return {
    /** `AGT_HOME` made absolute, if it is set. */
    home,
    configDir,
    config: join(configDir, 'config.toml'),
    state,
    keys: join(state, 'keys.json'),
    database: join(state, 'agt.db'),
    daemon: serverPaths(state, 'daemon'),
    host: serverPaths(state, 'pty-host'),
    attachments: join(state, 'attachments'),
    caches: join(state, 'caches'),
    exchanges: join(state, 'exchanges'),
    terminals: join(state, 'terminals'),
    sandboxes: join(state, 'sandboxes'),
    sandboxedPlaces: join(state, 'sandboxed-places.json'),
    snapshots: join(state, 'snapshots'),
    workspaces: join(state, 'workspaces'),
  };
}

export type ServerName = 'daemon' | 'pty-host';
export type ServerPaths = ReturnType<typeof serverPaths>;

function serverPaths(state: string, name: ServerName) {
  const base = join(state, name);
  return { name, socket: `${base}.sock`, lock: `${base}.lock`, log: `${base}.log` };
}

type ProgramName = 'agt' | 'decoder' | 'machine' | 'port-relay' | 'proxy-listener' | 'worker' | ServerName;

/** The built file of one of agt's programs. */
export function programPath(name: ProgramName, extension = 'js'): string {
  return join(dirname(fileURLToPath(import.meta.url)), `${name}.${extension}`);
}

/** Whether `path` is `directory` or lies below it. Both are absolute and normal. */
export const isWithin = (directory: string, path: string): boolean =>
  path === directory || path.startsWith(directory === '/' ? '/' : `${directory}/`);

/** As `isWithin`, for a guard: on a Mac's disk, another case or Unicode form names the same file. */
export function mayBeWithin(directory: string, path: string): boolean {
  const fold = (text: string) => text.normalize('NFD').toUpperCase().toLowerCase();
  return isWithin(fold(directory), fold(path));
}
