import { realpath } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { findProgram } from '../../../system/programs.ts';
import { canMount, program, restrictions } from '../../sandbox/bubblewrap.ts';
import { type Git, git, gitThrough, gitWith } from './git.ts';
import { readText, repositoryAt } from './repository.ts';

/** What git needs in order to start. */
const SYSTEM = ['/usr', '/bin', '/lib', '/lib32', '/lib64', '/etc/ld.so.cache'];
/** Package managers that keep git's libraries outside the system's directories. */
const STORES = ['/nix/store', '/gnu/store', '/home/linuxbrew/.linuxbrew'];
/** git follows no more than this. */
const MAX_ALTERNATE_DEPTH = 5;

/**
 * A git for a copy's repository, whose config an agent may have written. It sees the system's programs, the copy, and
 * the objects that the repository at `home` borrows. Where there can be no sandbox, the agent had none to leave.
 */
export async function confinedGit(copy: string, home: string, access: 'read' | 'write'): Promise<Git> {
  const found = canMount() && findProgram('git');
  if (!found) return git;
  const file = await realpath(found);
  const original = await repositoryAt(home);
  const borrowed = original ? await alternatesOf(join(original.common, 'objects')) : [];
  const installed = [dirname(file), join(dirname(file), '../lib')];
  const readable = new Set([...SYSTEM, ...STORES, ...installed, ...borrowed]);
  const confined = gitThrough([
    program('bwrap'),
    ...restrictions,
    ...['--unshare-net', '--new-session', '--dev', '/dev'],
    ...[...readable].flatMap((path) => ['--ro-bind-try', path, path]),
    // A relocatable git, such as conda's, finds its libraries through this link.
    ...['--symlink', file, '/proc/self/exe'],
    ...[access === 'write' ? '--bind' : '--ro-bind', copy, copy],
    ...['--', file],
  ]);
  return gitWith({ PATH: `${dirname(file)}:/usr/bin:/bin` }, confined);
}

async function alternatesOf(objects: string, depth = MAX_ALTERNATE_DEPTH): Promise<string[]> {
  const listed = depth > 0 ? await readText(join(objects, 'info/alternates')) : undefined;
  const paths = (listed?.match(/^[^#\n].*/gm) ?? []).map((path) => resolve(objects, path));
  return [...paths, ...(await Promise.all(paths.map((path) => alternatesOf(path, depth - 1)))).flat()];
}
