// Tells work from build output among the ignored files of a copy.

import { readFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { attempt } from '../../../base/errors.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Store } from '../../../storage/store.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import { coveredBy, inBatches, inspect, type Name, nameOf, pathOf } from '../../../system/names.ts';
import { isWithin } from '../../../system/paths.ts';
import { runProgram } from '../../../system/run-program.ts';
import { MAX_FILE_BYTES } from '../../../system/tree/limits.ts';
import { findRepositories, uncommittedFiles } from '../../../system/tree/uncommitted.ts';
import { locate } from '../../sandbox/locate.ts';
import { confinedGit } from '../plumbing/confined-git.ts';
import { gitWith, splitRecords } from '../plumbing/git.ts';
import { readText } from '../plumbing/repository.ts';
import { withoutFilters } from '../plumbing/repository-git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { IgnoredFiles } from '../snapshots/ignored-files.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';

export interface IgnoredWork {
  names: Name[];
  /** Those that are past the limits of what is kept. */
  excess: Name[];
}

/** The ignored files outside ignored directories, and the uncommitted files of repositories inside them. */
export async function ignoredWork(
  archive: Archive,
  copy: Copy,
  files: Snapshot,
  isMirror: boolean,
): Promise<IgnoredWork> {
  const isIgnored = coveredBy(files.ignored);
  // A container has sent only such files.
  if (isMirror) return { names: (await filesBelow(copy.root)).filter(isIgnored), excess: [] };
  const loose = await new IgnoredFiles(archive, copy.root).update(files.ignored, undefined, false);
  const names = loose.files.map(({ name }) => name);
  for (const directory of await findRepositories(copy.root)) {
    const prefix = nameOf(`${relative(copy.root, directory)}/`);
    if (!isIgnored(prefix)) continue;
    for (const path of await uncommittedIn(copy, directory)) names.push(prefix + path);
  }
  return { names, excess: loose.unheld.filter((name) => !name.endsWith('/')) };
}

/** Those of these files that differ from the person's, unless it is the person's that changed after the copy was made. */
export async function changedInCopy(copy: Copy, { created }: Conversation, names: Name[]): Promise<Name[]> {
  const changed = await inBatches([...new Set(names)], async (name) => {
    const file = await inspect(pathOf(copy.root, name));
    if (!file?.isFile()) return [];
    const isAsCopied = file.mtimeMs < created && (await inspect(pathOf(copy.home, name)));
    return isAsCopied || (await isSameAtHome(copy, name)) ? [] : [name];
  });
  return changed.flat();
}

/** Whether the person's directory has the same content under this name. */
export async function isSameAtHome({ root, home }: Copy, name: Name): Promise<boolean> {
  const ours = pathOf(root, name);
  const theirs = pathOf(home, name);
  const [a, b] = await Promise.all([inspect(ours), inspect(theirs)]);
  if (!a || !b || a.size !== b.size) return false;
  if (!a.isFile() || !b.isFile() || a.size > MAX_FILE_BYTES) return Math.abs(a.mtimeMs - b.mtimeMs) < 1;
  return (await readFile(ours)).equals(await readFile(theirs));
}

async function filesBelow(root: string): Promise<Name[]> {
  const args = ['.', '-name', '.git', '-prune', '-o', '!', '-type', 'd', '-print0'];
  return splitRecords((await runProgram('find', args, { cwd: root })).output).map((path) => path.slice('./'.length));
}

async function uncommittedIn({ root, home }: Copy, directory: string): Promise<Name[]> {
  const link = (await readText(join(directory, '.git')))?.match(/^gitdir: (.+)/)?.[1];
  const named = resolve(directory, link ?? '.git');
  // A worktree that the agent added names its git directory by the original's path, where the copy was mounted.
  const own = isWithin(root, named) ? named : join(root, relative(home, named));
  if (!isWithin(root, own) || !(await inspect(join(own, 'HEAD')))) return [];
  const env = { GIT_DIR: own, GIT_WORK_TREE: directory, GIT_ALLOW_PROTOCOL: '' };
  const git = await withoutFilters(gitWith(env, await confinedGit(root, home, 'read')));
  return uncommittedFiles((args) => git(['-C', directory, ...args]));
}

/** The files in a copy that file tools have written for the conversation and its delegates. */
export function writtenByFileTools(store: Store, conversation: Conversation, copy: Copy): Name[] {
  const named = store.conversations.withDelegates(conversation.id).flatMap((id) => store.entries.editedPaths(id));
  // An outside agent's one call may list several.
  const paths = new Set([...named, ...named.flatMap((list) => list.split(', '))]);
  // A winner has left its copy since.
  const origin = conversation.origin ?? conversation.workspace;
  const inCopy = { ...conversation, origin, workspace: join(copy.root, relative(copy.home, origin)) };
  const found = [...paths].flatMap((path) => attempt(() => locate(inCopy, path).real) ?? []);
  return found.filter((path) => isWithin(copy.root, path)).map((path) => nameOf(relative(copy.root, path)));
}
