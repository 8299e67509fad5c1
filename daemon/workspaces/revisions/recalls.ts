import { constants, copyFile, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { AgtError, UsageError } from '../../../base/errors.ts';
import type { Recalled } from '../../../protocol/methods/workspaces.ts';
import type { Recall } from '../../../storage/recalls.ts';
import type { Store } from '../../../storage/store.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import { inspect, textOf } from '../../../system/names.ts';
import { newId } from '../../core/conversations.ts';
import { newCommitsIn } from '../copies/commits.ts';
import { openInCopy } from '../copies/copy-repository.ts';
import { makePrivateDirectory } from '../plumbing/private.ts';
import type { Archive } from '../snapshots/archive.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import { Patch } from '../snapshots/patch.ts';
import type { Delta, Snapshot } from '../snapshots/snapshot.ts';
import { keep } from '../writing/keep.ts';
import { PersonsGit } from './persons-git.ts';
import { type RevisionContext, revise, UNCHANGED } from './revision.ts';

const BUNDLE_FILE = 'commits.bundle';

/** Where recalled work goes. Without any of these, it is merged into the directory that it was in. */
export interface Destination {
  to?: string;
  patch?: boolean;
  branch?: { name: string; env: Environment };
}

/** Saves a copy that is about to be deleted: its commits, and with `files` those of its files that changed. */
export async function keepCopy(
  archive: Archive,
  copy: Copy,
  files: Snapshot | undefined,
): Promise<Omit<Recall, 'id' | 'at' | 'what'> | undefined> {
  const repository = await openInCopy(copy);
  const commits = repository && (await newCommitsIn(copy, repository, /^(HEAD$|refs\/(heads\/|tags\/|stash))/));
  if (!commits && !files) return undefined;
  const base = await archive.load(copy.base);
  const changes = (await archive.delta(base, files ?? base)).changes.filter(({ blind }) => !blind);
  if (!commits && changes.length === 0) return undefined;
  const bundle = commits ? `${newId(16)}-bundle` : null;
  if (bundle) await commits?.writeBundle(archive.bundlePath(bundle));
  const kept = await keep(archive, files ?? base, changes, 'to');
  return {
    ...kept,
    home: copy.home,
    root: copy.home,
    removed: copy.conversation,
    commits: commits?.count ?? 0,
    bundle,
  };
}

export function requireRecall(store: Store, id: number): Recall {
  const kept = store.recalls.get(id);
  if (!kept) throw new UsageError(`There is nothing to recall under ${id}. \`agt recall --all\` lists what there is.`);
  return kept;
}

/** Gets back what an undo, a pick, a rewind or `agt rm` removed. It stays on the list. */
export async function recall(
  context: RevisionContext,
  { archive, folder }: ArchiveHandle,
  kept: Recall,
  { to, patch, branch }: Destination,
): Promise<Recalled> {
  const { id, home } = kept;
  const unchanged = { ...UNCHANGED, what: kept.what, commits: kept.commits, branches: [] };
  if (branch) return { ...unchanged, branches: await makeBranches(archive, kept, branch) };
  const { changes, directories } = await archive.deltaBetween(kept.base, kept.kept);
  // The snapshots hold only some files, so a directory that one of them lacks may well exist.
  const delta: Delta = { changes, directories: directories.filter(({ from }) => from === undefined), skipped: [] };
  if (patch) return { ...unchanged, patch: (await (await Patch.of(archive, [delta])).bytes()).toString('base64') };
  if (to !== undefined) return { ...unchanged, files: await writeOut(archive, kept, delta, to) };

  const root = (await inspect(kept.root)) ? kept.root : home;
  const revision = { project: { home, root }, what: `recall of ${id}`, workspace: root, commit() {} };
  return { ...unchanged, ...(await folder(root).exclusively(() => revise(context, folder(root), [delta], revision))) };
}

async function writeOut(archive: Archive, { bundle }: Recall, { changes }: Delta, to: string): Promise<string[]> {
  const there = await inspect(to);
  if (there && (!there.isDirectory() || (await readdir(to)).length > 0)) {
    throw new UsageError(`${to} is in use. Name a new or empty directory, so that nothing is overwritten.`);
  }
  await makePrivateDirectory(to);
  const files = changes.filter((change) => change.to);
  await archive.checkOut(
    files.map((change) => [change.name, change.to]),
    to,
  );
  if (bundle) await copyFile(archive.bundlePath(bundle), join(to, BUNDLE_FILE), constants.COPYFILE_EXCL);
  return [...files.map(({ name }) => textOf(name)), ...(bundle ? [BUNDLE_FILE] : [])];
}

/** The commit that was checked out gets the name. Any other branch of the copy gets it as a prefix. */
async function makeBranches(
  archive: Archive,
  { id, home, bundle }: Recall,
  { name, env }: { name: string; env: Environment },
) {
  if (!bundle)
    throw new AgtError(`Recall ${id} has files, but no commits. \`agt recall ${id}\` brings the files back.`);
  const repository = await PersonsGit.at(home, archive, { env });
  await repository.requireNewBranch(name);
  const branches = new Map<string, string>();
  for (const [ref, commit] of await repository.unbundle(archive.bundlePath(bundle))) {
    if (!branches.has(commit))
      branches.set(commit, branches.size > 0 ? `${name}-${ref.replace('refs/heads/', '')}` : name);
  }
  for (const branch of branches.values()) await repository.requireNewBranch(branch);
  for (const [commit, branch] of branches) await repository.createBranch(branch, commit);
  return [...branches.values()];
}
