// A sandbox keeps the mounts and the network that it started with. These say when a new one would differ.

import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { homeOf } from '../../system/home.ts';
import { followLinks } from '../../system/links.ts';
import { isWithin } from '../../system/paths.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { type GuardFiles, guardFilesOf } from './guard-files.ts';
import { notableInHome } from './home-mounts.ts';
import { sandboxLayout } from './layout.ts';
import { addedDirectories, below, ownDirectories, viewMounts } from './locate.ts';
import { type Mount, realPath } from './mounts.ts';

/** Differs between two scopes if a sandbox that was started for one does not fit the other. */
export const sandboxTerms = ({ conversation, config }: Scope): string =>
  JSON.stringify([config.sandbox.network ?? 'ask', addedDirectories(conversation), config.sandbox.writable]);

const known = new WeakMap<GuardFiles, string[]>();

/**
 * As `sandboxTerms`, and different too once a hidden or guarded file has been made or replaced, since no mount covers the
 * new one.
 */
export async function shellTerms(core: Pick<Core, 'paths' | 'store'>, scope: Scope, denied: Mount[]): Promise<string> {
  const guards = await guardFilesOf(core, scope);
  const covered = known.get(guards) ?? coveredPaths(core, scope, guards);
  known.set(guards, covered);
  const shown = hashOf([sandboxTerms(scope), ...identitiesOf(notableInHome(homeOf(scope)))]);
  const guarded = identitiesOf([...covered, ...denied.map(({ from }) => from)]);
  return `${shown} ${hashOf([...denied.map(({ access }) => access), ...guarded])}`;
}

/** Whether shells with these terms hide and guard the same files. */
export const guardSameFiles = (one = '', other = ''): boolean => one.split(' ')[1] === other.split(' ')[1];

const hashOf = (parts: string[]) => createHash('sha256').update(parts.join()).digest('base64');

const identitiesOf = (paths: string[]): string[] =>
  paths.flatMap((path) => {
    const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
    return stats ? `${stats.ino}@${stats.birthtimeMs}` : [];
  });

function coveredPaths(core: Pick<Core, 'paths' | 'store'>, scope: Scope, guards: GuardFiles): string[] {
  const home = followLinks(homeOf(scope));
  const hidden = sandboxLayout(core, scope).filter(({ access }) => access === 'hidden');
  const view = viewMounts(scope.conversation, false);
  const own = ownDirectories(scope.conversation, false);
  const guarded = guards.paths.filter((path) => below(own, path) !== undefined);
  const isCovered = (path: string) =>
    dirname(path) === home ||
    hidden.some(({ at }) => at !== path && isWithin(at, path) && below(own, path) === undefined);
  return [...hidden.map(({ at }) => at), ...guarded]
    .filter((path) => !isCovered(path) && !/\/\.git\//.test(path))
    .map((path) => realPath(view, path));
}
