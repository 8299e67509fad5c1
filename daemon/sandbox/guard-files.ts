// The files that guard the person, or are run for them, and lie where an agent works. They are read-only in the
// sandbox, and a file tool's write to one asks.

import { statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import { traceLinks } from '../../system/links.ts';
import { isWithin, mayBeWithin, programPath } from '../../system/paths.ts';
import { isHomeSetUp } from '../../system/sandboxed-places.ts';
import { isRemote } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { scriptsOf } from '../resources/hook-scripts.ts';
import type { Hook } from '../resources/hooks.ts';
import { setUpNames } from '../resources/places.ts';
import { codeRunBy } from '../resources/project-code.ts';
import { resourcesOf } from '../resources/resources.ts';
import { gitProgramsAt } from './git-programs.ts';
import { addedDirectories, copyMount, rootMount, shownWorkspace, viewMounts } from './locate.ts';
import { makeMissing } from './mount-options.ts';
import { inPlace, type Mount, mountOver, realPath, tryLstat } from './mounts.ts';

/** Folders of a set-up that hold work, or text for a model. */
const ordinaryFolders = ['skills', 'commands', 'worktrees'];

/** Paths are as the conversation's shells see them, and need not exist. */
export interface GuardFiles {
  paths: string[];
  /** Those of them in which git looks for hooks. */
  gitHooks: string[];
  /** The daemon's paths of the files that these were worked out from, and their state at the time. */
  sources: string[];
  version: string;
}

const known = new WeakMap<Scope, Promise<GuardFiles>>();

/** They are looked for once in a run, and again when a script or git's config changes, as in a switch of branch. */
export async function guardFilesOf(core: Pick<Core, 'paths' | 'store'>, scope: Scope): Promise<GuardFiles> {
  const earlier = known.get(scope);
  const last = await earlier?.catch(() => undefined);
  if (last && versionOf(last.sources) === last.version) return last;
  const latest = known.get(scope);
  const found = latest && latest !== earlier ? latest : find(core, scope);
  known.set(scope, found);
  return found;
}

const versionOf = (files: string[]): string =>
  files.map((file) => attempt(() => statSync(file, { throwIfNoEntry: false }))?.ctimeMs).join();

async function find(core: Pick<Core, 'paths' | 'store'>, scope: Scope): Promise<GuardFiles> {
  const { conversation, config, env } = scope;
  const resources = resourcesOf(core, scope);
  const workspace = shownWorkspace(conversation);
  const shown = (path: string) => resources.pathIn(workspace, path);
  const added = addedDirectories(conversation);
  const directories = [...resources.places.project.map(({ directory }) => shown(directory)), ...added];
  const startUp = [...config.shell.init, env.BASH_ENV ?? []].flat().map((path) => expandHome(path, homeOf(scope)));
  // A copy's repository is the agent's own, and nothing outside the sandbox obeys it.
  const repositories = [...(conversation.origin === null ? [workspace] : []), ...added];
  const gits = (await Promise.all(repositories.map((each) => gitProgramsAt(each, env)))).flatMap((git) => git ?? []);

  const scriptsOfHooks = (hooks: Hook[]) =>
    hooks.flatMap((hook) => {
      const around = { cwd: resources.places.workspace, env: { ...env, ...resources.variablesFor(hook) } };
      return scriptsOf(hook, around).map(shown);
    });
  const ofGuards = scriptsOfHooks(resources.activeHooks().filter(({ event }) => event === 'PreToolUse'));
  const scripts = [
    ...ofGuards,
    ...scriptsOfHooks(resources.activeHooks().filter(({ event }) => event !== 'PreToolUse')),
    ...startUp.flatMap((path) => codeRunBy(['.', path], { cwd: workspace, env }).scripts),
    ...gits.flatMap(({ programs, top }) =>
      programs.flatMap(({ command }) => codeRunBy(command, { cwd: top, env }).scripts),
    ),
  ];
  // Python looks for every module beside the script first, and a folder of hooks holds their helpers and lists.
  const withFolder = [
    ...ofGuards.filter((path) => path.endsWith('.py')),
    ...scripts.filter((path) => /hooks\/[^/]+$/.test(path)),
  ];
  const folders = withFolder.map(dirname);
  const paths = [
    ...directories.flatMap((directory) => setUpNames.map((name) => join(directory, name))),
    join(rootMount(conversation).at, '.git'),
    // A skill can have hooks too.
    ...[...resources.settings(), ...resources.activeHooks()].map(({ path }) => shown(path)),
    ...scripts,
    ...startUp.map((path) => resolve(workspace, path)),
    ...[...folders, ...gits.flatMap(({ obeyed }) => obeyed), dirname(programPath('agt')), process.execPath].filter(
      (path) => !directories.some((directory) => isWithin(path, directory)),
    ),
  ];
  const view = viewMounts(conversation, false);
  const configs = [join(workspace, '.git/config'), ...gits.flatMap(({ obeyed }) => obeyed)];
  const sources = [...new Set([...configs, ...scripts])].map((path) => realPath(view, path));
  const gitHooks = gits.flatMap(({ obeyed: [hooks] }) => hooks ?? []);
  return { paths: [...new Set(paths)], gitHooks, sources, version: versionOf(sources) };
}

const ordinaryIn = (path: string): string[] =>
  /\/\.(claude|agents)$/.test(path) ? ordinaryFolders.map((name) => join(path, name)) : [];

/** Where a guard file really is among `mounts`, and the links that lead there. */
const trace = (mounts: Mount[], path: string) =>
  attempt(() => traceLinks(path, (shown) => realPath(mounts, shown))) ?? { end: path, links: [] };

/** Settings and hooks are often links out of a set-up's folder, to files that other agents share. */
const withSettings = (path: string): string[] =>
  ordinaryIn(path).length > 0
    ? [
        path,
        ...['settings.json', 'settings.local.json', 'hooks.json', 'hooks', 'agents'].map((name) => join(path, name)),
      ]
    : [path];

/** The mounts that make these files read-only, and the paths that no mount can guard: links, and missing files. `.git` has mounts of its own. */
export function guardMounts(layout: Mount[], { paths, gitHooks }: GuardFiles): { mounts: Mount[]; exposed: string[] } {
  const isWritable = (mounts: Mount[], path: string) => {
    const { access, at } = mountOver(mounts, path);
    return access === 'write' && at !== '/tmp';
  };
  const mounts = [...layout];
  const exposed: string[] = [];
  const add = (at: string, access: Mount['access']) => mounts.push({ at, from: realPath(layout, at), access });
  // git would run a hook from a directory that appeared later.
  makeMissing(
    gitHooks
      .filter((path) => isWritable(layout, path) && !path.includes('/.git/'))
      .map((path) => inPlace(path, 'write')),
  );
  for (const path of paths.flatMap(withSettings).sort((a, b) => a.length - b.length)) {
    const { end, links } = trace(layout, path);
    exposed.push(...links.filter((link) => isWritable(mounts, link)));
    if (!isWritable(mounts, end) || mountOver(mounts, end).at === end || /\/\.git(\/|$)/.test(end)) continue;
    if (!tryLstat(realPath(layout, end))) {
      if (!exposed.some((other) => other !== end && isWithin(other, end) && !links.includes(other))) exposed.push(end);
      continue;
    }
    add(end, 'read');
    for (const folder of ordinaryIn(end)) if (tryLstat(realPath(layout, folder))?.isDirectory()) add(folder, 'write');
  }
  return { mounts: mounts.slice(layout.length), exposed };
}

/** Whether a file tool's write to `shown` would change a guard file, or make one. */
export async function isGuardFile(core: Pick<Core, 'paths' | 'store'>, scope: Scope, shown: string): Promise<boolean> {
  const { conversation } = scope;
  const workspace = shownWorkspace(conversation);
  const parts = shown.split('/');
  const above = parts.map((_, at) => parts.slice(0, at + 1).join('/'));
  const named = above.filter(
    (path, at) => !isWithin(path, workspace) && setUpNames.includes(parts[at]?.toLowerCase() ?? ''),
  );
  const view = viewMounts(conversation, false);
  const listed = (await guardFilesOf(core, scope)).paths.flatMap(withSettings);
  const holds = (path: string) =>
    mayBeWithin(path, shown) && !isWithin(path, workspace) && !ordinaryIn(path).some((each) => isWithin(each, shown));
  const home = homeOf(scope);
  const isAtHome = !isHomeSetUp(home, workspace) && !copyMount(conversation) && isHomeSetUp(home, shown);
  return (
    isAtHome || [...named, ...listed.map((path) => (isRemote(conversation) ? path : trace(view, path).end))].some(holds)
  );
}
