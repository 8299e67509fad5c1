import { AgtError } from '../../../base/errors.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import { listNames, textOf } from '../../../system/names.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import { BranchBuilder } from './branch-builder.ts';
import { workAtHome, workInCopy } from './branch-work.ts';
import { requireFinished } from './mid-conflict.ts';
import { type GitSetup, PersonsGit } from './persons-git.ts';
import { type RevisionContext, requireIdle, UNCHANGED } from './revision.ts';

/** As git advises for the first line of a message. */
const SUBJECT_LENGTH = 72;

export interface BranchRequest extends GitSetup {
  branch: string;
  /** Whether a file with a conflict, or in which both changed the same lines, goes in as the contestant left it. */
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
    ? await workInCopy(handle, repository, copy, inherited, own)
    : await workAtHome(handle, repository, home, own);
  if (!force) {
    const progress = { operation: work.operation, unmerged: work.index.unmerged };
    await requireFinished(handle.archive, name, progress, work.end);
  }

  const message = winner.title.split('\n')[0]?.slice(0, SUBJECT_LENGTH).trim() || `The work of ${name}`;
  const built = await new BranchBuilder(handle.archive, repository, work).build(message);
  const { commit, commits, files, skipped } = built;
  const entangled = [...work.entangled, ...built.entangled];
  if (entangled.length > 0 && !force) {
    throw new AgtError(
      `No branch was made: ${name}'s changes to ${listNames(entangled)} cannot be told apart from your uncommitted ones. --force puts those files in whole.`,
    );
  }
  if (!commit || commits === 0) {
    const except = skipped.length > 0 ? ` that git would commit here, only ${listNames(skipped)}` : '';
    throw new AgtError(`No branch was made: ${name} has changed no file${except}.`);
  }
  await repository.createBranch(branch, commit);
  if (copy) store.workspaces.markCopy(winner.id, 'branched', work.end.tree);
  const shown = { files: files.map(textOf).sort(), skipped: skipped.map(textOf).sort() };
  return { ...UNCHANGED, ...shown, conversation: winner.id, what: 'the pick', branch, commits };
}
