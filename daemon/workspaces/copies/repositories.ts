// Gives a new copy git directories of its own, so that no commit there reaches the original.
import { mkdir, readdir, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { inspect } from '../../../system/names.ts';
import { isWithin } from '../../../system/paths.ts';
import { findRepositories } from '../../../system/tree/uncommitted.ts';
import { type CopyOptions, copyDirectory } from '../plumbing/copying.ts';
import { git } from '../plumbing/git.ts';
import { type Repository, readText, repositoryAt } from '../plumbing/repository.ts';
import { branchOf, openRepository, resolveRef } from '../plumbing/repository-git.ts';
import type { Project } from '../snapshots/project.ts';

/** What a repository's main worktree keeps in the shared git directory, and a linked worktree must not get. */
const OF_MAIN_WORKTREE = ['index', 'modules', 'logs/HEAD', 'info/sparse-checkout', 'config.worktree'];
const OPERATION_STATE = /^([A-Z_]+|rebase-.*|sequencer)$/;
/** The bulk of a git directory, which the worktrees of one repository share. */
const STORES = ['objects', 'lfs'];

/** Detaches every repository in a fresh copy of `source`, and returns their directories. */
export async function detachRepositories(source: Project, copy: string, options: CopyOptions): Promise<string[]> {
  const top = await repositoryAt(source.root);
  const directories = await findRepositories(copy);
  /** For each git directory of the original, the one in the copy that has its objects. */
  const stores = new Map<string, string>();
  const linked: { original: Repository; from: string; to: string }[] = [];
  for (const to of directories) {
    const from = join(source.root, relative(copy, to));
    const [original, copied] = await Promise.all([repositoryAt(from), repositoryAt(to)]);
    if (!original) {
      // The sandbox keeps an empty one as a mount point.
      await rmdir(join(to, '.git')).catch(() => {});
    } else if (copied && copied.own === copied.common && isWithin(copy, copied.own)) {
      await cutTies(copied.own, copy);
      stores.set(original.common, copied.own);
    } else {
      await rm(join(to, '.git'), { recursive: true });
      // An agent can write a `.git` file that names any repository, also one that its sandbox hides.
      const isGenuine = to === copy || (await belongsTo(original, from, top?.common ?? source.root));
      if (isGenuine) linked.push({ original, from, to });
    }
  }
  for (const { original, from, to } of linked) {
    const store = stores.get(original.common);
    await embed(original, join(to, '.git'), store, options);
    if (!store) stores.set(original.common, join(to, '.git'));
    if (await inspect(join(original.own, 'reftable'))) await copyHead(source, from, copy, to);
  }
  return directories;
}

async function belongsTo({ own }: Repository, directory: string, topGitDirectory: string): Promise<boolean> {
  const backlink = await readText(join(own, 'gitdir'));
  return isWithin(topGitDirectory, own) || resolve(own, backlink ?? '.') === join(directory, '.git');
}

/**
 * Turns a linked worktree, or a submodule whose git directory lies elsewhere, into an ordinary repository. If the copy
 * has its objects already, in the git directory `store`, it borrows them.
 */
async function embed({ own, common }: Repository, dotGit: string, store: string | undefined, options: CopyOptions) {
  const copyExcept = (from: string, names: string[]) =>
    copyDirectory(from, dotGit, { ...options, except: names.map((name) => join(from, name)) });
  const isLinked = own !== common;
  const operationState = (await readdir(common)).filter((name) => OPERATION_STATE.test(name));
  const ofMain = isLinked ? [...OF_MAIN_WORKTREE, ...operationState] : [];
  await copyExcept(common, ['worktrees', ...ofMain, ...(store ? STORES : [])]);
  if (isLinked) await copyExcept(own, ['commondir', 'gitdir', 'locked', 'reftable']);
  if (store) {
    // Relative paths hold wherever the copy is mounted, and in a copy of it.
    const objects = join(dotGit, 'objects');
    await mkdir(join(objects, 'info'), { recursive: true });
    await writeFile(join(objects, 'info/alternates'), `${relative(objects, join(store, 'objects'))}\n`);
    await configure(dotGit, 'lfs.storage', relative(dotGit, join(store, 'lfs')));
  }
  await configure(dotGit, '--unset-all', 'core.worktree');
  await configure(dotGit, 'core.bare', 'false');
  await cutTies(dotGit, dirname(dotGit));
}

/** With reftable, a linked worktree keeps HEAD in tables of its own, which cannot be laid over the shared ones. */
async function copyHead(source: Project, from: string, copy: string, to: string): Promise<void> {
  const original = await openRepository(source, 'read', from);
  const copied = await openRepository({ home: source.home, root: copy }, 'write', to);
  if (!original || !copied) return;
  const [branch, commit] = await Promise.all([branchOf(original.git), resolveRef(original.git, 'HEAD')]);
  if (branch) await copied.git(['symbolic-ref', 'HEAD', branch]);
  else if (commit) await copied.git(['update-ref', '--no-deref', 'HEAD', commit]);
}

/** Removes what ties a copied git directory to the original's worktrees and running programs. */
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
