import { AgtError } from '../../../base/errors.ts';
import { listNames, type Name } from '../../../system/names.ts';
import { contentOf } from '../plumbing/git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { filesIn } from '../snapshots/delta.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';

const CONFLICT_MARKER = /^<{7,} /m;

export interface GitProgress {
  /** The merge or rebase that is unfinished. */
  operation: string | undefined;
  unmerged: Name[];
}

/** Throws if a contestant stopped in the middle of a merge or rebase, or left a conflict in one of its files. */
export async function requireFinished(
  archive: Archive,
  id: string,
  { operation, unmerged }: GitProgress,
  files: Snapshot,
): Promise<void> {
  // An agent may resolve a conflict without `git add`, so the index alone cannot tell.
  const conflicted: Name[] = [];
  const versions = unmerged.length > 0 ? await filesIn(archive.git, files.tree) : undefined;
  for (const name of unmerged) {
    const version = versions?.get(name);
    const content = version && (await archive.git(['cat-file', 'blob', contentOf(version)])).output;
    if (content && CONFLICT_MARKER.test(content)) conflicted.push(name);
  }
  if (!operation && conflicted.length === 0) return;
  const states = [
    operation && `is in the middle of a ${operation}`,
    conflicted.length > 0 && `has an unresolved conflict in ${listNames(conflicted)}`,
  ];
  throw new AgtError(
    `Nothing was changed: ${id} ${states.filter(Boolean).join(', and ')}. Have it finish, as with \`agt send ${id} "finish the ${operation ?? 'merge'}"\`, or take its files as they are with --force.`,
  );
}
