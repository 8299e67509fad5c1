import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf, systemCode } from '../../../base/errors.ts';
import { isWithin, type Paths } from '../../../system/paths.ts';
import type { Core } from '../../core/core.ts';
import type { Scope } from '../../core/scope.ts';
import { isInMachineTmp } from '../../sandbox/explain.ts';
import { expandHome, sandboxLayout } from '../../sandbox/layout.ts';
import { isSandboxed, type Located, locateAmong, rootMount, shownWorkspace, viewMounts } from '../../sandbox/locate.ts';
import { follow, mountOver } from '../../sandbox/mounts.ts';
import { gitDirectories } from '../../sandbox/repositories.ts';

/** Other harnesses' names for `path`. */
export const pathAliases = ['file_path', 'file', 'filename', 'absolute_path', 'target_file'];

/** A file that a tool may open, if the policy agrees. */
export interface Target extends Located {
  /** What to call it in results. */
  name: string;
}

/** Finds what the model means by `given`, and throws if no approval could let a file tool open it. */
export function findTarget(core: Core, scope: Scope, given: string, access: 'read' | 'write'): Target {
  if (given.includes('\0')) throw new Error('A path cannot hold a NUL character. Correct it.');
  const { paths, conversations } = core;
  const { conversation } = scope;
  if (!existsSync(conversation.workspace)) {
    throw new Error(`The workspace ${shownWorkspace(conversation)} is gone: it was moved or deleted. Tell the person.`);
  }
  const path = given.startsWith('file:///') ? fileURLToPath(given) : expandHome(given, scope);
  // What is hidden stays hidden from a delegate, and with --term, whose terminal is not sandboxed.
  const auto = conversations.worksInAuto(conversation.id);
  const layout = auto ? sandboxLayout(core, scope) : undefined;
  const view = layout && isSandboxed(conversation) ? layout : viewMounts(conversation, false);
  const located = locateAmong(view, conversation, path);
  const name = located.inside === undefined ? located.shown : located.inside || '.';

  if (layout && mountOver(layout, located.shown).access === 'hidden') {
    throw new Error(`${name} is hidden in auto mode. Go on without it, or ask the person for what you need from it.`);
  }
  if (access === 'read' && located.real !== located.shown && isInMachineTmp(conversation, located.shown)) {
    throw new Error(
      `${name} is in the machine's /tmp, and the sandbox has its own. To reach it, use bash with sandbox: false, which asks the person.`,
    );
  }
  if (isAgtsOwn(paths, scope, located.real, access)) {
    throw new Error(`${name} is one of agt's own files, which file tools never open. Go on without it.`);
  }
  // The policy knows `.git` by name, but a git directory can have any.
  const git = access === 'write' && conversation.mode !== 'yolo' && join(rootMount(conversation).from, '.git');
  if (git && gitDirectories(git).some((directory) => directory !== git && isWithin(directory, located.real))) {
    throw new Error(`${name} is in a git directory, which file tools do not write. Use git commands.`);
  }
  return { ...located, name };
}

/**
 * Whether a file is agt's own. Keys are secret, and the daemon would lose its locks on a database by merely opening and
 * closing it.
 */
function isAgtsOwn(paths: Paths, { conversation }: Scope, real: string, access: 'read' | 'write'): boolean {
  const within = (path: string) => isWithin(follow([], path), real);
  if (within(paths.keys)) return true;
  if (!within(paths.state) || within(paths.config) || within(paths.workspaces) || within(paths.sandboxes)) return false;
  if (within(paths.terminals)) return access === 'write' || !real.endsWith('.txt');
  return !within(conversation.workspace) || isWithin(conversation.workspace, follow([], paths.state));
}

const remedies: Record<string, string> = {
  EACCES: 'permission denied. Check its owner and mode with ls -l',
  EPERM: 'permission denied. Check its owner and mode with ls -l',
  ENOTDIR: 'a part of its path is not a directory. Check the path',
  ELOOP: 'it is, or has just become, a link that cannot be followed. Check it with ls -l',
  ENAMETOOLONG: 'the name is too long. Use a shorter one',
  EROFS: 'the file system is read-only. Use another place',
  ENOSPC: 'the disk is full. Nothing was changed; free some space and try again',
  EDQUOT: 'the disk quota is used up. Nothing was changed; free some space and try again',
};

/** For `catch`: words a system error for the model, without the path that the daemon used. */
export const rethrowFor =
  ({ name }: Target) =>
  (error: unknown): never => {
    const code = systemCode(error);
    if (!code || !/^E[A-Z]+$/.test(code)) throw error;
    throw new Error(`${name}: ${remedies[code] ?? `${messageOf(error).split(',')[0]}. Check it with ls -l`}.`);
  };
