// What workspaces and machines tell each other about a container and its mirror.
import type { Name } from '../../system/names.ts';

/**
 * `quick` fetches the changes that a container's watcher reports, `whole` any, and `both` also sends the mirror's.
 * `last` is `whole` with the ignored files that may be work, for a container that is about to be deleted.
 */
export type Extent = 'quick' | 'whole' | 'both' | 'last';

/** How far a mirror is like its container, after a sync. */
export interface Synced {
  /** Why the container's latest files were not fetched. Null if the mirror is current. */
  failure: string | null;
  /** What the container has and the mirror does not, such as a file that is too big. */
  skipped: Name[];
  lacksCommits: boolean;
}

export const CURRENT: Synced = { failure: null, skipped: [], lacksCommits: false };
