import { mkdirSync, readFileSync, readlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { followLinks } from '../../system/links.ts';
import { Fatal } from '../core/halt.ts';
import { program } from './bubblewrap.ts';
import { replaced } from './layout.ts';
import { follow, inPlace, type Mount, mountOver, realPath, tryLstat } from './mounts.ts';

const FIRST_DESCRIPTOR = 10;

/**
 * Takes paths, then `--` and a command. It opens each on the next descriptor, and checks that no link led elsewhere.
 * Otherwise a running sandbox could swap a directory for a link at the last moment, and have its target mounted.
 */
const OPEN_AND_RUN = `__agt_readlink=$1 __agt_fd=${FIRST_DESCRIPTOR} __agt_wanted=() __agt_open=(); shift
until [[ $1 == -- ]]; do
  eval "exec $__agt_fd<\\"\\$1\\"" || exit
  __agt_wanted+=("$1") __agt_open+=("/proc/self/fd/$((__agt_fd++))"); shift
done
IFS=$'\\n'; shift
[[ $("$__agt_readlink" "\${__agt_open[@]}") == "\${__agt_wanted[*]}" ]] && exec "$@"
echo 'agt-sandbox: a file that it protects was replaced by a link' >&2; exit 126`;

export interface MountTools {
  /** A file to lay over those that are hidden. */
  empty: string;
  /** The bash with which to open what is mounted inside a writable directory, if bubblewrap takes descriptors. */
  bash?: string;
}

/** bubblewrap's options for these mounts, and an argv prefix for bubblewrap itself. */
export function mountOptions(wanted: Mount[], { empty, bash }: MountTools): { prefix: string[]; options: string[] } {
  const made: Mount[] = [];
  const opened: string[] = [];
  const isRootWritable = wanted.some(({ at, access }) => at === '/' && access === 'write');
  const options = [isRootWritable ? '--bind' : '--ro-bind', '/', '/'];
  // Deferred, because mount points below a directory cannot be created once it is read-only.
  const last: string[] = [];

  function bind({ at, from, access }: Mount, under: Mount): void {
    const option = access === 'write' ? '--bind' : '--ro-bind';
    const canBeSwapped = under.access === 'write' && under.at !== '/tmp' && from === realPath([under], at);
    if (bash && canBeSwapped) options.push(`${option}-fd`, String(FIRST_DESCRIPTOR + opened.push(from) - 1), at);
    else options.push(under.isListing ? `${option}-try` : option, from, at);
  }

  for (const mount of inOrder(wanted)) {
    const { at, from, access, isListing } = mount;
    const under = mountOver(made, at);
    const real = access === 'hidden' ? realPath(made, at) : from;
    const there = tryLstat(real);
    if (!there || (access === 'hidden' && (under.access === 'hidden' || !canReach(real)))) continue;
    if (under.isListing && there.isSymbolicLink()) {
      if (access !== 'hidden') options.push('--symlink', readlinkSync(from), at);
      continue;
    }
    if (under.access === 'write' && follow(made, at) !== at) {
      throw new Fatal(
        `The sandbox cannot start: a symbolic link is in the way of ${at}. Remove it from ${under.from}.`,
      );
    }
    if (under.access === 'write' && under.at !== '/tmp' && access !== 'write') {
      for (const pin of parentMounts(under, at)) {
        bind(pin, under);
        made.push(pin);
      }
    }
    made.push(mount);
    if (at === '/') continue;
    if (at === '/dev') options.push('--dev', at);
    else if (at === '/proc') options.push('--proc', at, '--ro-bind', '/proc/sys', '/proc/sys');
    else if (isListing || (access === 'hidden' && there.isDirectory())) {
      options.push('--tmpfs', at);
      last.push('--remount-ro', at);
    } else if (access === 'hidden') options.push('--ro-bind', empty, at);
    else bind(mount, under);
  }
  const opener = bash && opened.length > 0 && [bash, '--norc', '-pc', OPEN_AND_RUN, 'agt-sandbox', program('readlink')];
  return { prefix: opener ? [...opener, ...opened, '--'] : [], options: [...options, ...last] };
}

/**
 * Whether a sandbox could get to `path`. Root's has no capabilities, so unlike the daemon it cannot enter another user's
 * private directory, and neither can bubblewrap, to hide something there.
 */
function canReach(path: string): boolean {
  if (process.getuid?.() !== 0 || path === '/') return true;
  const { uid = 0, gid = 0, mode = 0 } = tryLstat(dirname(path)) ?? {};
  const search = uid === 0 ? 0o100 : gid === process.getgid?.() || process.getgroups?.().includes(gid) ? 0o010 : 0o001;
  return (mode & search) !== 0 && canReach(dirname(path));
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
