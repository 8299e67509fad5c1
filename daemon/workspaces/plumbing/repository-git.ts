// Asks git about a project's own repository, whose config may name programs. Only plumbing commands go through it.
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { AgtError, attempt } from '../../../base/errors.ts';
import type { GitHead } from '../../../storage/change-sets.ts';
import { textOf } from '../../../system/names.ts';
import { confinedGit } from './confined-git.ts';
import { type Git, git, gitWith, splitRecords } from './git.ts';
import { type Repository, repositoryAt } from './repository.ts';

export interface OpenRepository extends Repository {
  /** Runs no hook or monitor, and fetches nothing. In a copy it is confined. */
  git: Git;
}

/** The repository whose top is `directory`, if any. `root` is the person's directory `home`, or a copy of it. */
export async function openRepository(
  { home, root }: { home: string; root: string },
  access: 'read' | 'write' = 'read',
  directory = root,
): Promise<OpenRepository | undefined> {
  const repository = await repositoryAt(directory);
  if (!repository) return undefined;
  const env = { GIT_DIR: repository.own, GIT_WORK_TREE: directory, GIT_ALLOW_PROTOCOL: '' };
  const run = gitWith(env, root === home ? git : await confinedGit(root, home, access));
  return { ...repository, git: (args, invocation) => run(['-C', directory, ...args], invocation) };
}

/** The output of a command that exits 1 to say that there is none. Any other failure throws. */
export async function outputIfAny(run: Git, args: string[]): Promise<string | undefined> {
  const { code, output, errors } = await run(args, { mayFail: true });
  if (code !== 0 && code !== 1) throw new AgtError(`git failed: ${textOf(errors).trim().split('\n')[0]}`);
  return code === 0 ? output.replace(/\n$/, '') : undefined;
}

/** The commit that a ref names, if the ref exists. */
export const resolveRef = (run: Git, ref: string): Promise<string | undefined> =>
  outputIfAny(run, ['rev-parse', '--quiet', '--verify', ref]);

/** The branch that is checked out, which need not have a commit yet. Null if HEAD is detached. */
export async function branchOf(run: Git): Promise<string | null> {
  const branch = await outputIfAny(run, ['symbolic-ref', '--quiet', 'HEAD']);
  return branch === undefined ? null : textOf(branch);
}

/** Undefined before the first commit. Throws if git cannot tell. */
export async function headOf(run: Git): Promise<GitHead | undefined> {
  const [branch, commit] = await Promise.all([branchOf(run), resolveRef(run, 'HEAD')]);
  return commit === undefined ? undefined : { branch, commit };
}

/** Writing an index makes git read recently changed files again, through the filters that its config names. */
export async function withoutFilters(run: Git): Promise<Git> {
  const listed = await outputIfAny(run, ['config', '-z', '--name-only', '--get-regexp', '^filter\\.']);
  const keys = splitRecords(listed ?? '').map(textOf);
  const blanks = keys.flatMap((key, at) => [
    [`GIT_CONFIG_KEY_${at}`, key],
    [`GIT_CONFIG_VALUE_${at}`, ''],
  ]);
  return gitWith({ GIT_CONFIG_COUNT: String(keys.length), ...Object.fromEntries(blanks) }, run);
}

/** Changes whenever one of these files does. It saves asking git again, and is never taken for the answer. */
export function stampOfFiles(paths: (string | Buffer)[]): string {
  const stats = paths.map((path) => attempt(() => lstatSync(path, { throwIfNoEntry: false })));
  return stats.map((file) => file && `${file.ino} ${file.size} ${file.ctimeMs}`).join();
}

/** The files that git rewrites when HEAD moves, a merge begins or ends, or the stash changes. */
export function refFilesOf({ own, common }: Repository, branch: string | null | undefined): string[] {
  return [
    ...['HEAD', 'logs/HEAD', 'MERGE_HEAD', 'reftable/tables.list'].map((name) => join(own, name)),
    ...['logs/refs/stash', ...(branch ? [branch] : []), ...(own === common ? [] : ['reftable/tables.list'])].map(
      (name) => join(common, name),
    ),
  ];
}
