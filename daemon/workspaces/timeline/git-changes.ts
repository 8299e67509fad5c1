// What happened to a project's repositories between two checkpoints.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { GitChanges, Stash } from '../../../storage/change-sets.ts';
import { inspect, type Name, parentsOf, textOf } from '../../../system/names.ts';
import { type Git, modeOf, SUBMODULE, type Version } from '../plumbing/git.ts';
import { entriesOf } from '../plumbing/queries.ts';
import { type OpenRepository, resolveRef } from '../plumbing/repository-git.ts';
import type { Archive } from '../snapshots/archive.ts';
import type { Folder } from '../snapshots/folder.ts';
import { Modes } from '../snapshots/modes.ts';
import { changesBetween, isMerging, type RepositoryState } from '../snapshots/repository-state.ts';
import type { Sidecar } from '../snapshots/sidecar.ts';
import { type Change, differingNames, type Snapshot } from '../snapshots/snapshot.ts';
import { gitShareOf, headHistoryBetween, type Period, squashesOnto } from './head-moves.ts';
import { OwnCommits } from './own-commits.ts';

/** Keeps a change set's row small after a `git add` of everything. Undo unstages the files that it takes back anyway. */
const MAX_INDEX_CHANGES = 2_000;

export interface GitFindings {
  /** For each file that others' commits changed: what it would hold if nothing else had changed it. */
  versions: Map<Name, Version | undefined>;
  /** Files in which git's share cannot be told from the rest. */
  entangled: Set<Name>;
  /** The files in the stash entries that came or went. */
  stashed: Set<Name>;
  /** The files whose entries in the index changed, while HEAD stayed. */
  restaged: Set<Name>;
  /** The files of own commits that were made, left or returned to, each with the second in which that was. */
  committed: Map<Name, number>;
  changes: GitChanges[];
  /** When each repository's index was last written. */
  indexTimes: Map<Name, number | undefined>;
}

/** A submodule or a worktree before it is checked out. */
const UNBORN: RepositoryState = { branch: null, commit: null, reflog: null, isPending: false, stashes: [], staged: [] };

type States = Record<'before' | 'after', RepositoryState>;

/** Compares the repositories in a directory's checkpoints. */
export class GitComparer {
  /** The repositories whose merge in progress a call began. How its conflicts are resolved is then part of the merge. */
  readonly #ownMerges = new Set<Name>();
  readonly #ownCommits = new OwnCommits();

  constructor(private readonly folder: Folder) {}

