// What a repository is in the middle of: its index, its sparse checkout, and any merge, rebase or bisection.
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Details } from '../../../storage/change-sets.ts';
import { inBatches, inspect } from '../../../system/names.ts';
import { confinedGit } from '../plumbing/confined-git.ts';
import { type Repository, readHead, readText, repositoryAt } from '../plumbing/repository.ts';
import type { Archive } from './archive.ts';
import type { Folder } from './folder.ts';
import { NO_FACTS } from './snapshot.ts';

export type GitState = Pick<Details, 'head' | 'git'>;

const STATE_FILES =
  /^(index|sharedindex\.\w+|config\.worktree|HEAD|(ORIG|REBASE|REVERT|CHERRY_PICK)_HEAD|(MERGE|BISECT)_[A-Z_]+|AUTO_MERGE|SQUASH_MSG)$/;
const STATE_DIRECTORIES = ['rebase-merge', 'rebase-apply', 'sequencer'];
const SPARSE_CHECKOUT = 'info/sparse-checkout';

/** The state that each folder's repository was last seen in. Most runs begin with the same as the one before. */
const lastSaved = new WeakMap<Folder, { stamp: string; id: string; collections: number }>();

/** Never rejects: without it, a fork starts from the commit alone. */
export async function saveGitState(folder: Folder): Promise<GitState> {
  const repository = await repositoryAt(folder.root);
  if (!repository) return {};
  return { head: await readHead(repository), git: await saveFiles(folder, repository).catch(() => undefined) };
}

async function saveFiles(folder: Folder, { own }: Repository): Promise<string> {
  const { archive } = folder;
  const found = await inBatches(await stateFilesIn(own), async (name) => ({
    name,
    file: await inspect(join(own, name)),
  }));
  const files = found.filter(({ file }) => file?.isFile());
  const stamp = files.map(({ name, file }) => `${name} ${file?.ino} ${file?.size} ${file?.ctimeMs}`).join('\n');
  const last = lastSaved.get(folder);
  if (last?.stamp === stamp && last.collections === archive.collections) return last.id;

  const tree = await archive.withScratch(async (_, git) => {
    const input = files.map(({ name }) => `${name}\0`).join('');
    const add = ['-c', 'core.compression=1', 'update-index', '--add', '--remove', '-z', '--stdin'];
    await git(add, { cwd: own, env: { GIT_WORK_TREE: own }, input });
    return (await git(['write-tree'])).output.trim();
  });
  const { id } = await archive.save({ ...NO_FACTS, tree });
  lastSaved.set(folder, { stamp, id, collections: archive.collections });
  return id;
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
  { head, git: saved }: GitState,
): Promise<void> {
  const repository = await repositoryAt(copy);
  if (!repository || !(head || saved)) return;
  const { own } = repository;
  const now = await readHead(repository);
  const hasMoved = now?.commit !== head?.commit || now?.branch !== head?.branch;
  // The copy of a copy has all that an agent wrote.
  const git = await confinedGit(copy, home, 'write');
  const invocation = { env: { GIT_DIR: own, GIT_WORK_TREE: copy, GIT_ALLOW_PROTOCOL: '' }, mayFail: true };
  if (head && hasMoved) {
    if ((await git(['read-tree', head.commit], invocation)).code !== 0) return;
    if (head.branch) await git(['symbolic-ref', 'HEAD', head.branch], invocation);
    await git(['update-ref', ...(head.branch ? [] : ['--no-deref']), 'HEAD', head.commit], invocation);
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
  if (!head && hasMoved) await git(['update-ref', '-d', 'HEAD'], invocation);
  // A rebase can finish only if its branch is still where it began.
  for (const rebase of STATE_DIRECTORIES) {
    const [branch, began] = await Promise.all(
      ['head-name', 'orig-head'].map((name) => readText(join(own, rebase, name))),
    );
    if (branch?.startsWith('refs/heads/') && began) await git(['update-ref', '--', branch, began], invocation);
  }
}
