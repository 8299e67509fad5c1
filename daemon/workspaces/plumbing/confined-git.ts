import { realpath } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { findProgram } from '../../../system/programs.ts';
import { canMount, program, restrictions } from '../../sandbox/bubblewrap.ts';
import { type Git, git, gitThrough } from './git.ts';
import { readText, repositoryAt } from './repository.ts';

/** What git needs in order to start. */
const SYSTEM = ['/usr', '/bin', '/lib', '/lib32', '/lib64', '/etc/ld.so.cache', '/nix/store', '/gnu/store'];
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
  const readable = [...new Set([...SYSTEM, ...installed, ...borrowed])].flatMap((path) => [
    '--ro-bind-try',
    path,
    path,
  ]);
  return gitThrough([
    program('bwrap'),
    ...[...restrictions, '--unshare-net', '--new-session', '--dev', '/dev', ...readable],
    ...[access === 'write' ? '--bind' : '--ro-bind', copy, copy, '--', file],
  ]);
}

async function alternatesOf(objects: string, depth = MAX_ALTERNATE_DEPTH): Promise<string[]> {
  const listed = depth > 0 ? await readText(join(objects, 'info/alternates')) : undefined;
  const paths = (listed?.match(/^[^#\n].*/gm) ?? []).map((path) => resolve(objects, path));
  return [...paths, ...(await Promise.all(paths.map((path) => alternatesOf(path, depth - 1)))).flat()];
}
