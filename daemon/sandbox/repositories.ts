// git runs what a repository's hooks and config name, so whoever can write to one can run code as the person.

import { mkdirSync, readFileSync, rmdirSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { followLinks } from '../../system/links.ts';
import { textOf } from '../../system/names.ts';
import { isWithin } from '../../system/paths.ts';
import { findProgram } from '../../system/programs.ts';
import { runProgram } from '../../system/run-program.ts';
import { setUpNames } from '../resources/places.ts';
import { tryLstat } from './mounts.ts';

/** Bounds the breadth-first search for nested repositories to about 0.2 s. Submodules are found without it. */
const MAX_DIRECTORIES = 10_000;
/** Each repository found is a mount, and bubblewrap's start-up time grows with the square of their number. */
const MAX_FOUND = 100;
/** Enough for a million files on a busy machine. */
const LISTING_TIMEOUT_MS = 60_000;
/** A `.git` file holds one path. */
const MAX_POINTER_BYTES = 4096;

/**
 * The real paths below `root` that git trusts, and the set-ups of its subdirectories. `root/.git` is among them: if there
 * is none, an empty one is made.
 */
export async function findGitPaths(root: string): Promise<string[]> {
  const [linked, named] = await Promise.all([submodules(root), findNamed(root, ['.git', ...setUpNames])]);
  const nested = named.filter((path) => dirname(path) !== root);
  reserveGit(root);
  // A submodule that is not checked out has no `.git` to protect, and git would enter one that appeared.
  const entries = [root, ...linked].map((path) => (tryLstat(join(path, '.git')) ? join(path, '.git') : path));
  const all = [...entries, ...nested].flatMap((path) => [followLinks(path), ...gitDirectories(path)]);
  return [...new Set(all)].filter((path) => path !== root && isWithin(root, path));
}

/** Creates an empty `.git`, which git ignores, because a read-only mount needs an existing path. */
export function reserveGit(root: string): void {
  try {
    mkdirSync(join(root, '.git'));
  } catch {
    // `.git` exists already, or the sandbox could not create it either.
  }
}

export function unreserveGit(root: string): void {
  try {
    rmdirSync(join(root, '.git'));
  } catch {
    // `.git` is not empty, so it is a real repository and stays.
  }
}

/** The parts of the repository that `root` belongs to which lie outside it: a work tree above, or a linked git directory. */
export function enclosingRepository(root: string): { tree?: string; git: string[] } {
  for (let tree = root; tree !== '/' && tree !== '/tmp'; tree = dirname(tree)) {
    const git = gitDirectories(join(tree, '.git'));
    if (git.length > 0)
      return { tree: tree === root ? undefined : tree, git: git.filter((path) => !isWithin(root, path)) };
  }
  return { git: [] };
}

/** The git directory that a `.git` is or points to, and the one that it shares with other worktrees. */
export function gitDirectories(entry: string): string[] {
  const own = pointer(entry) ?? followLinks(entry);
  return [own, pointer(join(own, 'commondir')) ?? own].filter((path) => tryLstat(join(path, 'HEAD')));
}

/** The branch that a directory's repository is on: null for a detached HEAD, and undefined if that is not known. */
export function currentBranch(directory: string): string | null | undefined {
  for (let tree = directory; tree !== '/' && tree !== '/tmp'; tree = dirname(tree)) {
    const entry = join(tree, '.git');
    const head = smallText(join(pointer(entry) ?? entry, 'HEAD'));
    if (head === undefined) continue;
    const branch = head.match(/^ref: refs\/heads\/(.{1,250})/)?.[1] ?? null;
    // A repository with a reftable keeps its real HEAD elsewhere.
    return branch === '.invalid' ? undefined : branch;
  }
  return undefined;
}

function smallText(file: string): string | undefined {
  const found = tryLstat(file);
  return found?.isFile() && found.size <= MAX_POINTER_BYTES ? attempt(() => readFileSync(file, 'utf8')) : undefined;
}

function pointer(file: string): string | undefined {
  const target = smallText(file)?.replace(/^gitdir:/, '');
  return target === undefined ? undefined : followLinks(resolve(dirname(file), target.trim()));
}

async function submodules(root: string): Promise<string[]> {
  const { tree = root, git } = enclosingRepository(root);
  if (git.length === 0 && gitDirectories(join(tree, '.git')).length === 0) return [];
  if (!findProgram('git')) return [];
  const repository = ['-c', 'core.fsmonitor=false', `--git-dir=${tree}/.git`, `--work-tree=${tree}`];
  const limits = { cwd: root, timeout: LISTING_TIMEOUT_MS, mayFail: true };
  const { output } = await runProgram('git', [...repository, 'ls-files', '--stage', '-z'], limits);
  return [...output.matchAll(/(?:^|\0)160000 [^\t]*\t([^\0]+)/g)].map(([, path = '']) => join(root, textOf(path)));
}

/** The `.git` of each repository in `root`. */
export const nestedRepositories = (root: string): Promise<string[]> => findNamed(root, ['.git']);

/** The entries of these names below `root`, those of the first name first. */
async function findNamed(root: string, names: string[]): Promise<string[]> {
  const found: string[] = [];
  let level = [root];
  for (let left = MAX_DIRECTORIES; level.length > 0 && left > 0; ) {
    const listings = level.slice(0, left).map((path) => readdir(path, { withFileTypes: true }).catch(() => []));
    left -= level.length;
    const entries = (await Promise.all(listings)).flat();
    const pathsOf = (chosen: typeof entries) => chosen.map(({ parentPath, name }) => join(parentPath, name));
    found.push(...pathsOf(entries.filter((entry) => names.includes(entry.name) && !entry.isSymbolicLink())));
    level = pathsOf(entries.filter((entry) => entry.isDirectory() && !['.git', 'node_modules'].includes(entry.name)));
  }
  return found.sort((a, b) => names.indexOf(basename(a)) - names.indexOf(basename(b))).slice(0, MAX_FOUND);
}
