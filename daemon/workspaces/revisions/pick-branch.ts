import { join } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { AgtError } from '../../../base/errors.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import { listNames, type Name, textOf } from '../../../system/names.ts';
import { commitsIn } from '../copies/commits.ts';
import { commitAt } from '../plumbing/repository.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import { asMerge, backwards, forwards } from '../timeline/history.ts';
import { Draft } from '../writing/draft.ts';
import { BranchBuilder, type Work } from './branch-builder.ts';
import { PersonsGit } from './persons-git.ts';
import { type RevisionContext, requireIdle, UNCHANGED } from './revision.ts';

/** As git advises for the first line of a message. */
const SUBJECT_LENGTH = 72;

export interface BranchRequest {
  branch: string;
  /** The person's, for their git config. */
  env: Environment;
  /** Whether a file in which both changed the same lines goes in as the contestant left it. */
  force: boolean;
}

type Found = Omit<Work, 'message'> & { entangled: Name[] };

/** Makes a branch of a conversation's work. The person's files, index and HEAD stay as they are. */
export async function pickBranch(
  context: RevisionContext,
  handle: ArchiveHandle,
  home: string,
  winner: Conversation,
  { branch, env, force }: BranchRequest,
): Promise<Revised> {
  const { store } = context;
  const name = winner.name ?? winner.id;
  requireIdle(context, [winner.id]);
  const repository = await PersonsGit.at(home, handle.archive, env);
  await repository.requireNewBranch(branch);

  const copy = store.workspaces.copyOf(winner.id);
  const atHome = store.changeSets.ofFamily(store.workspaces.familyOf(winner.id)).filter(({ root }) => root === home);
  const own = atHome.filter(
    ({ conversation, state, details }) => conversation === winner.id && state === 'applied' && !details.pick,
  );
  const work = copy ? await workInCopy(handle, repository, copy, atHome, own) : await workAtHome(handle, home, own);
  const message = winner.title.split('\n')[0]?.slice(0, SUBJECT_LENGTH).trim() || `The work of ${name}`;
  const builder = new BranchBuilder(handle.archive, repository, { ...work, message });
  const { commit, files } = await builder.build();

  const entangled = [...work.entangled, ...builder.entangled];
  if (entangled.length > 0 && !force) {
    throw new AgtError(
      `No branch was made: ${name}'s changes to ${listNames(entangled)} cannot be told apart from your uncommitted ones. --force puts those files in whole.`,
    );
  }
  if (!commit || builder.commits === 0) throw new AgtError(`No branch was made: ${name} has changed no file.`);
  await repository.createBranch(branch, commit);
  if (copy) store.workspaces.markCopy(winner.id, 'branched', work.end.tree);
  const shown = { files: files.map(textOf).sort(), skipped: builder.skipped.map(textOf).sort() };
  return { ...UNCHANGED, ...shown, conversation: winner.id, what: 'the pick', branch, commits: builder.commits };
}

/** A fork's work includes what it inherited from its parent's runs, and what it has done since it was picked. */
async function workInCopy(
  { archive, folder }: ArchiveHandle,
  repository: PersonsGit,
  copy: Copy,
  atHome: ChangeSet[],
  sincePick: ChangeSet[],
): Promise<Found> {
  const inherits = new Set(copy.inherits);
  const inherited = atHome.filter(({ id, before }) => inherits.has(id) && before).map(asMerge);
  const start = await Draft.of(archive, await archive.load(copy.base));
  await start.merge(await backwards(archive, inherited, false));
  const end = await Draft.of(archive, await folder(copy.root).snapshot());
  await end.merge(
    await forwards(
      archive,
      sincePick.filter(({ details }) => !details.uncertain),
    ),
  );

  const commits = await commitsIn(copy);
  await archive.withScratch(async (scratch) => {
    await commits?.writeBundle(join(scratch, 'bundle'));
    if (commits) await repository.unbundle(join(scratch, 'bundle'));
  });
  const tip = (await commitAt(copy.root)) ?? copy.head ?? undefined;
  return {
    base: copy.head ?? undefined,
    tip,
    start: await start.save(),
    end: await end.save(),
    entangled: end.conflicts,
  };
}

/** Whatever the original committed is on the person's own branch already. */
async function workAtHome({ archive, folder }: ArchiveHandle, home: string, own: ChangeSet[]): Promise<Found> {
  const end = await folder(home).snapshot();
  const start = await (await Draft.of(archive, end)).merge(await backwards(archive, own, false));
  const base = await commitAt(home);
  return { base, tip: base, start: await start.save(), end, entangled: start.conflicts };
}
