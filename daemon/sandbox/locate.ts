import { join, relative, resolve } from 'node:path';
import type { Conversation } from '../../storage/conversations.ts';
import { followLinks } from '../../system/links.ts';
import { findPaths, isWithin } from '../../system/paths.ts';
import { isRemote, remoteOf, rootsOf } from '../core/copy-roots.ts';
import { permissionsOf } from '../core/permissions.ts';
import { canMount } from './bubblewrap.ts';
import { follow, inPlace, type Mount, realPath } from './mounts.ts';

const paths = findPaths();

/** The fields of a conversation that decide which files it sees. */
export type FileView = Pick<Conversation, 'id' | 'workspace' | 'origin' | 'machine' | 'mode' | 'term' | 'permissions'>;

/** Whether the conversation's terminals, and so its file tools, see the sandbox's file system. */
export const isSandboxed = (view: FileView): boolean => view.mode === 'auto' && view.term === null && !isRemote(view);

/** The top of the copy that a real path lies in, if it does. */
export function copyAround(path: string): string | undefined {
  const copies = followLinks(paths.workspaces);
  const [name] = isWithin(copies, path) ? relative(copies, path).split('/') : [];
  return name ? join(copies, name) : undefined;
}

/** The directory that a conversation's sandboxed terminals know as `/tmp`. */
export const privateTmp = (conversation: string): string => join(followLinks(paths.sandboxes), conversation, 'tmp');

/** The workspace's path as the conversation's shells see it: its origin's, if it is a copy mounted there. */
export function shownWorkspace(conversation: FileView): string {
  const { workspace, origin } = conversation;
  return remoteOf(conversation)?.workspace ?? (origin !== null && canMount() ? origin : workspace);
}

/** The mount that puts the conversation's copy over the directory it was made from, if it has a copy. */
export function copyMount(conversation: FileView): Mount | undefined {
  const [roots, remote] = [rootsOf(conversation), remoteOf(conversation)];
  if (remote) return { at: remote.root, from: remote.mirror, access: 'write' };
  return roots && canMount() ? { at: roots.origin, from: followLinks(roots.copy), access: 'write' } : undefined;
}

/** The mount that the conversation may write: its workspace, or the whole of its copy. */
export const rootMount = (conversation: FileView): Mount =>
  copyMount(conversation) ?? inPlace(conversation.workspace, 'write');

/** The directories of `--add-dir`, but for any that the conversation can write anyway, or that has become a symlink. */
export function addedDirectories(conversation: FileView): string[] {
  if (conversation.permissions === null) return [];
  const given = [...new Set(permissionsOf(conversation).add_dir)];
  const others = [rootMount(conversation).at, ...given];
  const isCovered = (path: string) => others.filter((other) => isWithin(other, path)).length > 1;
  return given.filter((path) => !isCovered(path) && followLinks(path) === path);
}

/** The directories whose files are the conversation's to change, as its shells see them. The workspace comes first. */
export const ownDirectories = (conversation: FileView, sandboxed = isSandboxed(conversation)): string[] => [
  shownWorkspace(conversation),
  ...permissionsOf(conversation).add_dir,
  ...(sandboxed ? ['/tmp'] : []),
  ...(isRemote(conversation) && conversation.mode === 'auto' ? ['/'] : []),
];

/** A path's place below the first of these directories that holds it. */
export function below(directories: string[], path: string): string | undefined {
  const directory = directories.find((each) => isWithin(each, path));
  return directory && relative(directory, path);
}

/** The mounts that make the conversation's file system differ from the daemon's, before any sandbox settings. */
export function viewMounts(conversation: FileView, sandboxed: boolean): Mount[] {
  return [
    ...(sandboxed ? [{ at: '/tmp', from: privateTmp(conversation.id), access: 'write' } as const] : []),
    ...addedDirectories(conversation).map((path) => inPlace(path, 'write')),
    rootMount(conversation),
    inPlace(followLinks(paths.state), sandboxed ? 'hidden' : 'write'),
  ];
}

/** Where a path that the conversation names really is. */
export interface Located {
  /** The path as the conversation's shells see it, with every symlink followed. It need not exist. */
  shown: string;
  /** The same file as the daemon sees it. */
  real: string;
  /** Its path below the workspace (empty for the workspace itself), or undefined if it is outside. */
  inside: string | undefined;
}

/** Follows `path` from the workspace as the conversation's shells would, one component at a time. */
export const locate = (conversation: FileView, path: string): Located =>
  locateAmong(viewMounts(conversation, isSandboxed(conversation)), conversation, path);

/** Like `locate`, but with the given mounts, and relative to `cwd` if it is given. */
export function locateAmong(mounts: Mount[], conversation: FileView, path: string, cwd?: string): Located {
  const workspace = shownWorkspace(conversation);
  // Not `resolve`, which would take `link/..` for the directory that holds the link.
  const absolute = path.startsWith('/') ? path : `${cwd ?? workspace}/${path}`;
  // Only a container can follow its own links, and has by the time that a path is judged.
  const shown = isRemote(conversation) ? resolve(absolute) : follow(mounts, absolute);
  const inside = isWithin(workspace, shown) ? relative(workspace, shown) : undefined;
  return { shown, real: realPath(mounts, shown), inside };
}
