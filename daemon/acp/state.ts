// In a sandbox, a directory of the conversation's takes the place of each of the agent's own. The person's set-up is
// mounted in it read-only, at the paths by which their hooks name it, and by which Codex knows the hooks that they trust.
import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { AgtError, attempt } from '../../base/errors.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import { followLinks } from '../../system/links.ts';
import { isWithin } from '../../system/paths.ts';
import type { Scope } from '../core/scope.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { type Mount, tryLstat } from '../sandbox/mounts.ts';
import { type Login, pathOf, type StateDirectory } from './catalog/row.ts';
import { agentDirectory, stateDirectory } from './directories.ts';
import { recordsAmong, startRecord } from './hook-records.ts';
import { readText, replaceFile } from './settings.ts';

/** Each costs a mount. A real directory has a few dozen. */
const MAX_SHOWN = 1000;

/** Private for every agent: histories, logs, caches, databases and locks. */
const usuallyPrivate =
  /^(\.git|\.?tmp|logs?|history|(.*[-_])?cache(\.json)?)$|\.(jsonl|log|tmp|lock(\..*)?|(sqlite|db)(-\w+)?)$/;
const scriptName = /\.(\w*sh|py|[cm]?[jt]s|rb|pl)$/;

export interface PrivateState {
  env: Environment;
  mounts: Mount[];
  logins: { login: Login; persons: string; own: string }[];
}

export function privateState(scope: Scope, directories: StateDirectory[], env: Environment): PrivateState {
  const state: PrivateState = { env: {}, mounts: [], logins: [] };
  const { id } = scope.conversation;
  for (const directory of directories) {
    const { variable, below = '', isCommon, login, copies } = directory;
    const named = pathOf(directory, env);
    if (isCommon) {
      const linked = below ? [below, 'git'] : [];
      state.env[variable] = linkingTo(dirname(named), linked, join(agentDirectory(id), variable));
      if (!below) continue;
    } else if (!below) state.env[variable] = named;
    const persons = followLinks(named);
    const own = join(stateDirectory(id), variable);
    for (const path of [persons, own]) mkdirSync(path, { recursive: true, mode: 0o700 });
    removeMountPoints(own);
    state.mounts.push({ at: persons, from: own, access: 'write' }, ...setUpMounts(scope, directory, persons, own));
    for (const [name, text] of Object.entries(copies?.(env, shownWorkspace(scope.conversation)) ?? {})) {
      rmSync(join(own, name), { force: true, recursive: true });
      if (text !== undefined) replaceFile(join(own, name), text);
    }
    if (login) state.logins.push({ login, persons, own });
  }
  return state;
}

/** bubblewrap leaves an empty, read-only file wherever it mounted one. The agent would read that if the person's is gone. */
function removeMountPoints(own: string): void {
  for (const name of readdirSync(own)) {
    const stats = tryLstat(join(own, name));
    if (stats?.isFile() && stats.size === 0 && !(stats.mode & 0o200)) rmSync(join(own, name));
  }
}

