import { homedir } from 'node:os';
import { join } from 'node:path';
import { findPaths, type Paths } from '../../protocol/paths.ts';
import type { Scope } from '../scope.ts';
import { usualCredentials } from './credentials.ts';
import { follow, inPlace, isWithin, type Mount } from './mounts.ts';
import { locateAmong, rootMount, viewMounts } from './view.ts';

/** The sandbox has its own of each, so the machine's are out of sight. */
export const replaced = ['/dev', '/proc', '/run'];

export const expandHome = (path: string, { env }: Pick<Scope, 'env'>): string =>
  path.replace(/^~(?=\/|$)/, () => env.HOME || homedir());

/** The directory of a conversation's saved output. */
export const savedOutput = (paths: Paths, conversation: string): string =>
  join(follow([], paths.terminals), conversation);

/** What a sandboxed conversation may see and write. Both bubblewrap and the file tools go by it. */
export function sandboxLayout(paths: Paths, scope: Scope): Mount[] {
  const { conversation, config, env } = scope;
  const outside = viewMounts(conversation, false);
  const find = (path: string) => {
    try {
      return [locateAmong(outside, conversation, expandHome(path, scope)).shown];
    } catch {
      // A loop of links leads to nothing that could be shown or hidden.
      return [];
    }
  };

  // A path below a writable one is writable already, and could be swapped for a link to anywhere.
  const wanted = config.sandbox.writable.map((path) => expandHome(path, scope)).filter((path) => path.startsWith('/'));
  const roots = [rootMount(conversation).at, ...wanted.map((path) => join(path, '.'))];
  const writable = wanted
    .map((path) => join(path, '.'))
    .filter((path) => !roots.some((root) => root !== path && isWithin(root, path)))
    .flatMap(find)
    .filter((path) => !isWithin(rootMount(conversation).at, path));

  const installations = [paths, findPaths({ ...env, AGT_HOME: '' })];
  const hidden = [
    ...usualCredentials.flatMap(find).filter((path) => !wanted.flatMap(find).includes(path)),
    ...installations.flatMap(({ state, configDir, config, keys }) => [state, configDir, config, keys]).flatMap(find),
    ...[env.SSH_AUTH_SOCK, env.XDG_RUNTIME_DIR].flatMap((path) =>
      path?.startsWith('/') && path !== '/tmp' ? find(path) : [],
    ),
    ...config.sandbox.hidden.flatMap(find),
  ];
  return [
    ...replaced.map((path) => inPlace(path, 'hidden')),
    ...viewMounts(conversation, true),
    ...writable.map((path) => inPlace(path, 'write')),
    ...hidden.map((path) => inPlace(path, 'hidden')),
    inPlace(savedOutput(paths, conversation.id), 'read'),
  ];
}
