// The part of an undo, a redo or a rewind that is in ignored files.
import { lutimes } from 'node:fs/promises';
import type { Doubt } from '../../../protocol/shapes/doubt.ts';
import { inBatches, type Name, pathOf, textOf } from '../../../system/names.ts';
import { filesHeldOpen } from '../../../system/open-files.ts';
import { EMPTY_TREE, type Version } from '../plumbing/git.ts';
import { databaseOf, databasesAmong, filesOfDatabase, holdsData } from '../snapshots/databases.ts';
import { filesIn } from '../snapshots/delta.ts';
import type { Folder } from '../snapshots/folder.ts';
import { type Change, type Delta, filterDelta, NO_DELTA, NO_FACTS } from '../snapshots/snapshot.ts';
import { withIgnored } from '../snapshots/with-ignored.ts';
import { type Force, isForced } from '../timeline/history.ts';
import { Draft } from '../writing/draft.ts';

/**
 * Readies the changes to ignored files, so that none of them blocks the rest. A file that a program has open is to be
 * spared. So is one that has changed since in a way that does not merge, unless it is forced: then it is replaced whole.
 * A database counts as one file, together with its log or journal.
 */
export async function prepareIgnored({ archive, root }: Folder, deltas: Delta[], force: Force) {
  const changes = deltas.flatMap(({ changes }) => changes);
  const spared = new Map<Name, Doubt>();
  if (changes.length === 0) return { deltas, spared };
  const changed = new Set(changes.map(({ name }) => name));
  const names = [...new Set([...changed].map(databaseOf))].flatMap(filesOfDatabase);
  const now = await withIgnored(archive, root, { ...NO_FACTS, id: '', tree: EMPTY_TREE, ignored: names }, names);
  const current = await filesIn(archive.git, now.tree);
  const tooBig = new Set(now.uncaptured.map(([name]) => name));
  const databases = databasesAmong([...changed, ...current.keys(), ...tooBig]);
  const plain = deltas.map((delta) => ({
    ...delta,
    changes: delta.changes.filter(({ name }) => !databases.has(databaseOf(name))),
  }));

  const replacements = new Map<Name, Change>();
  const final = new Map(changes.map((change) => [change.name, change]));
  for (const name of (await (await Draft.of(archive, now)).merge(plain)).conflicts) {
    const change = final.get(name);
    if (!isForced(force, name) || tooBig.has(name)) spared.set(name, 'rewritten');
    else if (change) replacements.set(name, { ...change, from: current.get(name) });
  }
  for (const database of databases) {
    const files = filesOfDatabase(database);
    const { result, isAsLeft, isWhole } = replayDatabase(database, deltas, current);
    for (const change of result) replacements.set(change.name, change);
    const isWanted = isAsLeft || files.some((name) => isForced(force, name));
    if (isWanted && isWhole && !files.some((name) => tooBig.has(name))) continue;
    for (const { name } of result) spared.set(name, 'rewritten');
  }
  const open = new Set((await filesHeldOpen(root, [...current.keys()])).map(databaseOf));
  for (const name of [...changed, ...replacements.keys()]) if (open.has(databaseOf(name))) spared.set(name, 'open');

  const merged = plain.map((delta) => filterDelta(delta, (name) => !replacements.has(name)));
  return { deltas: [...merged, { ...NO_DELTA, changes: [...replacements.values()] }], spared };
}

/**
 * The changes that take a database from `current` to where the deltas leave it. A delta lists all of its ignored files,
 * so a log that it does not list was absent. `isAsLeft` is whether each delta finds what it starts from, and `isWhole`
 * whether none has been split by the person's choice.
 */
function replayDatabase(database: Name, deltas: Delta[], current: Map<Name, Version>) {
  const state = new Map<Name, Change>();
  let isAsLeft = true;
  let isWhole = true;
  for (const { changes, uncertain = [] } of deltas) {
    const own = changes.filter(({ name }) => databaseOf(name) === database);
    if (own.length === 0) continue;
    isWhole &&= !uncertain.some((name) => databaseOf(name) === database);
    for (const name of filesOfDatabase(database)) {
      const listed = own.find((change) => change.name === name);
      // git does not ignore the database itself, so it goes back with the other files.
      if (!listed && name === database) continue;
      const found = state.has(name) ? state.get(name)?.to : current.get(name);
      isAsLeft &&= !holdsData(name) || found === listed?.from;
      state.set(name, { name, to: undefined, ...listed, from: current.get(name) });
    }
  }
  return { result: [...state.values()].filter(({ from, to }) => from || to), isAsLeft, isWhole };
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