function setUpMounts(scope: Scope, directory: StateDirectory, persons: string, own: string): Mount[] {
  const workspace = shownWorkspace(scope.conversation);
  const hidden = scope.config.sandbox.hidden.map((path) =>
    followLinks(resolve(workspace, expandHome(path, homeOf(scope)))),
  );
  const isPrivate = (name: string) =>
    usuallyPrivate.test(name) ||
    directory.private?.test(name) ||
    (directory.login && name.startsWith(directory.login.file));
  const entries = readdirSync(persons);
  const kept = entries.filter(isPrivate);
  const setUp = entries.filter((name) => !isPrivate(name));
  const isInReach = (name: string) => {
    const from = sourceOf(join(persons, name), workspace);
    if (!from || (isWithin(workspace, from) && !isWithin(persons, from))) return false;
    const covers = (path: string) => isWithin(path, from) && !isWithin(path, persons);
    return !hidden.some(covers);
  };
  const data = directory.hookData?.filter((name) => setUp.includes(dirname(name))) ?? [];
  const records = [...recordsAmong(setUp, persons), ...data].filter(isInReach);
  // A read-only mount has no room for a new mount point.
  for (const name of data.filter(isInReach)) attempt(() => mkdirSync(join(persons, name)));
  const shown = [
    ...setUp.filter((name) => !records.includes(name)),
    ...scriptsIn([...kept, ...records], directory, persons),
  ];
  if (shown.length + records.length > MAX_SHOWN)
    throw new AgtError(`${persons} has over ${MAX_SHOWN} entries, too many for a sandbox. Move some into a folder.`);
  // A guard that cannot write its log may fail before it has judged.
  for (const name of kept) if (/^logs?$/.test(name)) attempt(() => mkdirSync(join(own, name)));
  const overRecords = records.flatMap((name): Mount[] => {
    const isNested = name.includes('/');
    // What is mounted from lies where no sandbox could swap it for a link.
    const from = join(isNested ? `${own}-records` : own, name);
    startRecord(join(persons, name), from);
    return isNested ? [{ at: join(persons, name), from, access: 'write' }] : [];
  });
  const overSetUp = shown.flatMap((name): Mount | [] => {
    const at = join(persons, name);
    const from = sourceOf(at, workspace);
    const stats = from && tryLstat(from);
    if (!stats || !(stats.isFile() || stats.isDirectory()) || at === workspace) return [];
    if (hidden.includes(at) || hidden.includes(from)) return [];
    makeRoom(own, name, stats.isDirectory());
    return { at, from, access: 'read' };
  });
  return [...overSetUp, ...overRecords];
}

/** Makes the directories above a mount point. Whatever else an earlier sandbox left on the way goes, a link above all. */
function makeRoom(top: string, below: string, isDirectory: boolean): void {
  if (below.includes('/')) {
    makeRoom(top, dirname(below), true);
    mkdirSync(join(top, dirname(below)), { recursive: true });
  }
  const there = tryLstat(join(top, below));
  if (there && !(isDirectory ? there.isDirectory() : there.isFile())) rmSync(join(top, below), { recursive: true });
}

/** Where an entry's links lead, unless one of them lies in the workspace, where a sandbox could point it at a secret. */
function sourceOf(path: string, workspace: string): string | undefined {
  let passesWorkspace = false;
  const note = (step: string) => {
    passesWorkspace ||= isWithin(workspace, step) && tryLstat(step)?.isSymbolicLink() === true;
    return step;
  };
  const source = attempt(() => followLinks(path, note));
  return source && passesWorkspace && !isWithin(workspace, source) ? undefined : source;
}

/** The scripts inside these entries that the person's hooks name. */
function scriptsIn(entries: string[], { hookFiles = [] }: StateDirectory, persons: string): string[] {
  const text = hookFiles.map((name) => readText(join(persons, name))).join('\n');
  const named = (text.match(/(\/[\w.@+-]+)+/g) ?? []).flatMap((path) => {
    const parts = path.split('/');
    return parts.includes('..')
      ? []
      : parts.flatMap((part, at) => (entries.includes(part) ? parts.slice(at).join('/') : []));
  });
  return [...new Set(named)].filter((name) => {
    const stats = tryLstat(join(persons, name));
    return stats?.isFile() && (scriptName.test(name) || stats.mode & 0o100);
  });
}

/** Makes `directory`, with links to these entries of `persons`. Whatever a sandbox left in their place goes. */
function linkingTo(persons: string, names: string[], directory: string): string {
  makeRoom(dirname(directory), basename(directory), true);
  mkdirSync(directory, { recursive: true });
  for (const name of names) {
    rmSync(join(directory, name), { force: true, recursive: true });
    symlinkSync(join(persons, name), join(directory, name));
  }
  return directory;
}
