import type { Conversation } from '../../storage/conversations.ts';

/** The workspace's path as the conversation's shells see it: its origin's, if it is a copy mounted there. */
export declare function shownWorkspace(conversation: Conversation): string;

/** Where a path that the conversation names really is. */
export interface Located {
  /** As its shells see it, with every symlink followed. It need not exist. */
  shown: string;
  /** The same file as the daemon sees it. */
  real: string;
  /** Its path below the workspace (empty for the workspace itself), or undefined if it is outside. */
  inside: string | undefined;
}

/** Follows `path` from `cwd` (default: the workspace) as the conversation's shells would, one component at a time. */
export declare function locate(conversation: Conversation, path: string, cwd?: string): Located;
