// The part of an undo, a redo or a rewind that is in ignored files.
import { lutimes } from 'node:fs/promises';
import type { Doubt } from '../../../protocol/shapes/doubt.ts';
import { inBatches, type Name, pathOf, textOf } from '../../../system/names.ts';
import { filesHeldOpen } from '../../../system/open-files.ts';
import { EMPTY_TREE } from '../plumbing/git.ts';
import { filesIn } from '../snapshots/delta.ts';
import type { Folder } from '../snapshots/folder.ts';
import { type Change, type Delta, NO_DELTA, NO_FACTS } from '../snapshots/snapshot.ts';
import { withIgnored } from '../snapshots/with-ignored.ts';
import { type Force, isForced } from '../timeline/history.ts';
import { Draft } from '../writing/draft.ts';

/**
 * Readies the changes to ignored files, so that none of them blocks the rest. A file that a program has open is to be
 * spared. So is one that has changed since in a way that does not merge, unless it is forced: then it is replaced whole.
 */
export async function prepareIgnored({ archive, root }: Folder, deltas: Delta[], force: Force) {
  const changes = deltas.flatMap(({ changes }) => changes);
  const spared = new Map<Name, Doubt>();
  if (changes.length === 0) return { deltas, spared };
  const names = [...new Set(changes.map(({ name }) => name))];
  const now = await withIgnored(archive, root, { ...NO_FACTS, id: '', tree: EMPTY_TREE, ignored: names }, names);
  const current = await filesIn(archive.git, now.tree);
  const { conflicts } = await (await Draft.of(archive, now)).merge(deltas);
  const tooBig = new Set(now.uncaptured.map(([name]) => name));
  const replaced = new Set(conflicts.filter((name) => isForced(force, name) && !tooBig.has(name)));
  for (const name of conflicts) if (!replaced.has(name)) spared.set(name, 'rewritten');
  for (const name of await filesHeldOpen(root, [...current.keys()])) spared.set(name, 'open');

  const final = new Map(changes.map((change) => [change.name, change]));
  const replacements = [...replaced].flatMap((name): Change | [] => {
    const change = final.get(name);
    return change ? { ...change, from: current.get(name) } : [];
  });
  const merged = deltas.map((delta) => ({
    ...delta,
    changes: delta.changes.filter(({ name }) => !replaced.has(name)),
  }));
  return { deltas: [...merged, { ...NO_DELTA, changes: replacements }], spared };
}

/** Gives restored files their old times, so that `make` does not take an old object file for a fresh one. */
export async function restoreTimes(root: string, deltas: Delta[], changedPaths: string[]): Promise<void> {
  const changed = new Set(changedPaths);
  const times = new Map(deltas.flatMap(({ changes }) => changes).map(({ name, toMtime }) => [name, toMtime]));
  await inBatches([...times], async ([name, mtime]) => {
    // The file is in place by now, and a wrong time is not worth a failure.
    if (mtime && changed.has(textOf(name))) await lutimes(pathOf(root, name), new Date(), mtime / 1000).catch(() => {});
  });
}
