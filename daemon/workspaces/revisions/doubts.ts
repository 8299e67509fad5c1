// The person's say over uncertain changes, in an undo, a rewind or a pick.
import { clipEnd } from '../../../base/clip.ts';
import { UsageError } from '../../../base/errors.ts';
import type { UncertainFile } from '../../../protocol/methods/workspaces.ts';
import type { Doubt } from '../../../protocol/shapes/doubt.ts';
import type { Store } from '../../../storage/store.ts';
import { type Name, parentsOf, textOf } from '../../../system/names.ts';
import { headline } from '../../core/headline.ts';
import { type Delta, NO_DELTA, namesIn } from '../snapshots/snapshot.ts';
import type { Force } from '../timeline/history.ts';

/** Enough to recognise a command by. */
const COMMAND_LENGTH = 200;

export interface Choice {
  force?: Force;
  /** Whether to change nothing while there are uncertain files, so that the person can be asked. */
  ask?: boolean;
}

/** A method's parameters as a choice. A chosen file brings along the directories that were made for it. */
export function choiceOf({ force, ask, take }: { force?: boolean; ask?: boolean; take?: string[] }): Choice {
  if (force || !take) return { force, ask };
  return { force: new Set(take.flatMap((path) => [path, ...parentsOf(path).map((parent) => `${parent}/`)])) };
}

/** Throws if a chosen path is not among the changes, as when it is misspelt or another run has ended since. */
export function requireChosenAmong(deltas: Delta[], force: Force): void {
  if (typeof force === 'boolean') return;
  const changed = new Set(deltas.flatMap(namesIn).map(textOf));
  const unknown = [...force].find((path) => !path.endsWith('/') && !changed.has(path));
  if (unknown === undefined) return;
  throw new UsageError(
    `Nothing was changed: ${unknown} is not among the changes to take back. \`agt diff\` lists them.`,
  );
}

/** A delta that only says why some files are spared. */
export const leftAlone = (uncertain: Name[], reason: Doubt): Delta => ({
  ...NO_DELTA,
  uncertain,
  doubt: { reason, call: null },
});

/** The files that these deltas leave out, each with the reason for its latest uncertain change. */
export function doubtsIn(store: Store, newestFirst: Delta[], isExcepted?: (name: Name) => boolean): UncertainFile[] {
  const doubts = new Map<Name, UncertainFile>();
  for (const { uncertain = [], doubt } of newestFirst) {
    const names = uncertain.filter((name) => !doubts.has(name) && !isExcepted?.(name));
    if (!doubt || names.length === 0) continue;
    const call = doubt.call === null ? undefined : store.entries.get(doubt.call);
    const command = call?.type === 'tool_call' ? clipEnd(headline(call.input) || call.name, COMMAND_LENGTH) : null;
    for (const name of names) doubts.set(name, { path: textOf(name), reason: doubt.reason, command });
  }
  return [...doubts.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}
