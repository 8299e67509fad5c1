import type { Store } from '../../../storage/store.ts';
import { inBatches, inspect, type Name, pathOf } from '../../../system/names.ts';
import type { Archive } from '../snapshots/archive.ts';
import type { Project } from '../snapshots/project.ts';
import { NO_FACTS, type Snapshot } from '../snapshots/snapshot.ts';

export interface Overwrite<T> {
  /** The files that `write` will replace or delete. */
  names: Name[];
  /** What it is, for the list of what can be recalled. */
  what: string;
  write(): Promise<T>;
}

/** Keeps some files of a copy for a recall, and then lets them be overwritten. It needs no turn on the folder. */
export async function overwrite<T>(
  { recalls }: Store,
  archive: Archive,
  { home, root }: Project,
  { names, what, write }: Overwrite<T>,
): Promise<{ result: T; recall: number }> {
  await archive.create();
  const [kept, nothing] = await Promise.all([saveFiles(archive, root, names), saveFiles(archive, root, [])]);
  const about = { home, root, what, files: names.length, removed: null, commits: 0, bundle: null };
  const recall = recalls.add({ ...about, kept: kept.id, base: nothing.id });
  const result = await write();
  // With the new files for its base, a recall puts the kept ones back without a conflict.
  recalls.setBase(recall, (await saveFiles(archive, root, names)).id);
  return { result, recall };
}

/** A snapshot of those of these names that are files or links now. */
async function saveFiles(archive: Archive, root: string, names: Name[]): Promise<Snapshot> {
  const found = await inBatches(names, async (name) => ({ name, stats: await inspect(pathOf(root, name)) }));
  const files = found.filter(({ stats }) => stats && !stats.isDirectory());
  const tree = await archive.withScratch(async (_, git) => {
    const input = files.map(({ name }) => `${name}\0`).join('');
    await git(['update-index', '--add', '-z', '--stdin'], { cwd: root, env: { GIT_WORK_TREE: root }, input });
    return (await git(['write-tree'])).output.trim();
  });
  const modes = files.flatMap(({ name, stats }): Snapshot['modes'] =>
    stats?.isFile() ? [[name, stats.mode & 0o777]] : [],
  );
  return archive.save({ ...NO_FACTS, modes, tree });
}
