import { yieldIfDue } from '../../../base/yield.ts';
import { type Name, textOf } from '../../../system/names.ts';
import { isSecretFile } from '../../core/secret-files.ts';
import { trackedFiles } from '../plumbing/tracked-files.ts';
import type { Archive } from '../snapshots/archive.ts';
import { filesIn } from '../snapshots/delta.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';

/** The files in a snapshot of the person's directory that are named like secrets, and that their git does not track. */
export async function untrackedSecrets(archive: Archive, home: string, snapshot: Snapshot): Promise<Name[]> {
  const [files, listed] = await Promise.all([filesIn(archive.git, snapshot.tree), trackedFiles(home)]);
  const tracked = new Set(listed);
  const secrets: Name[] = [];
  for (const [name] of [...files, ...snapshot.uncaptured]) {
    await yieldIfDue();
    if (!tracked.has(name) && isSecretFile(`/${textOf(name)}`)) secrets.push(name);
  }
  return secrets;
}

/** A snapshot as it would be if these files were ignored. No copy then has them, and no pick overwrites them. */
export async function ignoring(archive: Archive, snapshot: Snapshot, names: Name[]): Promise<Snapshot> {
  if (names.length === 0) return snapshot;
  const removals = names.map((name): [Name, undefined] => [name, undefined]);
  const stays = ([name]: [Name, unknown]) => !names.includes(name);
  return archive.save({
    ...snapshot,
    tree: await archive.buildTree(removals, snapshot.tree),
    ignored: [...snapshot.ignored, ...names],
    uncaptured: snapshot.uncaptured.filter(stays),
    modes: snapshot.modes.filter(stays),
  });
}
