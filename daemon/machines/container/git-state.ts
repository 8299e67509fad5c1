// Gives a mirror's repository the state of its container's, as report-history.bash prints it.
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Name, parentsOf, textOf } from '../../../system/names.ts';
import type { Git } from '../../workspaces/plumbing/git.ts';
import { type OpenRepository, resolveRef, withoutFilters } from '../../workspaces/plumbing/repository-git.ts';

/** Files of a git directory that list commits, and directories that exist while a rebase or cherry-pick is unfinished. */
const COMMIT_LISTS = ['MERGE_HEAD', 'FETCH_HEAD'];
const OPERATIONS = ['rebase-merge', 'rebase-apply', 'sequencer'];

export interface GitState {
  head: string | undefined;
  /** Null if HEAD is detached. */
  branch: string | null;
  branches: Map<Name, string>;
  /** Newest first. */
  stash: string[];
  /** Lines for `git update-index --index-info`, to apply on top of HEAD. */
  staged: string[];
  commitLists: Map<string, string[]>;
  operations: string[];
}

/** The report comes from the container, so only lines of the expected form count. */
export function parseState(report: Name): GitState {
  const idsAfter = (word: string) => report.match(new RegExp(`(?<=^${word} )[\\da-f]+$`, 'gm')) ?? [];
  const [, head, branch] = /^head ([\da-f]+) (refs\/heads\/[^ \n]+)?$/m.exec(report) ?? [];
  const branches = [...report.matchAll(/^branch ([\da-f]+) (refs\/heads\/[^ \n]+)$/gm)];
  return {
    head,
    branch: branch ? textOf(branch) : null,
    branches: new Map(branches.map(([, id = '', ref = '']) => [ref, id])),
    stash: idsAfter('stash'),
    staged: report.match(/^\d{6} [\da-f]+ [0-3]\t.+\n/gm) ?? [],
    commitLists: new Map(COMMIT_LISTS.map((name) => [name, idsAfter(name)])),
    operations: OPERATIONS.filter((name) => report.includes(`\nunfinished ${name}\n`)),
  };
}

/** The repository must have the state's objects. Branches that the state lacks stay. */
export async function adoptState({ git, own }: OpenRepository, state: GitState): Promise<void> {
  const { head, branch, staged } = state;
  await setBranches(git, state.branches);
  await setStash(git, state.stash);
  if (head) {
    await git(branch ? ['symbolic-ref', 'HEAD', branch] : ['update-ref', '--no-deref', 'HEAD', head]);
    const plain = await withoutFilters(git);
    await plain(['read-tree', '--reset', '-i', 'HEAD']);
    if (staged.length > 0) await plain(['update-index', '--index-info'], { input: staged.join('') });
  }
  for (const name of [...COMMIT_LISTS, ...OPERATIONS]) await rm(join(own, name), { recursive: true, force: true });
  for (const name of state.operations) await mkdir(join(own, name));
  for (const [name, ids] of state.commitLists) {
    if (ids.length > 0) await writeFile(join(own, name), ids.map((id) => `${id}\n`).join(''));
  }
}

export async function stashOf(git: Git): Promise<string[]> {
  if (!(await resolveRef(git, 'refs/stash'))) return [];
  return (await git(['rev-list', '--walk-reflogs', 'refs/stash', '--'])).output.match(/\w+/g) ?? [];
}

export async function keepStashAsBranches(git: Git): Promise<void> {
  await updateRefs(git, (await stashOf(git)).map(keeping));
}

/** git cannot have both `fix` and `fix/login`, so a branch that is in the way gets another name. */
async function setBranches(git: Git, branches: GitState['branches']): Promise<void> {
  if (branches.size === 0) return;
  const { output } = await git(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads']);
  const directories = new Set([...branches.keys()].flatMap(parentsOf));
  const inTheWay = [...output.matchAll(/^(\w+) (.+)$/gm)].filter(
    ([, , ref = '']) => directories.has(ref) || parentsOf(ref).some((parent) => branches.has(parent)),
  );
  await updateRefs(git, [...new Set(inTheWay.flatMap(([, id = '', ref]) => [keeping(id), `delete ${ref}`]))]);
  await updateRefs(
    git,
    [...branches].map(([ref, id]) => `update ${ref} ${id}`),
  );
}

async function setStash(git: Git, stash: string[]): Promise<void> {
  if ((await stashOf(git)).join() === stash.join()) return;
  await updateRefs(git, ['delete refs/stash']);
  for (const id of stash.toReversed()) await git(['update-ref', '--create-reflog', '-m', 'stash', 'refs/stash', id]);
}

const keeping = (commit: string) => `update refs/heads/kept-${commit.slice(0, 12)} ${commit}`;

export async function updateRefs(git: Git, commands: string[]): Promise<void> {
  const input = commands.map((command) => `${command}\n`).join('');
  if (input) await git(['update-ref', '--no-deref', '--stdin'], { input });
}
