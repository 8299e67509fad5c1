// An uncertain change may only have set the agent's work aside, as a stash does. Reversing it would bring that work back.
import type { ChangeSet } from '../../../storage/change-sets.ts';
import { type Name, parentsOf } from '../../../system/names.ts';
import type { Version } from '../plumbing/git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { filesIn } from '../snapshots/delta.ts';
import { CONFLICT, mergeFile } from '../snapshots/merge.ts';
import { type Delta, filterDelta, namesIn, type Snapshot, unseenIn } from '../snapshots/snapshot.ts';
import { backwards, type Force, forwards, reversed } from './history.ts';

/** These change sets, less the uncertain changes that somebody has reverted since, as by popping a stash. */
export async function withoutReverted(
  archive: Archive,
  changeSets: ChangeSet[],
  now: () => Promise<Snapshot>,
): Promise<ChangeSet[]> {
  const uncertain = changeSets.filter(({ details }) => details.uncertain);
  const inDoubt = new Set((await backwards(archive, uncertain, true)).flatMap(namesIn));
  // Without a snapshot, every uncertain change stays in doubt.
  const present = inDoubt.size > 0 && (await now().catch(() => undefined));
  if (!present) return changeSets;
  const files: Map<Name, Version | undefined> = await filesIn(archive.git, present.tree);
  const isUnseen = unseenIn(present);

  const newestFirst: ChangeSet[] = [];
  for (const changeSet of changeSets.toReversed()) {
    const { details } = changeSet;
    const reversals = (await backwards(archive, [changeSet], true)).flatMap(({ changes }) => changes);
    const reverted: Name[] = [];
    for (const reversal of reversals.filter(({ name }) => inDoubt.has(name) && !isUnseen(name))) {
      const { name, from, to } = reversal;
      const merged = await mergeFile(archive, files.get(name), reversal);
      if (details.uncertain && from !== to && merged === files.get(name)) {
        reverted.push(name, ...(from ? [] : parentsOf(name).map((parent) => `${parent}/`)));
      }
      files.set(name, merged === CONFLICT ? to : merged);
    }
    const except = [...(details.except ?? []), ...reverted];
    newestFirst.push(reverted.length > 0 ? { ...changeSet, details: { ...details, except } } : changeSet);
  }
  return newestFirst.reverse();
}

/**
 * As `backwards`. Where that reverses a change which was made on top of work that has been undone since, the work is
 * taken back again, in its place in the order.
 */
export async function backwardsPast(
  archive: Archive,
  changeSets: ChangeSet[],
  force: Force,
  history: ChangeSet[],
): Promise<Delta[]> {
  const liesUnder = (work: ChangeSet, { id, started }: ChangeSet) => work.id < id && (work.undone ?? 0) > started;
  const undone = history.filter((work) => changeSets.some((each) => liesUnder(work, each)));
  if (undone.length === 0) return backwards(archive, changeSets, force);

  const deltas: Delta[] = [];
  const touched = new Set<Name>();
  for (const changeSet of [...new Set([...changeSets, ...undone])].sort((a, b) => b.id - a.id)) {
    const again = undone.includes(changeSet) ? await forwards(archive, [changeSet]) : [];
    deltas.push(...again.map((delta) => inverseOf(filterDelta(delta, (name) => touched.has(name)))));
    const own = changeSets.includes(changeSet) ? await backwards(archive, [changeSet], force) : [];
    for (const name of own.flatMap(namesIn)) touched.add(name);
    deltas.push(...own);
  }
  return deltas;
}

const inverseOf = ({ changes, directories }: Delta): Delta => ({
  changes: changes.map((each) => ({ ...reversed(each), fromMode: each.toMode, toMode: each.fromMode })),
  directories: directories.map(reversed),
  skipped: [],
});
