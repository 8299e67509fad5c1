import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf, systemCode } from '../../../base/errors.ts';
import { REMOTE_WORK } from '../../../protocol/machine.ts';
import { type Disk, localDisk } from '../../../system/disk.ts';
import { expandHome, homeOf } from '../../../system/home.ts';
import { followLinks } from '../../../system/links.ts';
import { isWithin, mayBeWithin } from '../../../system/paths.ts';
import type { Core } from '../../core/core.ts';
import { isAgtsOwn } from '../../core/own-files.ts';
import type { Scope } from '../../core/scope.ts';
import { isSecretFile } from '../../core/secret-files.ts';
import type { ToolCall } from '../../core/tool-call.ts';
import type { OpenedPath } from '../../machines/machine.ts';
import type { Machines } from '../../machines/machines.ts';
import { isInMachineTmp } from '../../sandbox/explain.ts';
import { sandboxLayout } from '../../sandbox/layout.ts';
import {
  isSandboxed,
  type Located,
  locate,
  locateAmong,
  rootMount,
  shownWorkspace,
  viewMounts,
} from '../../sandbox/locate.ts';
import { mountOver } from '../../sandbox/mounts.ts';
import { gitDirectories } from '../../sandbox/repositories.ts';
import { skillFoldersOf } from '../../sandbox/skill-mounts.ts';

/** Other harnesses' names for `path`. */
export const pathAliases = ['file_path', 'file', 'filename', 'absolute_path', 'target_file'];

/** A file that a tool may open, if the policy agrees. */
export interface Target extends Located {
  /** What to call it in results. */
  name: string;
  /** The one that `real` is on. */
  disk: Disk;
}

export type FileContext = Core & { machines: Machines };

/** Asking a container costs a round trip, so a call acts on what it was judged by. A write there checks that it still holds. */
const judged = new WeakMap<ToolCall, Target>();

/** For a tool's `needs`. */
export async function targetToJudge(
  core: FileContext,
  call: ToolCall,
  given: string,
  access: 'read' | 'write',
): Promise<Target> {
  const target = await findTarget(core, call.scope, given, access);
  if (target.disk !== localDisk) judged.set(call, target);
  return target;
}

/** For its `run`. */
export const targetToUse = async (
  core: FileContext,
  call: ToolCall,
  given: string,
  access: 'read' | 'write',
): Promise<Target> => judged.get(call) ?? findTarget(core, call.scope, given, access);

/** Finds what the model means by `given`, and throws if no approval could let a file tool open it. */
export async function findTarget(
  core: FileContext,
  scope: Scope,
  given: string,
  access: 'read' | 'write',
): Promise<Target> {
  if (given.includes('\0')) throw new Error('A path cannot hold a NUL character. Correct it.');
  const { paths, conversations } = core;
  const { conversation } = scope;
  if (!existsSync(conversation.workspace)) {
    throw new Error(`The workspace ${shownWorkspace(conversation)} is gone: it was moved or deleted. Tell the person.`);
  }
  const named = given.startsWith('file:///') ? fileURLToPath(given) : given;
  const path = expandHome(named, homeOf(scope));
  const machine = core.machines.of(conversation);
  if (machine.openPath) {
    const skill = access === 'read' && inPersonalSkill(core, scope, path);
    return skill || remoteTarget(scope, await machine.openPath(scope, named));
  }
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
  if (isAgtsOwn(paths, located.real, access, conversation.workspace)) {
    throw new Error(`${name} is one of agt's own files, which file tools never open. Go on without it.`);
  }
  // The policy knows `.git` by name, but a git directory can have any.
  const git = access === 'write' && conversation.mode !== 'yolo' && join(rootMount(conversation).from, '.git');
  if (git && gitDirectories(git).some((directory) => directory !== git && mayBeWithin(directory, located.real))) {
    throw new Error(`${name} is in a git directory, which file tools do not write. Use git commands.`);
  }
  return { ...located, name, disk: localDisk };
}

function remoteTarget(scope: Scope, { path, disk }: OpenedPath): Target {
  const { shown, inside } = locate(scope.conversation, path);
  return { shown, real: shown, inside, name: inside === undefined ? shown : inside || '.', disk };
}

/** A person's skills stay on this computer, and are all that a conversation in a container can read of it. */
function inPersonalSkill(core: Core, scope: Scope, path: string): Target | undefined {
  if (!path.startsWith('/') || isWithin(REMOTE_WORK, path)) return undefined;
  const real = followLinks(path);
  const isInside = (folder: string) => !isWithin(REMOTE_WORK, folder) && isWithin(folder, real);
  if (isSecretFile(real) || !skillFoldersOf(core, scope).some(isInside)) return undefined;
  return { shown: real, real, inside: undefined, name: real, disk: localDisk };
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
