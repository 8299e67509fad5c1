import { resolve } from 'node:path';
import { expandHome, homeOf } from '../../system/home.ts';
import { findPaths, isWithin } from '../../system/paths.ts';
import type { Core } from '../core/core.ts';
import { usualCredentials } from '../core/credential-paths.ts';
import type { Scope } from '../core/scope.ts';
import { outputDirectory } from '../core/terminal-keys.ts';
import { locateAmong, rootMount, shownWorkspace, viewMounts } from './locate.ts';
import { inPlace, type Mount } from './mounts.ts';
import { skillMounts } from './skill-mounts.ts';

/** Directories that the sandbox gets its own version of, hiding the machine's. */
export const replaced = ['/dev', '/proc', '/run'];

/** What a sandboxed conversation may see and write. Both bubblewrap and the file tools go by it. */
export function sandboxLayout(core: Pick<Core, 'paths' | 'store'>, scope: Scope): Mount[] {
  const { paths } = core;
  const { conversation, config, env } = scope;
  const outside = viewMounts(conversation, false);
  const find = (path: string) => {
    try {
      return [locateAmong(outside, conversation, expandHome(path, homeOf(scope))).shown];
    } catch {
      // The path is a symlink loop, so there is nothing to mount or hide.
      return [];
    }
  };

  const root = rootMount(conversation).at;
  const opened = config.sandbox.writable.map((path) =>
    resolve(shownWorkspace(conversation), expandHome(path, homeOf(scope))),
  );
  // Skip paths below a writable one: they are writable already, and the agent could swap one for a symlink to anywhere.
  const writable = opened
    .filter((path) => ![root, ...opened].some((other) => other !== path && isWithin(other, path)))
    .flatMap(find)
    .filter((path) => !isWithin(root, path));

  const credentials = usualCredentials.filter((path) => !opened.includes(expandHome(path, homeOf(scope))));
  const session = [env.SSH_AUTH_SOCK ?? '', env.XDG_RUNTIME_DIR ?? ''].filter((path) => /^\/(?!tmp\/?$)./.test(path));
  // Hide agt's default directories too, in case this daemon runs under AGT_HOME.
  const own = [paths, findPaths({ ...env, AGT_HOME: '' })].flatMap((each) => [
    each.state,
    each.configDir,
    each.config,
    each.keys,
  ]);
  const hidden = [...credentials, ...session, ...own, ...config.sandbox.hidden].flatMap(find);
  const layout = [
    ...replaced.map((path) => inPlace(path, 'hidden')),
    ...viewMounts(conversation, true),
    ...writable.map((path) => inPlace(path, 'write')),
    ...hidden.map((path) => inPlace(path, 'hidden')),
    inPlace(outputDirectory(paths, conversation.id), 'read'),
  ];
  return [...layout, ...skillMounts(core, scope, layout)];
}
