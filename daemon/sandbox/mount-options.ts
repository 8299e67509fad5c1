import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { AgtError } from '../../base/errors.ts';
import { followLinks } from '../../system/links.ts';
import { replaced } from './layout.ts';
import { follow, inPlace, type Mount, mountOver, realPath, tryLstat } from './mounts.ts';

/** bubblewrap's options for these mounts. `empty` is a file to lay over those that are hidden. */
export function mountOptions(wanted: Mount[], empty: string): string[] {
  const made: Mount[] = [];
  const options = [
    wanted.some(({ at, access }) => at === '/' && access === 'write') ? '--bind' : '--ro-bind',
    '/',
    '/',
  ];
  const last: string[] = [];

  for (const mount of inOrder(wanted)) {
    const { at, from, access } = mount;
    const under = mountOver(made, at);
    const there = tryLstat(access === 'hidden' ? realPath(made, at) : from);
    if (!there || (access === 'hidden' && under.access === 'hidden')) continue;
    if (under.access === 'write' && follow(made, at) !== at) {
      throw new AgtError(
        `The sandbox cannot start: a symbolic link is in the way of ${at}. Remove it from ${under.from}.`,
      );
    }
    if (under.access === 'write' && under.at !== '/tmp' && access !== 'write') {
      for (const pin of parentMounts(under, at)) {
        options.push('--bind', pin.from, pin.at);
        made.push(pin);
      }
    }
    made.push(mount);
    if (at === '/') continue;
    if (at === '/dev') options.push('--dev', at);
    else if (at === '/proc') options.push('--proc', at, '--ro-bind', '/proc/sys', '/proc/sys');
    else if (access !== 'hidden') options.push(access === 'write' ? '--bind' : '--ro-bind', from, at);
    else if (there.isDirectory()) {
      options.push('--tmpfs', at);
      // Deferred, because mount points below this directory cannot be created once it is read-only.
      last.push('--remount-ro', at);
    } else options.push('--ro-bind', empty, at);
  }
  return [...options, ...last];
}

/** Sorts parents before children, and keeps the last mount given for each path. */
function inOrder(mounts: Mount[]): Mount[] {
  const byPath = new Map(mounts.map((mount) => [mount.at, mount]));
  return [...byPath.values()].sort((a, b) => a.at.length - b.at.length);
}

/**
 * Bind mounts for each directory above `path`. A mount point cannot be renamed, but its parents can, which would let
 * another directory take its path. Mounting each parent on itself prevents that.
 */
function parentMounts(under: Mount, path: string): Mount[] {
  const parent = dirname(path);
  if (parent.length <= under.at.length) return [];
  return [...parentMounts(under, parent), { at: parent, from: realPath([under], parent), access: 'write' }];
}

/** Mounts that hide every Unix socket now in use, because a read-only mount does not stop `connect`. */
export function coveredSockets(mounts: Mount[]): Mount[] {
  const named = readFileSync('/proc/net/unix', 'utf8').match(/(?<=\d )\/.*$/gm) ?? [];
  return [...new Set(named)]
    .filter((path) => tryLstat(path)?.isSocket())
    .map((path) => followLinks(path))
    .filter((path) => mountOver(mounts, path).access === 'read')
    .map((path) => inPlace(path, 'hidden'));
}

/** What ordinary programs need from `/run`: the resolver's settings, and on NixOS and Guix the programs themselves. */
export function neededFromRun(): Mount[] {
  return [followLinks('/etc/resolv.conf'), '/run/current-system', '/run/opengl-driver']
    .filter((path) => replaced.includes(`/${path.split('/')[1]}`))
    .map((at) => ({ at, from: followLinks(at), access: 'read' }));
}

/** Makes the writable directories that do not exist yet, such as a cache. */
export function makeMissing(mounts: Mount[]): void {
  for (const { from } of mounts.filter(({ from, access }) => access === 'write' && !tryLstat(from))) {
    try {
      mkdirSync(from, { recursive: true });
    } catch {
      // The person could not create the directory either, so the sandbox goes without it.
    }
  }
}
