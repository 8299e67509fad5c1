import type { RunOptions } from '../../protocol/shapes/conversation.ts';
import type { Conversation } from '../../storage/conversations.ts';

export const permissionKinds = ['allow', 'allow_host', 'add_dir'] as const;

/** What a conversation was given with `--allow`, `--allow-host` and `--add-dir`. Directories are real paths. */
export type Permissions = Required<Pick<RunOptions, (typeof permissionKinds)[number]>>;

export const permissionsOf = ({ permissions }: Partial<Pick<Conversation, 'permissions'>> = {}): Permissions => ({
  ...{ allow: [], allow_host: [], add_dir: [] },
  ...JSON.parse(permissions ?? '{}'),
});

/** Saved rules and caches belong to the person's directory, so that they hold in its forks too. */
export const projectOf = ({ origin, workspace }: Pick<Conversation, 'origin' | 'workspace'>): string =>
  origin ?? workspace;
