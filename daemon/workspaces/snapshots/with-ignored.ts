import { coveredBy, inBatches, inspect, type Name, pathOf } from '../../../system/names.ts';
import { MAX_FILE_BYTES } from '../../../system/tree/limits.ts';
import type { Archive } from './archive.ts';
import { filesIn } from './delta.ts';
import { Modes } from './modes.ts';
import type { Snapshot } from './snapshot.ts';

/**
 * A snapshot that also holds those of `names` that it ignores, as they are on disk. It is for one revision to work on,
 * and no later snapshot builds on it, so the files stay out of every diff.
 */
export async function withIgnored(
  archive: Archive,
  root: string,
  snapshot: Snapshot,
  names: Name[],
): Promise<Snapshot> {
  const found = await inBatches([...new Set(names)].filter(coveredBy(snapshot.ignored)), async (name) => {
    const file = await inspect(pathOf(root, name));
    return file && !file.isDirectory() ? [{ name, file }] : [];
  });
  const present = found.flat();
  if (present.length === 0) return snapshot;
  const small = present.filter(({ file }) => file.size <= MAX_FILE_BYTES).map(({ name }) => name);
  const tree = await archive.buildTree([], snapshot.tree, { root, names: small });
  const held = await filesIn(archive.git, tree);
  const modes = new Modes(snapshot);
  for (const { name, file } of present) modes.note(name, file.mode);
  const unheld = present.filter(({ name }) => !held.has(name)).map(({ name }): [Name, string] => [name, 'ignored']);
  return archive.save({
    ...snapshot,
    ...modes.facts,
    tree,
    ignored: snapshot.ignored.filter((name) => !held.has(name)),
    uncaptured: [...snapshot.uncaptured, ...unheld],
  });
}
