// A new copy leaves out what other conversations are in the middle of.
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Store } from '../../../storage/store.ts';
import type { Name } from '../../../system/names.ts';
import { type Git, setEntries } from '../plumbing/git.ts';
import { entriesOf, existing } from '../plumbing/queries.ts';
import { openRepository, resolveRef, withoutFilters } from '../plumbing/repository-git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { differences } from '../snapshots/delta.ts';
import { filterDelta, type Snapshot, scopeOf } from '../snapshots/snapshot.ts';
import { backwards } from '../timeline/history.ts';
import { Draft } from '../writing/draft.ts';

/** The change sets in `home` of the runs that are under way or interrupted, but for those of `except`. */
export function unfinishedChangeSets(store: Store, home: string, except: string[]): ChangeSet[] {
  const others = store.runs.unfinished().filter((id) => !except.includes(id));
  const changeSets = others.flatMap((id) => {
    const latest = store.runs.latest(id);
    // An MCP client's one run lasts as long as its session, so its work is never "half done".
    if (!latest?.message) return [];
    return store.changeSets.ofFamily(store.workspaces.familyOf(id)).filter(({ run }) => run === latest.id);
  });
  return changeSets.filter(({ root, state }) => root === home && state === 'applied').sort((a, b) => a.id - b.id);
}

/**
 * The snapshot without those changes, and the files in which that differs. A file stays as it is if its changes are
 * uncertain, mixed with somebody else's, or committed.
 */
export async function withoutChanges(
  archive: Archive,
  home: string,
  snapshot: Snapshot,
  changeSets: ChangeSet[],
): Promise<{ snapshot: Snapshot; names: Name[] }> {
  if (changeSets.length === 0) return { snapshot, names: [] };
  const reversal = await backwards(archive, changeSets, false);
  const draftWithout = async (except: Name[]) =>
    (await Draft.of(archive, snapshot)).merge(reversal.map((delta) => filterDelta(delta, scopeOf({ except }))));
  const committed = await committedSince(home, changeSets);
  const trial = await draftWithout(committed);
  const draft = trial.conflicts.length > 0 ? await draftWithout([...committed, ...trial.conflicts]) : trial;
  return { snapshot: await draft.save(), names: draft.changes.map(({ name }) => name) };
}

async function committedSince(home: string, changeSets: ChangeSet[]): Promise<Name[]> {
  const repository = await openRepository({ home, root: home });
  const head = repository && (await resolveRef(repository.git, 'HEAD'));
  if (!repository || !head) return [];
  const names: Name[] = [];
  const earlier = changeSets.flatMap(({ details }) => details.head?.commit ?? []);
  for (const commit of await existing(repository.git, earlier)) {
    names.push(...(await differences(repository.git, commit, head)).files.keys());
  }
  return names;
}

/** Takes the changes to these files out of a copy's index too, so that its first commit does not hold them. */
export async function unstage(git: Git, names: Name[]): Promise<void> {
  if (names.length === 0) return;
  const head = await resolveRef(git, 'HEAD');
  const committed = head ? await entriesOf(git, head) : undefined;
  await setEntries(
    await withoutFilters(git),
    names.map((name) => [name, committed?.get(name)]),
    head?.length,
  );
}
