import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { isWithin } from '../../system/paths.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { isSecretFile } from '../core/secret-files.ts';
import { type Resources, resourcesOf } from '../resources/resources.ts';
import { shownWorkspace } from './locate.ts';
import { inPlace, type Mount, mountOver } from './mounts.ts';

/** Bounds the search for secret files. A folder that it has not been through stays hidden. */
const MAX_DIRECTORIES = 5000;

type Files = Pick<Core, 'paths' | 'store'>;

/** The skills' folders, as the conversation's shells see them. */
export function skillFoldersOf(core: Files, scope: Scope): string[] {
  const resources = resourcesOf(core, scope);
  return resources.skills().items.map(({ folder }) => resources.pathIn(shownWorkspace(scope.conversation), folder));
}

const known = new WeakMap<Resources, Mount[]>();

/** Shows the skills that `layout` hides, such as those in `~/.claude`, without their secret files. */
export function skillMounts(core: Files, scope: Scope, layout: Mount[]): Mount[] {
  const resources = resourcesOf(core, scope);
  const isOutOfSight = (folder: string) => {
    const { access, at } = mountOver(layout, folder);
    return access === 'hidden' || at === '/tmp';
  };
  const make = () => {
    // One mount for a whole `skills` folder, since each costs a terminal's start a millisecond or more.
    const folders = skillFoldersOf(core, scope)
      .filter(isOutOfSight)
      .map((folder) => (basename(dirname(folder)) === 'skills' ? dirname(folder) : folder));
    const isListed = (folder: string) =>
      scope.config.sandbox.hidden.some((path) => isWithin(resources.places.expand(path), folder));
    const shown = [...new Set(folders)].filter((folder) => !isListed(folder));
    const { secret, unsearched } = search(shown);
    return [
      ...shown.map((path) => inPlace(path, 'read')),
      ...[...secret, ...unsearched].map((path) => inPlace(path, 'hidden')),
    ];
  };
  const mounts = known.get(resources) ?? make();
  known.set(resources, mounts);
  return mounts;
}

function search(folders: string[]): { secret: string[]; unsearched: string[] } {
  const queue = [...folders];
  const secret: string[] = [];
  for (const [at, directory] of queue.entries()) {
    if (at === MAX_DIRECTORIES) break;
    for (const entry of attempt(() => readdirSync(directory, { withFileTypes: true })) ?? []) {
      const path = join(directory, entry.name);
      if (entry.isSymbolicLink() || entry.name === 'node_modules' || entry.name === 'site-packages') continue;
      if (entry.name === '.git' || isSecretFile(entry.name)) secret.push(path);
      else if (entry.isDirectory()) queue.push(path);
    }
  }
  return { secret, unsearched: queue.slice(MAX_DIRECTORIES) };
}
