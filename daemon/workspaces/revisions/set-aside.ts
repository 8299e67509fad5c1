// Keeps an undo or a rewind from using up a run whose changes are in a stash or on a branch, since they may come back.
import { AgtError } from '../../../base/errors.ts';
import type { ChangeSet } from '../../../storage/change-sets.ts';
import { listNames, type Name, textOf } from '../../../system/names.ts';
import { existing } from '../plumbing/queries.ts';
import { openRepository } from '../plumbing/repository-git.ts';
import type { Folder } from '../snapshots/folder.ts';
import { readRefs } from '../snapshots/repository-state.ts';
import { type Delta, differingNames } from '../snapshots/snapshot.ts';
import type { Draft } from '../writing/draft.ts';

/** Keeps git's command line short. `isSetAside` needs to find only one of the files. */
const MAX_SOUGHT_PATHS = 100;

/** Refuses changes that are set aside. An undo also refuses if none is left at all, where a rewind has the transcript to cut. */
export const requirePresent =
  (folder: Folder, changeSets: ChangeSet[], what: string, command: 'undo' | 'rewind') =>
  async (draft: Draft, merged: Delta[]) => {
    const reverted = new Set([...draft.changes.map(({ name }) => name), ...draft.skipped, ...draft.uncertain]);
    const absent = netChangesIn(merged).filter((name) => !reverted.has(name));
    const isFruitless = command === 'undo' && draft.changes.length === 0;
    if (absent.length === 0) {
      const branch = isFruitless && (await branchWithWorkOf(folder, changeSets));
      if (!branch) return;
      throw new AgtError(
        `Nothing was changed: ${what} left its work in commits on the branch ${branch}, and undo moves no branch. Take them back with git. \`agt undo --force\` counts the run as undone.`,
      );
    }
    // If git cannot say where they went, they may well be in a stash.
    if (!isFruitless && !(await isSetAside(folder, absent, changeSets[0]?.started ?? 0).catch(() => true))) return;
    throw new AgtError(
      `Nothing was changed: what ${what} did to ${listNames(absent)} is not there now. If it is stashed or on another branch, bring it back and ${command} again. If it is gone for good, \`agt ${command} --force\` counts it as undone.`,
    );
  };

/** The files that these deltas leave with other content than they began with. */
function netChangesIn(deltas: Delta[]): Name[] {
  const changes = deltas.flatMap(({ changes }) => changes).filter(({ blind }) => !blind);
  const first = new Map(changes.toReversed().map(({ name, from }) => [name, from]));
  const last = new Map(changes.map(({ name, to }) => [name, to]));
  return differingNames(first, last);
}

/** Whether a stash entry or another branch has changes to one of these files, made since `time`. */
async function isSetAside({ project }: Folder, names: Name[], time: number): Promise<boolean> {
  const repository = await openRepository(project);
  const refs = repository && (await readRefs(repository.git));
  if (!repository || !refs?.commit) return false;
  const elsewhere = ['--branches', ...refs.stashes.map(({ commit }) => commit), `^${refs.commit}`];
  const limits = ['--max-count=1', '--full-history', `--max-age=${Math.floor(time / 1000)}`];
  const paths = names.slice(0, MAX_SOUGHT_PATHS).map(textOf);
  const { output } = await repository.git(['--literal-pathspecs', 'rev-list', ...limits, ...elsewhere, '--', ...paths]);
  return output !== '';
}

/** A branch that has a commit which these change sets made and then left behind. */
export async function branchWithWorkOf({ project }: Folder, changeSets: ChangeSet[]): Promise<string | undefined> {
  const left = changeSets
    .flatMap(({ state, details }) => (state === 'applied' && details.repositories) || [])
    .flatMap(({ top, left = [] }) => (top === '' ? left : []));
  const repository = left.length > 0 && (await openRepository(project));
  if (!repository) return undefined;
  const filters = (await existing(repository.git, left)).map((commit) => `--contains=${commit}`);
  if (filters.length === 0) return undefined;
  const { output } = await repository.git([
    'for-each-ref',
    '--count=1',
    '--format=%(refname:short)',
    ...filters,
    'refs/heads',
  ]);
  return textOf(output.trim()) || undefined;
}
