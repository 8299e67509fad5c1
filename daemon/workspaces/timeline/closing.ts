import type { Doubt } from '../../../protocol/shapes/doubt.ts';
import type { ChangeSet, Details } from '../../../storage/change-sets.ts';
import { inBatches, inspect, type Name, pathOf } from '../../../system/names.ts';
import { contentOf } from '../plumbing/git.ts';
import type { Folder } from '../snapshots/folder.ts';
import { isCopy } from '../snapshots/project.ts';
import { type Delta, namesIn, scopeOf } from '../snapshots/snapshot.ts';

/** File times come from a clock that lags by up to a tick. */
const CLOCK_LAG_MS = 20;

/**
 * The details of the change sets that an open one ends as: one for its certain changes, and one for each kind of doubt.
 * There are none if it owns nothing of `delta`, which is all that changed in its stretch.
 */
export async function partsOf(
  folder: Folder,
  changeSet: ChangeSet,
  delta: Delta,
  unreported: Set<Name>,
): Promise<Details[]> {
  const { only, except, calls: _, left, ...kept } = changeSet.details;
  const all = [...new Set([...namesIn(delta), ...delta.skipped])];
  const isInScope = scopeOf({ only, except });
  const own = all.filter((name) => isInScope(name) && !unreported.has(name) && (!left || Object.hasOwn(left, name)));
  if (own.length === 0) return [];

  const doubts = new Map<Name, Doubt>();
  if (!only && !isCopy(changeSet))
    for (const name of await movedIn(folder, changeSet, delta)) doubts.set(name, 'moved');
  for (const { name, to } of left ? delta.changes : []) {
    if (left?.[name] !== (to ? contentOf(to) : null)) doubts.set(name, 'gap');
  }
  const doubtOf = (name: Name) => kept.uncertain ?? doubts.get(name);
  return [...new Set(own.map(doubtOf))].map((uncertain) => {
    const part = new Set(own.filter((name) => doubtOf(name) === uncertain));
    const rest = all.filter((name) => !part.has(name));
    const scope = rest.length === 0 ? {} : rest.length < part.size ? { except: rest } : { only: [...part] };
    return { ...kept, ...scope, uncertain };
  });
}

/** New files that were born before the call began, and are no known file renamed. Each may be the only copy. */
async function movedIn(folder: Folder, { root, started }: ChangeSet, { changes }: Delta): Promise<Name[]> {
  const known = new Set(changes.flatMap(({ from }) => (from ? contentOf(from) : [])));
  const strangers = changes.filter(({ from, to, blind }) => !from && !blind && to && !known.has(contentOf(to)));
  const older = await inBatches(strangers, async ({ name }) => {
    const file = await inspect(pathOf(root, name)).catch(() => undefined);
    return file?.birthtimeMs && file.birthtimeMs < started - CLOCK_LAG_MS ? [{ name, inode: file.ino % 2 ** 32 }] : [];
  }).then((found) => found.flat());
  const renamed = older.length > 0 && changes.some(({ to }) => !to) ? await folder.missingInodes() : undefined;
  return older.filter(({ inode }) => !renamed?.has(inode)).map(({ name }) => name);
}
