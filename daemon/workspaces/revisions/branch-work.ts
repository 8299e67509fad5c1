// Gathers what a branch is made of, from a copy or from the person's directory.

import { join } from 'node:path';
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import type { Name } from '../../../system/names.ts';
import { uncommittedFiles } from '../../../system/tree/uncommitted.ts';
import { ancestryOf } from '../copies/ancestry.ts';
import { describeLeftBranches, newCommitsIn } from '../copies/commits.ts';
import { type CopyRepository, openInCopy } from '../copies/copy-repository.ts';
import { ownWork } from '../copies/own-work.ts';
import { SUBMODULE, type Version } from '../plumbing/git.ts';
import { entriesOf, existing, indexOf, namesChangedBy, operationIn } from '../plumbing/queries.ts';
import { resolveRef, withoutFilters } from '../plumbing/repository-git.ts';
import type { Archive } from '../snapshots/archive.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';
import { asMerge, backwards, forwards } from '../timeline/history.ts';
import { withoutReverted } from '../timeline/reverted.ts';
import { Draft } from '../writing/draft.ts';
import type { BranchWork } from './branch-builder.ts';
import { type Authorship, commitsAtHome, type HomeCommits } from './home-commits.ts';
import type { PersonsGit } from './persons-git.ts';

export interface GatheredWork extends BranchWork {
  /** Files whose changes cannot be told from the person's. */
  entangled: Name[];
  /** Files with changes that may be somebody else's, which are left out. */
  uncertain: Name[];
  /** The merge or rebase that is unfinished. */
  operation: string | undefined;
  /** See `describeLeftBranches`. */
  leftBranches?: string;
  /** Changed files that the new commit of a submodule holds. */
  inSubmodules?: Set<Name>;
  /** Its commits that the bases hold already, and the files that those change. */
  buried?: { commits: number; files: Name[] };
}

/** A fork's work includes the runs that it `inherited` from its parent, and what it has done `sincePick`. */
export async function workInCopy(
  { archive, folder }: ArchiveHandle,
  persons: PersonsGit,
  copy: Copy,
  { inherited, sincePick, force }: { inherited: ChangeSet[]; sincePick: ChangeSet[]; force: boolean },
): Promise<GatheredWork> {
  const base = await archive.load(copy.base);
  const files = await folder(copy.root).snapshot();
  const later = await forwards(archive, taken(sincePick, force));
  const doubted = (await backwards(archive, sincePick, force)).flatMap(({ uncertain = [] }) => uncertain);
  const start = await (await Draft.of(archive, base)).merge(await backwards(archive, inherited.map(asMerge), force));
  const end = await (await Draft.of(archive, files)).merge(later);
  const { delta } = await ownWork(archive, copy, base, files);
  const head = copy.head ?? undefined;
  const work = {
    start: await start.save(),
    end: await end.save(),
    changes: [await reversed(archive, start), delta, ...later],
    entangled: end.conflicts,
    uncertain: [...start.uncertain, ...doubted],
    headBefore: await headBefore(persons, inherited),
  };

  const repository = await openInCopy(copy);
  if (!repository) return { ...work, ...(await uncommittedOn(persons, head)) };
  const { git, refs, start: atStart } = repository;
  const tip = refs.get('HEAD');
  await fetchHead(archive, persons, copy, repository);
  const [{ own, bases }, index, operation] = await Promise.all([
    ancestryOf(repository),
    indexOf(git),
    operationIn(repository.own),
  ]);
  const committed = tip ? [...(await entriesOf(git, tip)).keys()] : [];
  const untracked = committed.filter((name) => !index.tracked.has(name) && !atStart.untracked.includes(name));
  const submodules: [Name, Version][] = [];
  const inSubmodules = new Set<Name>();
  for (const prefix of files.repositories.filter((each) => index.tracked.has(each.slice(0, -1)))) {
    const submodule = await openInCopy(copy, prefix);
    const commit = submodule?.refs.get('HEAD');
    if (!submodule || !commit || commit === submodule.start.head) continue;
    submodules.push([prefix.slice(0, -1), `${SUBMODULE} ${commit}`]);
    const uncommitted = new Set(await uncommittedFiles(await withoutFilters(submodule.git)));
    for (const { name } of delta.changes) {
      if (name.startsWith(prefix) && !uncommitted.has(name.slice(prefix.length))) inSubmodules.add(name);
    }
    const original = await persons.nested(prefix);
    if (!original) continue;
    await fetchHead(archive, original, copy, submodule);
    // Only the new branch of the repository above names this commit, so `git gc` in the submodule would delete it.
    await original.git(['update-ref', `refs/agt/${commit}`, commit], { mayFail: true });
  }
  return {
    ...work,
    head,
    tip,
    own,
    bases,
    index,
    operation,
    untracked,
    submodules,
    inSubmodules,
    leftBranches: await describeLeftBranches(repository),
  };
}

