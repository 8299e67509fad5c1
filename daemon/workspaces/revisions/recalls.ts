import { constants, copyFile, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { AgtError, UsageError } from '../../../base/errors.ts';
import type { Recalled } from '../../../protocol/methods/workspaces.ts';
import type { Recall } from '../../../storage/recalls.ts';
import type { Store } from '../../../storage/store.ts';
import { inspect, textOf } from '../../../system/names.ts';
import { LfsStore, lfsBeside } from '../plumbing/lfs.ts';
import { makePrivateDirectory } from '../plumbing/private.ts';
import { repositoryAt } from '../plumbing/repository.ts';
import type { Archive } from '../snapshots/archive.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import { Patch } from '../snapshots/patch.ts';
import type { Delta } from '../snapshots/snapshot.ts';
import { PersonsGit } from './persons-git.ts';
import { type RevisionContext, revise, UNCHANGED } from './revision.ts';

const BUNDLE_FILE = 'commits.bundle';

/** Where recalled work goes. Without any of these, it is merged into the directory that it was in. */
export interface Destination {
  to?: string;
  patch?: boolean;
  branch?: { name: string; env: Environment };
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

  if (kept.files === 0) return unchanged;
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
  const names = files.map(({ name }) => textOf(name));
  if (!bundle) return names;
  await copyFile(archive.bundlePath(bundle), join(to, BUNDLE_FILE), constants.COPYFILE_EXCL);
  await new LfsStore(lfsBeside(join(to, BUNDLE_FILE))).addAll(lfsBeside(archive.bundlePath(bundle)));
  return [...names, BUNDLE_FILE];
}

/** The commit that was checked out gets the name. Any other branch, tag or stash of the copy gets it as a prefix. */
async function makeBranches(
  archive: Archive,
  { id, home, root, bundle }: Recall,
  { name, env }: { name: string; env: Environment },
) {
  if (!bundle)
    throw new AgtError(`Recall ${id} has files, but no commits. \`agt recall ${id}\` brings the files back.`);
  if (!(await repositoryAt(root))) {
    throw new AgtError(
      `${root} is not a git repository. \`agt recall ${id} --to DIR\` writes the commits as a git bundle.`,
    );
  }
  const repository = await PersonsGit.at(root, archive, { env, isOffline: root !== home });
  await repository.requireNewBranch(name);
  const branches = new Map<string, string>();
  for (const [ref, commit] of await repository.unbundle(archive.bundlePath(bundle))) {
    if (!branches.has(commit))
      branches.set(commit, branches.size > 0 ? `${name}-${ref.replace(/^refs\/(heads\/|tags\/)?/, '')}` : name);
  }
  for (const branch of branches.values()) await repository.requireNewBranch(branch);
  for (const [commit, branch] of branches) await repository.createBranch(branch, commit);
  return [...branches.values()];
}
