import { basename, dirname, join, relative } from 'node:path';
import { REMOTE_WORK } from '../../protocol/machine.ts';
import type { Conversation } from '../../storage/conversations.ts';

/** The top of a copy, and the directory that it stands in for. */
export interface Roots {
  copy: string;
  origin: string;
}

/**
 * A start in a subdirectory of a repository copies the whole repository, so `workspace` and `origin` end alike.
 * A copy's top is named after a fresh id, which is where the likeness ends.
 */
export function rootsOf({ workspace, origin }: { workspace: string; origin: string | null }): Roots | undefined {
  if (origin === null) return undefined;
  let roots = { copy: workspace, origin };
  while (roots.origin !== '/' && basename(roots.copy) === basename(roots.origin)) {
    roots = { copy: dirname(roots.copy), origin: dirname(roots.origin) };
  }
  return roots;
}

export type Whereabouts = Pick<Conversation, 'workspace' | 'origin' | 'machine'>;

/** Whether it works in a container. One that has been picked works in the person's directory instead. */
export const isRemote = ({ machine, origin }: Whereabouts): boolean => machine !== null && origin !== null;

/** If it works in a container: the top of its copy here, which mirrors `root` there, and its workspace there. */
export function remoteOf(conversation: Whereabouts): { mirror: string; root: string; workspace: string } | undefined {
  const roots = isRemote(conversation) ? rootsOf(conversation) : undefined;
  if (!roots) return undefined;
  const root = join(REMOTE_WORK, basename(roots.origin));
  return { mirror: roots.copy, root, workspace: join(root, relative(roots.copy, conversation.workspace)) };
}
