import { AgtError } from '../../../base/errors.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import { listNames, type Name, textOf } from '../../../system/names.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import { BranchBuilder } from './branch-builder.ts';
import { workAtHome, workInCopy } from './branch-work.ts';
import { authorshipIn } from './home-commits.ts';
import { requireFinished } from './mid-conflict.ts';
import { type GitSetup, PersonsGit } from './persons-git.ts';
import { type RevisionContext, requireIdle, UNCHANGED } from './revision.ts';

/** As git advises for the first line of a message. */
const SUBJECT_LENGTH = 72;

export interface BranchRequest extends GitSetup {
  branch: string;
  /** Whether to take uncertain changes, conflicts, and files in which both changed the same lines, as they are. */
  force: boolean;
}

/** Makes a branch of a conversation's work. The person's files, index and HEAD stay as they are. */
export async function pickBranch(
  context: RevisionContext,
  handle: ArchiveHandle,
  home: string,
  winner: Conversation,
  { branch, force, ...setup }: BranchRequest,
): Promise<Revised> {
  const { store } = context;
  const name = winner.name ?? winner.id;
  requireIdle(context, [winner.id]);
  const repository = await PersonsGit.at(home, handle.archive, setup);
  await repository.requireNewBranch(branch);

  const copy = store.workspaces.copyOf(winner.id);
  const atHome = store.changeSets.ofFamily(store.workspaces.familyOf(winner.id)).filter(({ root }) => root === home);
  const own = atHome.filter(
    ({ conversation, state, details }) => conversation === winner.id && state === 'applied' && !details.pick,
  );
  const inherited = atHome.filter(({ id, before }) => copy?.inherits.includes(id) && before);
  const work = copy
    ? await workInCopy(handle, repository, copy, { inherited, sincePick: own, force })
    : await workAtHome(handle, repository, home, own, { force, isOwn: authorshipIn(store, winner.id, own) });
  if (!force) {
    const progress = { operation: work.operation, unmerged: work.index.unmerged };
    await requireFinished(handle.archive, name, progress, work.end);
  }

  const message = winner.title.split('\n')[0]?.slice(0, SUBJECT_LENGTH).trim() || `The work of ${name}`;
  const built = await new BranchBuilder(handle.archive, repository, work).build(message);
  const { commit } = built;
  const { buried = { commits: 0, files: [] } } = work;
  const commits = built.commits + buried.commits;
  const files = [...built.files, ...buried.files];
  const skipped = [...built.skipped.filter((path) => !work.inSubmodules?.has(path)), ...work.uncertain];
  const entangled = [...work.entangled, ...built.entangled];
  if (entangled.length > 0 && !force) {
    throw new AgtError(
      `No branch was made: ${name}'s changes to ${listNames(entangled)} cannot be told apart from your uncommitted ones. --force puts those files in whole.`,
    );
  }
  if (!commit || commits === 0) {
    const except = skipped.length > 0 ? `, apart from those that are left out: ${listNames(skipped)}` : '';
    const advice = work.uncertain.length > 0 ? " --force takes changes that may be somebody else's." : '';
    const elsewhere = work.leftBranches ? ` ${work.leftBranches}` : '';
    throw new AgtError(`No branch was made: ${name} has changed no file${except}.${advice}${elsewhere}`);
  }
  await repository.createBranch(branch, commit);
  if (copy) store.workspaces.markCopy(winner.id, 'branched', work.end.tree);
  const listed = (names: Name[]) => [...new Set(names)].map(textOf).sort();
  const shown = { files: listed(files), skipped: listed(skipped), uncertain: listed(work.uncertain) };
  const warnings = work.leftBranches ? [work.leftBranches] : [];
  if (buried.commits > 0) {
    warnings.push(
      `${name}'s commits to ${listNames(buried.files)} lie under a merge or somebody else's commit, so the branch has all those as they are, with any uncommitted work of yours that went into them.`,
    );
  }
  return {
    ...UNCHANGED,
    ...shown,
    conversation: winner.id,
    what: 'the pick',
    branch,
    commits,
    ...(warnings.length > 0 && { warnings }),
  };
}
