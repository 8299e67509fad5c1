import { dirname, join, resolve } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { readOwnFile } from './files.ts';
import { realOf } from './places.ts';

function targetOf(pointer: string): string | undefined {
  const target = attempt(() => readOwnFile(pointer)?.text)?.replace(/^gitdir:/, '');
  return target && resolve(realOf(dirname(pointer)), target.trim());
}

/**
 * The checkout of which `root` is a linked worktree, or else `root`. Anybody can write a `.git` file, so the repository
 * must name the worktree in turn. No process is started, since a run waits for this.
 */
export function mainCheckoutOf(root: string): string {
  const record = targetOf(join(root, '.git'));
  const main = record && /^(.+)\/\.git\/worktrees\/[^/]+$/.exec(realOf(record))?.[1];
  const listed = main && targetOf(join(record, 'gitdir'));
  return listed && realOf(dirname(listed)) === realOf(root) ? main : root;
}
