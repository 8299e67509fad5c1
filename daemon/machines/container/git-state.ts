// The state of a mirror's repository, and how it is made like the one that report-history.bash prints in the container.
import { createHash } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Name, parentsOf, textOf } from '../../../system/names.ts';
import type { Git } from '../../workspaces/plumbing/git.ts';
import { intendToAdd } from '../../workspaces/plumbing/intent-to-add.ts';
import { reflogOf } from '../../workspaces/plumbing/reflog.ts';
import { type OpenRepository, resolveRef, withoutFilters } from '../../workspaces/plumbing/repository-git.ts';
import { stagedIn } from '../../workspaces/snapshots/repository-state.ts';

/** How much of a container's reflog is fetched. Each new entry takes a git process. */
export const MAX_MOVES = 200;

/** Files of a git directory that list commits, and directories that exist while a rebase or cherry-pick is unfinished. */
const COMMIT_LISTS = ['MERGE_HEAD', 'FETCH_HEAD'];
const OPERATIONS = ['rebase-merge', 'rebase-apply', 'sequencer'];

/** An entry of HEAD's reflog. `tag` tells it from the others. */
interface Move {
  commit: string;
  message: string;
  tag: string;
}

export interface GitState {
  head: string | undefined;
  /** Null if HEAD is detached. */
  branch: string | null;
  branches: Map<Name, string>;
  /** Newest first. */
  stash: string[];
  /** Newest first. */
  moves: Move[];
  /** Lines for `git update-index --index-info`, to apply on top of HEAD. */
  staged: string[];
  /** The files of `git add -N`. */
  intended: Name[];
  commitLists: Map<string, string[]>;
  operations: string[];
}

/** The report comes from the container, so only lines of the expected form count. */
export function parseState(report: Name): GitState {
  const idsAfter = (word: string) => report.match(new RegExp(`(?<=^${word} )[\\da-f]+$`, 'gm')) ?? [];
  const [, head, branch] = /^head ([\da-f]+) (refs\/heads\/[^ \n]+)?$/m.exec(report) ?? [];
  const branches = [...report.matchAll(/^branch ([\da-f]+) (refs\/heads\/[^ \n]+)$/gm)];
  const moves = [...report.matchAll(/^move ([\da-f]+) \S+ ?([^\0\n]*)$/gm)].slice(0, MAX_MOVES);
  return {
    moves: moves.map(([line, commit = '', message = ''], at) => {
      // Two entries of one second can be alike, so the tag covers the one before too.
      const hash = createHash('sha1').update(`${line}${moves[at + 1]?.[0]}`);
      return { commit, message: textOf(message), tag: `[${hash.digest('hex').slice(0, 8)}]` };
    }),
    head,
    branch: branch ? textOf(branch) : null,
    branches: new Map(branches.map(([, id = '', ref = '']) => [ref, id])),
    stash: idsAfter('stash'),
    staged: report.match(/^\d{6} [\da-f]+ [0-3]\t.+\n/gm) ?? [],
    intended: report.match(/(?<=^intended\t)[^\0\n]+/gm) ?? [],
    commitLists: new Map(COMMIT_LISTS.map((name) => [name, idsAfter(name)])),
    operations: OPERATIONS.filter((name) => report.includes(`\nunfinished ${name}\n`)),
  };
}

/** The repository must have the state's objects. Branches that the state lacks stay. */
export async function adoptState({ git, own }: OpenRepository, state: GitState): Promise<void> {
  const { head, branch, staged } = state;
  await replayMoves(git, state.moves);
  await setBranches(git, state.branches);
  await setStash(git, state.stash);
  if (head) {
    await git(branch ? ['symbolic-ref', 'HEAD', branch] : ['update-ref', '--no-deref', 'HEAD', head]);
    const plain = await withoutFilters(git);
    await plain(['read-tree', '--reset', '-i', 'HEAD']);
    if (staged.length > 0) await plain(['update-index', '--index-info'], { input: staged.join('') });
    await intendToAdd(plain, dirname(own), state.intended);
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

/** Adds the entries that the mirror's reflog lacks. By them, undo and pick tell the agent's commits from those it pulled. */
async function replayMoves(git: Git, moves: Move[]): Promise<void> {
  if (moves.length === 0) return;
  const logged = (await resolveRef(git, 'HEAD')) ? await reflogOf(git, 'HEAD', MAX_MOVES) : [];
  const known = moves.findIndex(({ tag }) => logged.some(({ message }) => message.endsWith(tag)));
  for (const { commit, message, tag } of (known === -1 ? moves : moves.slice(0, known)).toReversed()) {
    await git(['update-ref', '--no-deref', '--create-reflog', '-m', `${message || 'commit'} ${tag}`, 'HEAD', commit]);
  }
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

/** What an undo may change in a mirror's repository. */
export interface Staging {
  staged: Awaited<ReturnType<typeof stagedIn>>;
  stash: string[];
}

export async function stagingOf(git: Git): Promise<Staging> {
  const [head = null, stash] = await Promise.all([resolveRef(git, 'HEAD'), stashOf(git)]);
  return { staged: await stagedIn(git, head), stash };
}

/** The entries that were set between two states of an index, as receive-index.bash reads them. */
export function restaged(before: Staging, after: Staging): string[] {
  const earlier = new Map(before.staged.map(({ name, entry }) => [name, entry]));
  const unstaged = before.staged.map(({ name, committed }): [Name, string] => [name, committed ?? 'deleted']);
  const later = new Map([...unstaged, ...after.staged.map(({ name, entry }): [Name, string] => [name, entry])]);
  return [...later].flatMap(([name, entry]) =>
    entry === earlier.get(name) || entry === 'unmerged' ? [] : `${entry}\t${textOf(name)}\0`,
  );
}
