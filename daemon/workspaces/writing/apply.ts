import { chmod, lchown, mkdir, readdir, readFile, readlink, rename, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { AgtError, messageOf } from '../../../base/errors.ts';
import type { Store } from '../../../storage/store.ts';
import type { Journal } from '../../../storage/workspaces.ts';
import { flush } from '../../../system/durable.ts';
import { inBatches, inspect, listNames, type Name, parentsOf, pathOf } from '../../../system/names.ts';
import { newId } from '../../core/conversations.ts';
import { modeOf, SYMLINK, type Version } from '../plumbing/git.ts';
import type { Folder } from '../snapshots/folder.ts';
import { STAGING_PREFIX } from '../snapshots/git-index.ts';
import { SPECIAL_BITS } from '../snapshots/modes.ts';
import type { Change, DirectoryChange } from '../snapshots/snapshot.ts';
import { changeDirectories } from './directories.ts';
import { abandon, hasContent, type Plan, stagedPath } from './journal.ts';

/** Files that block a change. Nothing was changed. */
export class Conflict extends AgtError {
  constructor(readonly names: Name[]) {
    super(`Nothing was changed, because of a conflict in ${listNames(names)}.`);
  }
}

export interface Application {
  changes: Change[];
  directories: DirectoryChange[];
  /** Runs in the transaction that makes the change final. If it throws, the files are put back. */
  commit?: () => void;
}

/**
 * Makes all of the changes to files or none, whatever fails and whenever the daemon is killed. Returns the directories
 * that it then changed. Call it `exclusively`.
 */
export async function apply(store: Store, folder: Folder, application: Application): Promise<Name[]> {
  const { changes, directories, commit = () => {} } = application;
  if (changes.length === 0) {
    store.transaction(commit);
    return changeDirectories(folder.root, directories, []);
  }
  const plan = await planOf(folder.root, changes);
  // Stage inside the directory, so that files move in and out by rename, which needs no free space.
  const staging = join(folder.root, STAGING_PREFIX + newId(8));
  const journal: Journal = { staging, phase: 'staging', plan: JSON.stringify(plan) };
  store.workspaces.addJournal(journal);
  try {
    await stage(folder, staging, plan.changes);
    store.workspaces.setPhase(staging, 'swapping');
    journal.phase = 'swapping';
    await swap(staging, plan, directories);
    // Every rename goes into or out of the staging directory.
    await flush(staging);
    store.transaction(() => {
      commit();
      store.workspaces.setPhase(staging, 'settled');
    });
  } catch (error) {
    abandon(store, journal);
    throw error instanceof Conflict ? error : new AgtError(`Nothing was changed: ${messageOf(error)}`);
  }
  const changed = await changeDirectories(folder.root, directories, plan.directories);
  await rm(staging, { recursive: true, force: true });
  await flush(folder.root);
  store.workspaces.deleteJournal(staging);
  return changed;
}

/** Throws a `Conflict` if something that no snapshot holds, such as an ignored file, is where a file must go. */
export async function planOf(root: string, changes: Change[]): Promise<Plan> {
  const leaving = new Set(changes.filter(({ to }) => !to).map(({ name }) => name));
  const arriving = changes.filter(({ from }) => !from).map(({ name }) => name);
  const directories = new Set<Name>();
  const blocked: Name[] = [];
  const isBelowNew = (name: Name) => parentsOf(name).some((parent) => directories.has(parent));
  for (const parent of new Set(arriving.flatMap(parentsOf))) {
    const file = isBelowNew(parent) || leaving.has(parent) ? undefined : await inspect(pathOf(root, parent));
    if (!file) directories.add(parent);
    else if (!file.isDirectory()) blocked.push(parent);
  }
  const willBeClear = async (name: Name): Promise<boolean> => {
    const file = await inspect(pathOf(root, name));
    if (!file?.isDirectory()) return !file || leaving.has(name);
    const children = await readdir(pathOf(root, name), 'latin1');
    return !(await inBatches(children, (child) => willBeClear(`${name}/${child}`))).includes(false);
  };
  const isClear = await inBatches(arriving, async (name) => isBelowNew(name) || willBeClear(name));
  blocked.push(...arriving.filter((_, at) => !isClear[at]));
  if (blocked.length > 0) throw new Conflict(blocked);
  // Deletions go first: they make way for a file where a directory was, and the reverse.
  return { root, changes: changes.toSorted((a, b) => Number(!!a.to) - Number(!!b.to)), directories: [...directories] };
}

async function stage(folder: Folder, staging: string, changes: Change[]): Promise<void> {
  await mkdir(staging, { mode: 0o700 });
  const incoming = changes.flatMap((change, at) => (change.to ? [{ ...change, to: change.to, at }] : []));
  await folder.archive.checkOut(
    incoming.map(({ at, to }) => [`new-${at}`, to]),
    staging,
  );
  await inBatches(incoming, async ({ name, from, to, toMode, at }) => {
    const path = stagedPath(staging, 'new', at);
    const old = from ? await inspect(pathOf(folder.root, name)) : undefined;
    // Only root can keep another user's file theirs.
    if (old) await lchown(path, old.uid, old.gid).catch(() => {});
    if (modeOf(to) === SYMLINK) return;
    await flush(path);
    if (toMode !== undefined) await chmod(path, ((old?.mode ?? 0) & SPECIAL_BITS) | toMode);
  });
}

async function swap(staging: string, { root, changes }: Plan, directories: DirectoryChange[]): Promise<void> {
  const modes = new Map(directories.map(({ name, to }) => [name, to]));
  for (const [at, { name, from, to }] of changes.entries()) {
    const path = pathOf(root, name);
    if (from) {
      const displaced = stagedPath(staging, 'old', at);
      await rename(path, displaced);
      // Checked after the move, so that an edit made since the snapshot is never lost.
      if (!(await holds(displaced, from))) throw new Conflict([name]);
    } else {
      await makeParents(root, name, modes);
      const there = await inspect(path);
      if (there?.isDirectory()) await removeEmptyTree(root, name);
      else if (there) throw new Conflict([name]);
    }
    if (to) await rename(stagedPath(staging, 'new', at), path);
  }
}

async function holds(path: string, version: Version): Promise<boolean> {
  const file = await inspect(path);
  if (file?.isSymbolicLink()) return hasContent(await readlink(path, 'buffer'), version);
  return file?.isFile() === true && hasContent(await readFile(path), version);
}

/** Creates a file's parent directories, never following a symlink, and never more open to others than they will be. */
async function makeParents(root: string, name: Name, modes: Map<Name, number | undefined>): Promise<void> {
  for (const parent of parentsOf(name)) {
    const mode = (modes.get(`${parent}/`) ?? 0o777) | 0o700;
    if (!(await inspect(pathOf(root, parent)))?.isDirectory()) await mkdir(pathOf(root, parent), { mode });
  }
}

async function removeEmptyTree(root: string, name: Name): Promise<void> {
  if (!(await inspect(pathOf(root, name)))?.isDirectory()) throw new Conflict([name]);
  for (const child of await readdir(pathOf(root, name), 'latin1')) await removeEmptyTree(root, `${name}/${child}`);
  await rmdir(pathOf(root, name));
}
