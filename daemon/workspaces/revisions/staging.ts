// Turns a snapshot's files into a tree of the person's repository, as `git add` would.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Name } from '../../../system/names.ts';
import { splitRecords } from '../plumbing/git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { filesIn } from '../snapshots/delta.ts';
import { type Snapshot, unseenIn } from '../snapshots/snapshot.ts';
import { type PersonsGit, writeTree } from './persons-git.ts';

/** The files by which git decides what to add, and how. */
const RULE_FILE = /(^|\/)\.git(attributes|ignore)$/;

export interface Staging {
  commit: string | undefined;
  snapshot: Snapshot;
  names: Name[];
  /** If given, files that are not among these obey the ignore rules. */
  tracked?: Set<Name>;
}

/** The tree of `commit`, with the files in `names` as the snapshot has them, and those that were left out as ignored. */
export async function stage(
  archive: Archive,
  repository: PersonsGit,
  { commit, snapshot, names, tracked }: Staging,
): Promise<{ tree: string; ignored: Name[] }> {
  const held = await filesIn(archive.git, snapshot.tree);
  const isUnseen = unseenIn(snapshot);
  const isUntracked = (name: Name) => tracked?.has(name) === false;
  const present = names.filter((name) => held.has(name));
  const absent = names.filter((name) => !held.has(name) && (!isUnseen(name) || isUntracked(name)));
  const rules = [...held.keys()].filter((name) => RULE_FILE.test(name));

  return repository.withScratch(async (scratch, plain) => {
    const directory = join(scratch, 'files');
    const tmp = join(scratch, 'tmp');
    await Promise.all([mkdir(directory), mkdir(tmp)]);
    const git = await repository.withFilters(plain, tmp);
    await archive.checkOut(
      [...present, ...rules].map((name) => [name, held.get(name)]),
      directory,
    );
    const here = { cwd: directory, env: { GIT_WORK_TREE: directory } };
    const update = (options: string[], some: Name[]) =>
      git(['update-index', ...options, '-z', '--stdin'], {
        ...here,
        input: some.map((name) => `${name}\0`).join(''),
      });

    const { output } = await git(['ls-files', '-z', '--others', '--ignored', '--exclude-standard'], here);
    const isIgnored = new Set(splitRecords(output).filter(isUntracked));
    const ignored = present.filter((name) => isIgnored.has(name));
    const added = present.filter((name) => !isIgnored.has(name));
    if (commit) await git(['read-tree', commit]);
    await update(['--force-remove'], [...absent, ...ignored]);
    await update(['--add', '--replace'], added);
    return { tree: await writeTree(git, here), ignored };
  });
}
