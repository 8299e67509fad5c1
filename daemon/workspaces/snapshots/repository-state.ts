// A repository's HEAD, index and stash, as a checkpoint records them.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { IndexEntry, Stash } from '../../../storage/change-sets.ts';
import { inBatches, inspect, type Name, pathOf, textOf } from '../../../system/names.ts';
import { contentOf, EMPTY_FILE, type Git, splitRecords, type Version } from '../plumbing/git.ts';
import { emptyTreeOf } from '../plumbing/queries.ts';
import { reflogOf } from '../plumbing/reflog.ts';
import { branchOf, type OpenRepository, refFilesOf, resolveRef, stampOfFiles } from '../plumbing/repository-git.ts';

/** More than anyone looks through. Older entries are not put back. */
const MAX_STASHES = 200;

/** In a repository that uses SHA-1, and in one that uses SHA-256. */
const EMPTY_BLOBS = [contentOf(EMPTY_FILE), createHash('sha256').update('blob 0\0').digest('hex')];

interface Refs {
  branch: string | null;
  /** Null before the first commit. */
  commit: string | null;
  /** The newest line of HEAD's reflog, from which later moves are read. */
  reflog: string | null;
  /** Whether a merge or a cherry-pick waits to be committed. */
  isPending: boolean;
  /** Newest first. */
  stashes: Stash[];
}

export interface RepositoryState extends Refs {
  /** The entries of the index that differ from HEAD. */
  staged: [Name, IndexEntry][];
}

/** git failed. The stamp still shows whether HEAD may have moved between two checkpoints. */
export interface Unreadable {
  stamp: string;
}

export const isMerging = ({ isPending, staged }: RepositoryState): boolean =>
  isPending || staged.some(([, entry]) => entry === 'unmerged');

/** Follows one repository. While its files stay as they were, a look costs a few `lstat` calls and starts no git. */
export class RepositoryMonitor {
  #refs: { stamp: string; value: Refs } | undefined;
  #last: { stamp: string; state: RepositoryState | Unreadable } | undefined;

  constructor(readonly repository: OpenRepository) {}

  /** The same object for as long as nothing changes. With `retry`, an earlier failure is not taken as final. */
  async state(retry: boolean): Promise<RepositoryState | Unreadable> {
    const { own, git } = this.repository;
    const branch = this.#refs?.value.branch;
    const refsStamp = stampOfFiles(refFilesOf(this.repository, branch));
    const stamp = `${refsStamp} ${stampOfFiles([join(own, 'index')])}`;
    if (this.#last?.stamp === stamp && !(retry && 'stamp' in this.#last.state)) return this.#last.state;
    try {
      if (this.#refs?.stamp !== refsStamp) this.#refs = { stamp: refsStamp, value: await readRefs(git) };
      const { value: refs } = this.#refs;
      // The stamp must cover the branch's own file.
      if (refs.branch !== branch) return await this.state(retry);
      const staged = (await stagedIn(git, refs.commit)).map(({ name, entry }): [Name, IndexEntry] => [name, entry]);
      this.#last = { stamp, state: { ...refs, staged } };
    } catch {
      this.#last = { stamp, state: { stamp: refsStamp } };
    }
    return this.#last.state;
  }
}

export async function readRefs(git: Git): Promise<Refs> {
  const [branch, [commit = null, merged, picked, stash]] = await Promise.all([
    branchOf(git),
    inBatches(['HEAD', 'MERGE_HEAD', 'CHERRY_PICK_HEAD', 'refs/stash'], (ref) => resolveRef(git, ref)),
  ]);
  const [[newest], stashes] = await Promise.all([
    commit ? reflogOf(git, 'HEAD', 1) : [],
    stash ? reflogOf(git, 'refs/stash', MAX_STASHES) : [],
  ]);
  return {
    branch,
    commit,
    reflog: newest?.line ?? null,
    isPending: (merged ?? picked) !== undefined,
    stashes: stashes.map(({ commit, message }) => ({ commit, message: textOf(message) })),
  };
}

/** The entries of the index that differ from `commit`, each with the version that the commit has. */
export async function stagedIn(git: Git, commit: string | null) {
  const base = commit ?? (await emptyTreeOf(git));
  const changes = await rawDiff(git, ['diff-index', '--cached', base]);
  // An entry of `git add -N` looks like an empty file, so git is asked again only if there is one.
  const isEmpty = (version?: Version) => version !== undefined && EMPTY_BLOBS.includes(contentOf(version));
  const real = changes.some(({ to }) => isEmpty(to))
    ? await rawDiff(git, ['diff-index', '--cached', '--ita-invisible-in-index', base])
    : [];
  const emptyFiles = new Set(real.filter(({ to }) => isEmpty(to)).map(({ name }) => name));
  return changes.map(({ name, from, to, isUnmerged }) => ({
    name,
    committed: from,
    entry: isUnmerged ? 'unmerged' : isEmpty(to) && !emptyFiles.has(name) ? 'intended' : (to ?? 'deleted'),
  }));
}

/** The files that differ between two commits, by the repository's own ids. Null is the time before any commit. */
export const changesBetween = async (git: Git, from: string | null, to: string) =>
  rawDiff(git, ['diff-tree', '-r', from ?? (await emptyTreeOf(git)), to]);

async function rawDiff(git: Git, [command = '', ...args]: string[]) {
  const records = splitRecords((await git([command, '-z', '--raw', '--no-renames', ...args, '--'])).output);
  const version = (mode?: string, id?: string): Version | undefined =>
    mode === '000000' ? undefined : `${mode} ${id}`;
  return records.flatMap((record, at) => {
    if (at % 2 === 1) return [];
    const [oldMode, newMode, oldId, newId, status] = record.slice(1).split(' ');
    const name = records[at + 1] ?? '';
    return { name, from: version(oldMode, oldId), to: version(newMode, newId), isUnmerged: status === 'U' };
  });
}

/**
 * The files among `names` that are untouched since git checked them out or added them. It goes by time and size, since
 * a comparison of content would need the person's filters.
 */
export async function untouchedAmong(git: Git, directory: string, names: Name[]): Promise<Set<Name>> {
  if (names.length === 0) return new Set();
  const wanted = new Set(names);
  const { output } = await git(['ls-files', '-z', '--debug']);
  const entries = output.matchAll(/([^\0]+)\0.*\n {2}mtime: (\d+):(\d+)\n.*\n.*\n {2}size: (\d+).*\n/g);
  const untouched = await inBatches(
    [...entries].filter(([, name = '']) => wanted.has(name)),
    async ([, name = '', seconds, nanoseconds, size]) => {
      const file = await inspect(pathOf(directory, name));
      const recorded = Number(seconds) * 1000 + Number(nanoseconds) / 1e6;
      return file?.size === Number(size) && Math.abs(file.mtimeMs - recorded) < 0.01 ? [name] : [];
    },
  );
  return new Set(untouched.flat());
}