  /** `changes` are the period's changes to files. If git fails on a repository, all changes in it are entangled. */
  async compare(from: Sidecar, to: Sidecar, changes: Change[], period: Period): Promise<GitFindings> {
    const findings: GitFindings = {
      versions: new Map(),
      entangled: new Set(),
      stashed: new Set(),
      restaged: new Set(),
      committed: new Map(),
      changes: [],
      indexTimes: new Map(),
    };
    const earlier = new Map(from.repositories);
    for (const [top, after] of to.repositories) {
      if (!this.#ownMerges.has(top) && isDeepStrictEqual(earlier.get(top), after)) continue;
      const inside = changes.filter(({ name }) => name.startsWith(top));
      const repository = this.folder.sidecars.repositoryAt(top);
      const entangleAll = () => {
        for (const { name } of inside) findings.entangled.add(name);
      };
      try {
        const isWorktree = top !== '' && repository?.own !== repository?.common;
        const before =
          earlier.get(top) ?? ((isWorktree || (await this.#isOthersSubmodule(top, to, findings))) && UNBORN);
        if (!before) continue;
        if (!repository || 'stamp' in before || 'stamp' in after) entangleAll();
        else await this.#compareOne(findings, { ...repository, top, period }, { before, after }, inside);
      } catch {
        entangleAll();
      }
    }
    return findings;
  }

  /** Whether others' commits in the repository around a new one list it. Any other, such as a clone, is the call's work. */
  async #isOthersSubmodule(top: Name, { repositories }: Sidecar, { committed }: GitFindings): Promise<boolean> {
    const path = top.slice(0, -1);
    const [outer = '', state] = repositories.findLast(([each]) => each !== top && top.startsWith(each)) ?? [];
    const git = this.folder.sidecars.repositoryAt(outer)?.git;
    if (!git || !state || 'stamp' in state || !state.commit || committed.has(path)) return false;
    const entry = (await entriesOf(git, state.commit)).get(path.slice(outer.length));
    return entry !== undefined && modeOf(entry) === SUBMODULE;
  }

  async #compareOne(
    findings: GitFindings,
    { git, own, top, period }: Pick<OpenRepository, 'git' | 'own'> & { top: Name; period: Period },
    states: States,
    inside: Change[],
  ) {
    const { archive, project } = this.folder;
    const { before, after } = states;
    const changes = inside.map((change) => ({ ...change, name: change.name.slice(top.length) }));
    const { moves, committed, entangled, left } = await headHistoryBetween(git, states, period, this.#ownCommits);
    const squashes = await squashesOnto(git, before.commit, period.squashed(), this.#ownCommits);
    const repository = { archive, git, directory: join(project.root, textOf(top)) };
    const { versions, overwritten } = await gitShareOf(repository, [...moves, ...squashes], changes, after);
    for (const name of entangled) versions.delete(name);

    if (!isMerging(before) && isMerging(after)) this.#ownMerges.add(top);
    const isOwnMerge = this.#ownMerges.has(top);
    if (!isMerging(after)) this.#ownMerges.delete(top);
    const isAbandoned = isMerging(before) && !isMerging(after) && before.isPending && before.commit === after.commit;
    const restaged = differingNames(before.staged, after.staged);
    const unmerged = after.staged.flatMap(([name, entry]) => (entry === 'unmerged' ? name : []));
    const ofMerge = new Set([...restaged, ...unmerged]);
    for (const { name, to } of changes.filter(({ name }) => ofMerge.has(name))) {
      if (isOwnMerge) versions.set(name, to);
      else if (isAbandoned) overwritten.push(name);
    }

    const isIndexComparable = before.commit === after.commit && !isOwnMerge && !isAbandoned;
    const stagedBefore = new Map(before.staged);
    const stagedAfter = new Map(after.staged);
    const ownRestaged = isIndexComparable ? restaged.filter((name) => !versions.has(name)) : [];
    const index = ownRestaged.slice(0, MAX_INDEX_CHANGES).map((name) => ({
      name,
      from: stagedBefore.get(name),
      to: stagedAfter.get(name),
    }));
    const pushed = missingFrom(before.stashes, after.stashes);
    const dropped = missingFrom(after.stashes, before.stashes);
    const moved =
      moves.length > 0 && versions.size > 0 && before.commit !== after.commit
        ? (before.commit ?? undefined)
        : undefined;

    for (const [name, version] of versions) findings.versions.set(top + name, version);
    for (const name of [...overwritten, ...entangled]) findings.entangled.add(top + name);
    for (const name of ownRestaged) findings.restaged.add(top + name);
    for (const [name, time] of committed) findings.committed.set(top + name, time);
    if (index.length > 0) findings.indexTimes.set(top, (await inspect(join(own, 'index')))?.mtimeMs);
    for (const stash of changes.length > 0 ? [...pushed, ...dropped] : []) {
      for (const name of await filesInStash(git, stash)) findings.stashed.add(top + name);
    }
    if (moved || left.length + index.length + pushed.length + dropped.length > 0) {
      findings.changes.push({ top, head: after.commit, movedFrom: moved, left, index, pushed, dropped });
    }
  }
}

const missingFrom = (list: Stash[], stashes: Stash[]): Stash[] =>
  stashes.filter(({ commit }) => !list.some((each) => each.commit === commit));

/** A stash commit's first parent is what it was made on, and its third holds the untracked files. */
async function filesInStash(git: Git, { commit }: Stash): Promise<Name[]> {
  const untracked = await resolveRef(git, `${commit}^3`);
  const lists = await Promise.all([
    changesBetween(git, `${commit}^`, commit),
    untracked ? changesBetween(git, null, untracked) : [],
  ]);
  return lists.flat().map(({ name }) => name);
}

/** `before`, with these versions of some files. They and their directories get the modes that they have `after`. */
export async function withVersions(
  archive: Archive,
  before: Snapshot,
  versions: Map<Name, Version | undefined>,
  after: Snapshot,
): Promise<Snapshot> {
  const modes = new Modes(before);
  const laterModes = new Modes(after);
  for (const [name, version] of versions) modes.note(name, laterModes.ofFile(name, version));
  const parents = new Set([...versions.keys()].flatMap(parentsOf).map((parent) => `${parent}/`));
  for (const parent of parents) modes.note(parent, laterModes.ofDirectory(parent));
  const empty = [
    ...before.empty.filter((name) => !parents.has(name)),
    ...after.empty.filter((name) => parents.has(name)),
  ];
  const tree = await archive.buildTree([...versions], before.tree);
  return archive.save({ ...before, ...modes.facts, tree, empty: empty.sort() });
}
