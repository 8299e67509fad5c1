// Snapshots do not heed the person's global ignore file, so they can hold a `.env` that no diff should show.
import { isAbsolute } from 'node:path';
import type { Name } from '../../../system/names.ts';
import { runProgram } from '../../../system/run-program.ts';
import { GIT_TIMEOUT_MS, type Git, NO_HOOKS } from '../plumbing/git.ts';
import { indexOf } from '../plumbing/queries.ts';
import { repositoryAt } from '../plumbing/repository.ts';

/** The untracked files among `names` that the global ignore file covers. */
export async function globallyIgnored(home: string, names: Name[]): Promise<Name[]> {
  const repository = names.length > 0 && (await repositoryAt(home));
  if (!repository) return [];
  // Unlike agt's other gits, this one must read the person's own config.
  const { PATH = '', HOME = '', XDG_CONFIG_HOME = '' } = process.env;
  const env = { PATH, HOME, XDG_CONFIG_HOME, GIT_DIR: repository.own, GIT_ALLOW_PROTOCOL: '' };
  const git: Git = (args, invocation) =>
    runProgram('git', [...NO_HOOKS, ...args], { cwd: home, env, timeout: GIT_TIMEOUT_MS, ...invocation });
  const input = names.map((name) => `./${name}\0`).join('');
  // It exits 1 if it finds none.
  const { output } = await git(['check-ignore', '--no-index', '--verbose', '-z', '--stdin'], { input, mayFail: true });
  const ignored = [...output.matchAll(/([^\0]+)\0\d+\0([^\0]+)\0\.\/([^\0]+)\0/g)]
    .filter(([, source = '']) => isAbsolute(source) && !source.endsWith('/info/exclude'))
    .flatMap(([, , pattern = '', name = '']) => (pattern.startsWith('!') ? [] : name));
  if (ignored.length === 0) return [];
  const { tracked } = await indexOf(git);
  return ignored.filter((name) => !tracked.has(name));
}
