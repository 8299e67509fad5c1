// Finds the files in which taking changes back would go against other people's commits that have arrived since.
import type { Name } from '../../../system/names.ts';
import { type Git, modeOf, SUBMODULE, type Version } from '../plumbing/git.ts';
import { commitsBetween, namesChangedBy } from '../plumbing/queries.ts';
import { originOf, type ReflogEntry, reflogOf } from '../plumbing/reflog.ts';
import { openRepository, resolveRef } from '../plumbing/repository-git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { filesIn } from '../snapshots/delta.ts';
import type { Folder } from '../snapshots/folder.ts';
import { CONFLICT, mergeFile } from '../snapshots/merge.ts';
import { changesBetween } from '../snapshots/repository-state.ts';
import type { Change } from '../snapshots/snapshot.ts';
import { importBlob, MAX_REFLOG_ENTRIES } from '../timeline/head-moves.ts';
import { explainScanOf } from './revision.ts';

/** Each commit takes a git process to compare, so only the newest are. */
const MAX_COMMITS = 100;

/**
 * For each such file, the change that takes the work back regardless. Either the reversals would also remove what a
 * commit brought, or a commit changed the same lines. `since` is when the work began.
 */
export async function clashesWithPulled(folder: Folder, reversals: Change[], since: number): Promise<Change[]> {
  const { archive } = folder;
  const repository = reversals.length > 0 && (await openRepository(folder.project));
  if (!repository) return [];
  const names = new Set(reversals.map(({ name }) => name));
  // A broken repository must not block an undo, which keeps whatever it overwrites.
  const pulled = await pulledChanges(archive, repository.git, names, since).catch(() => undefined);
  if (!pulled?.size) return [];
  const now = await folder.scan({ include: [...pulled.keys()] }).catch(explainScanOf(folder.root));
  const files = await filesIn(archive.git, now.tree);
  const holds = async (version: Version | undefined, change: Change) =>
    (await mergeFile(archive, version, change)) === version;

  const clashes: Change[] = [];
  for (const [name, theirs] of pulled) {
    const own = reversals.filter((each) => each.name === name);
    const current = files.get(name);
    let result = current;
    let isClash = false;
    for (const reversal of own) {
      let merged = await mergeFile(archive, result, reversal);
      if (merged === CONFLICT) {
        for (const { to } of theirs) isClash ||= (await mergeFile(archive, to, reversal)) === CONFLICT;
        merged = await mergeFile(archive, result, reversal, { changeWins: true });
      }
      result = merged === CONFLICT ? reversal.to : merged;
    }
    for (const change of theirs) isClash ||= (await holds(current, change)) && !(await holds(result, change));
    if (isClash)
      clashes.push({ name, from: current, to: result, fromMode: own[0]?.fromMode, toMode: own.at(-1)?.toMode });
  }
  return clashes;
}

/** What the commits that HEAD has gained since some time, and that were not made here since, did to these files. */
async function pulledChanges(archive: Archive, git: Git, names: Set<Name>, since: number) {
  const pulled = new Map<Name, Change[]>();
  const head = await resolveRef(git, 'HEAD');
  const reflog = head ? await reflogOf(git, 'HEAD', MAX_REFLOG_ENTRIES) : [];
  const start = reflog.find(({ time }) => time + 1000 <= since) ?? reflog.at(-1);
  if (!head || !start || start.commit === head || reflog[0]?.commit !== head) return pulled;
  const isMadeHere = (entry: ReflogEntry) => entry.message === '' || originOf(entry) !== undefined;
  const local = new Set(
    reflog
      .slice(0, reflog.indexOf(start))
      .filter(isMadeHere)
      .map(({ commit }) => commit),
  );
  const gained = [...(await commitsBetween(git, [start.commit], [head]))];
  const others = gained.filter(([commit, parents]) => !local.has(commit) && parents.length === 1);
  if (!(await namesChangedBy(git, new Map(others))).some((name) => names.has(name))) return pulled;

  for (const [commit, [parent = null]] of others.slice(-MAX_COMMITS)) {
    for (const { name, ...sides } of await changesBetween(git, parent, commit)) {
      const versions = [sides.from, sides.to];
      if (!names.has(name) || versions.some((each) => each && modeOf(each) === SUBMODULE)) continue;
      const [from, to] = await Promise.all(versions.map((version) => importBlob(archive, git, version)));
      pulled.set(name, [...(pulled.get(name) ?? []), { name, from, to }]);
    }
  }
  return pulled;
}
