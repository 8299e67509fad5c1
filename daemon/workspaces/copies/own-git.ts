import { readdir, rm, rmdir } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { inspect, textOf } from '../../../system/names.ts';
import { isWithin } from '../../../system/paths.ts';
import { runProgram } from '../../../system/run-program.ts';
import { type Copying, copyDirectory } from '../plumbing/copying.ts';
import { git, splitRecords } from '../plumbing/git.ts';
import { type Repository, readText, repositoryAt } from '../plumbing/repository.ts';

/** Makes every repository in a fresh copy of `source` its own, so that no commit there reaches the original. */
export async function detachRepositories(source: string, copy: string, copying: Copying): Promise<void> {
  const { output } = await runProgram('find', [copy, '-name', '.git', '-prune', '-print0'], { mayFail: true });
  const top = await repositoryAt(source);
  for (const dotGit of splitRecords(output).map(textOf)) {
    const directory = join(source, relative(copy, dirname(dotGit)));
    const original = await repositoryAt(directory);
    if (!original) {
      // The sandbox keeps an empty one as a mount point.
      await rmdir(dotGit).catch(() => {});
      continue;
    }
    const copied = await repositoryAt(dirname(dotGit));
    if (copied && copied.own === copied.common && isWithin(copy, copied.own)) {
      await cutTies(copied.own, copy);
      continue;
    }
    await rm(dotGit, { recursive: true });
    // An agent can write a `.git` file that names any repository, also one that its sandbox hides.
    const isGenuine = directory === source || (await belongsTo(original, directory, top?.common ?? source));
    if (isGenuine) await embed(original, dotGit, copying);
  }
}

async function belongsTo({ own }: Repository, directory: string, topGitDirectory: string): Promise<boolean> {
  const backlink = await readText(join(own, 'gitdir'));
  return isWithin(topGitDirectory, own) || resolve(own, backlink ?? '.') === join(directory, '.git');
}

/** Turns a linked worktree, or a submodule whose git directory lies elsewhere, into an ordinary repository. */
async function embed({ own, common }: Repository, dotGit: string, copying: Copying): Promise<void> {
  const notShared = own === common ? [] : ['index', 'modules', 'logs/HEAD', 'info/sparse-checkout', 'config.worktree'];
  const ofOtherWorktree = /^([A-Z_]+|rebase-.*|sequencer)$/;
  const stateOfOther = own === common ? [] : (await readdir(common)).filter((name) => ofOtherWorktree.test(name));
  const except = ['worktrees', ...notShared, ...stateOfOther].map((name) => join(common, name));
  await copyDirectory(common, dotGit, { ...copying, except });
  if (own !== common) {
    const links = ['commondir', 'gitdir', 'locked'].map((name) => join(own, name));
    await copyDirectory(own, dotGit, { ...copying, except: links });
  }
  await configure(dotGit, '--unset-all', 'core.worktree');
  await configure(dotGit, 'core.bare', 'false');
  await cutTies(dotGit, dirname(dotGit));
}

async function cutTies(gitDirectory: string, copy: string): Promise<void> {
  for (const name of ['worktrees', 'index.lock', 'HEAD.lock', 'gc.pid']) {
    await rm(join(gitDirectory, name), { recursive: true, force: true });
  }
  const worktree = (await readText(join(gitDirectory, 'config')))?.match(/^\s*worktree\s*=\s*"?(.+?)"?$/im)?.[1];
  if (worktree && !isWithin(copy, resolve(gitDirectory, worktree))) {
    await configure(gitDirectory, '--unset-all', 'core.worktree');
  }
}

async function configure(gitDirectory: string, ...args: string[]): Promise<void> {
  const file = join(gitDirectory, 'config');
  if ((await inspect(file))?.isFile()) await git(['config', '--file', file, ...args], { mayFail: true });
}