/** Its commits at the tip of HEAD are treated as a copy's. Any further down stay as they are. */
export async function workAtHome(
  { archive, folder }: ArchiveHandle,
  persons: PersonsGit,
  home: string,
  recorded: ChangeSet[],
  { force, isOwn }: { force: boolean; isOwn: Authorship },
): Promise<GatheredWork> {
  const end = await folder(home).snapshot();
  const own = force ? recorded : await withoutReverted(archive, recorded, async () => end);
  const start = await (await Draft.of(archive, end)).merge(await backwards(archive, own, force));
  const head = await resolveRef(persons.git, 'HEAD');
  const before = await headBefore(persons, own);
  const changes = [await reversed(archive, start)];
  // A file that it changed, committed and changed back differs from HEAD, though not from `start`.
  for (const changeSet of before === head ? [] : taken(own, force))
    changes.push(...(await forwards(archive, [changeSet])));
  const commits = await commitsAtHome(persons.git, { before, head }, isOwn);
  return {
    ...(await uncommittedOn(persons, commits.base)),
    tip: head,
    own: commits.atTip,
    startsOfCommits: await startsOf(archive, commits, own, force),
    buried: { commits: commits.buried.size, files: await namesChangedBy(persons.git, commits.buried) },
    start: await start.save(),
    end,
    changes,
    entangled: start.conflicts,
    uncertain: [...start.uncertain],
    headBefore: before,
    operation: await operationIn(persons.directory),
  };
}

/** The person's files as each commit was made. They may have changed or dropped their uncommitted work since. */
async function startsOf(archive: Archive, { atTip, madeBy }: HomeCommits, changeSets: ChangeSet[], force: boolean) {
  const starts = new Map<string, Snapshot>();
  for (const commit of atTip.keys()) {
    const earlier = changeSets.filter(({ started }) => started < (madeBy.get(commit) ?? 0));
    const after = earlier.findLast((each) => each.after)?.after;
    if (!after) continue;
    const draft = await Draft.of(archive, await archive.load(after));
    starts.set(commit, await (await draft.merge(await backwards(archive, earlier, force))).save());
  }
  return starts;
}

const taken = (changeSets: ChangeSet[], force: boolean) =>
  changeSets.filter(({ details }) => force || !details.uncertain);

/** The changes that a draft takes back. */
const reversed = async (archive: Archive, draft: Draft) => archive.delta(await draft.save(), draft.start);

/** git's side of work that has no commits of its own. */
async function uncommittedOn({ git }: PersonsGit, head: string | undefined) {
  const commits = { head, tip: head, own: new Map<string, string[]>(), bases: head ? [head] : [] };
  return { ...commits, index: await indexOf(git), operation: undefined, untracked: [], submodules: [] };
}

/** What was checked out as the first of these runs began, unless git has pruned it since. */
async function headBefore({ git }: PersonsGit, changeSets: ChangeSet[]): Promise<string | undefined> {
  const commit = changeSets.find(({ details }) => details.head)?.details.head?.commit;
  return (await existing(git, commit ? [commit] : []))[0];
}

async function fetchHead(archive: Archive, into: PersonsGit, copy: Copy, from: CopyRepository): Promise<void> {
  const commits = await newCommitsIn(copy, from, /^HEAD$/);
  if (!commits) return;
  await archive.withScratch(async (scratch) => {
    await commits.writeBundle(join(scratch, 'bundle'));
    await into.unbundle(join(scratch, 'bundle'));
  });
}
