// What a repository is in the middle of: its index, its sparse checkout, and any merge, rebase or bisection.
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Details } from '../../../storage/change-sets.ts';
import { inBatches, inspect } from '../../../system/names.ts';
import { readText } from '../plumbing/repository.ts';
import {
  headOf,
  type OpenRepository,
  openRepository,
  refFilesOf,
  resolveRef,
  stampOfFiles,
} from '../plumbing/repository-git.ts';
import type { Archive } from './archive.ts';
import type { Folder } from './folder.ts';
import { NO_FACTS } from './snapshot.ts';

export type GitState = Pick<Details, 'head' | 'git' | 'stateRefs'>;

const STATE_FILES =
  /^(index|sharedindex\.\w+|config\.worktree|HEAD|(ORIG|REBASE|REVERT|CHERRY_PICK)_HEAD|(MERGE|BISECT)_[A-Z_]+|AUTO_MERGE|SQUASH_MSG)$/;
const STATE_DIRECTORIES = ['rebase-merge', 'rebase-apply', 'sequencer'];
const SPARSE_CHECKOUT = 'info/sparse-checkout';
/** A reftable repository keeps these among its refs, and not as files. */
const STATE_REFS = ['ORIG_HEAD', 'REBASE_HEAD', 'REVERT_HEAD', 'CHERRY_PICK_HEAD', 'BISECT_HEAD'];

/** The state that each folder's repository was last seen in. Most runs begin with the same as the one before. */
const lastSaved = new WeakMap<Folder, { stamp: string; state: GitState; collections: number }>();

/** Throws if git cannot read the repository. If only the files cannot be saved, a fork starts from the commit alone. */
export async function saveGitState(folder: Folder): Promise<GitState> {
  const repository = await openRepository(folder.project);
  if (!repository) return {};
  const { own, git } = repository;
  const { archive } = folder;
  const names = await stateFilesIn(own);
  const last = lastSaved.get(folder);
  const stamp = stampOfFiles([
    ...names.map((name) => join(own, name)),
    ...refFilesOf(repository, last?.state.head?.branch),
  ]);
  if (last?.stamp === stamp && last.collections === archive.collections) return last.state;

  const [head, stateRefs, files] = await Promise.all([
    headOf(git),
    stateRefsOf(repository),
    saveFiles(archive, own, names).catch(() => undefined),
  ]);
  const state = { head, stateRefs, git: files };
  if (files) lastSaved.set(folder, { stamp, state, collections: archive.collections });
  return state;
}

async function saveFiles(archive: Archive, own: string, names: string[]): Promise<string> {
  const found = await inBatches(names, (name) => inspect(join(own, name)));
  const input = names.flatMap((name, at) => (found[at]?.isFile() ? `${name}\0` : [])).join('');
  const tree = await archive.withScratch(async (_, git) => {
    const add = ['-c', 'core.compression=1', 'update-index', '--add', '--remove', '-z', '--stdin'];
    await git(add, { cwd: own, env: { GIT_WORK_TREE: own }, input });
    return (await git(['write-tree'])).output.trim();
  });
  return (await archive.save({ ...NO_FACTS, tree })).id;
}

async function stateRefsOf({ own, git }: OpenRepository): Promise<GitState['stateRefs']> {
  if (!(await inspect(join(own, 'reftable')))) return undefined;
  return Object.fromEntries(await inBatches(STATE_REFS, async (ref) => [ref, (await resolveRef(git, ref)) ?? null]));
}

async function stateFilesIn(own: string): Promise<string[]> {
  const names = await readdir(own);
  const below = await inBatches(
    STATE_DIRECTORIES.filter((name) => names.includes(name)),
    async (directory) => (await readdir(join(own, directory))).map((name) => `${directory}/${name}`),
  );
  return [...names.filter((name) => STATE_FILES.test(name)), SPARSE_CHECKOUT, ...below.flat()];
}

/** Puts a copy's repository back as it was, so that a rival's later commits do not give the answer away. */
export async function restoreGitState(
  archive: Archive,
  home: string,
  copy: string,
  { head, git: saved, stateRefs = {} }: GitState,
): Promise<void> {
  const repository = await openRepository({ home, root: copy }, 'write');
  if (!repository || !(head || saved)) return;
  const { own, git } = repository;
  const now = await headOf(git);
  const hasMoved = now?.commit !== head?.commit || now?.branch !== head?.branch;
  if (head && hasMoved) {
    // The commit may have been pruned since, and the copy then stays on the present one.
    if (!(await resolveRef(git, `${head.commit}^{commit}`))) return;
    await git(['read-tree', head.commit]);
    if (head.branch) await git(['symbolic-ref', 'HEAD', head.branch]);
    await git(['update-ref', ...(head.branch ? [] : ['--no-deref']), 'HEAD', head.commit]);
  }
  if (!saved) return;

  const { tree } = await archive.load(saved);
  const isOwnInfo = (await inspect(join(own, 'info')))?.isDirectory();
  const present = (await readdir(own)).filter((name) => STATE_FILES.test(name) || STATE_DIRECTORIES.includes(name));
  for (const name of [...present, ...(isOwnInfo ? [SPARSE_CHECKOUT] : [])]) {
    await rm(join(own, name), { recursive: true, force: true });
  }
  await archive.withScratch(async (_, git) => {
    await git(['read-tree', tree]);
    await git(['checkout-index', '--all', '--force'], { cwd: own, env: { GIT_WORK_TREE: own } });
  });
  if (!head && hasMoved) await git(['update-ref', '-d', 'HEAD']);
  for (const [ref, commit] of Object.entries(stateRefs)) {
    await git(['update-ref', '--no-deref', ...(commit ? [ref, commit] : ['-d', ref])]);
  }
  // A rebase can finish only if its branch is still where it began.
  for (const rebase of STATE_DIRECTORIES) {
    const [branch, began] = await Promise.all(
      ['head-name', 'orig-head'].map((name) => readText(join(own, rebase, name))),
    );
    if (branch?.startsWith('refs/heads/') && began) await git(['update-ref', '--', branch, began]);
  }
}
