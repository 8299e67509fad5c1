// How the program in a terminal is started.

import { statSync, writeFileSync } from 'node:fs';
import type { Environment } from '../../base/environment.ts';
import { attempt } from '../../base/errors.ts';
import { type TerminalSpec, terminalFiles } from '../../protocol/host.ts';
import type { Greeting } from '../../protocol/machine.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import type { ShellState } from '../../storage/terminals.ts';
import { findBash } from '../../system/bash.ts';
import { isLinux } from '../../system/platform.ts';
import { prepareDirectory } from '../../system/terminal-directory.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { directoryOf, remotePaths } from '../core/terminal-keys.ts';
import { deniedMounts } from '../policy/rules/mounts.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { shellTerms } from '../sandbox/terms.ts';
import { agentShell, personalProgram } from './shell/scripts.ts';
import { shellInit } from './shell-init.ts';
import { followSshAgent } from './ssh-agent.ts';

export type Launch = Omit<TerminalSpec, 'key' | 'size' | 'personal'>;

const firstDirectory = (...paths: string[]) => paths.find((path) => attempt(() => statSync(path).isDirectory())) ?? '/';

export async function localShell(
  { sandbox, ...core }: Core & { sandbox: Sandbox },
  scope: Scope,
  key: string,
  { root, cwd, exports, sandboxed }: ShellState,
): Promise<Launch> {
  const dir = directoryOf(core.paths, key);
  prepareDirectory(dir);
  // A Mac may lack C.UTF-8, which a shell with no locale would be given.
  const given = {
    ...(isLinux ? {} : { LANG: 'en_US.UTF-8' }),
    ...scope.env,
    ...(sandboxed ? {} : followSshAgent(dir, scope.env)),
    PWD: cwd,
  };
  const { marks, dialect, argv, env, rc } = agentShell(
    (await findBash()).path,
    dir,
    given,
    exports,
    shellInit(core, scope, sandboxed),
  );
  const { scripts, scratch, rc: rcFile } = terminalFiles(dir);
  writeFileSync(rcFile, rc, { mode: 0o600 });
  const denied = sandboxed ? await deniedMounts(core, scope) : [];
  const confinement = { sandboxed, denied, terminal: key, readable: [scripts], writable: [scratch] };
  const launch = await sandbox.confine(scope, { argv, env, cwd }, confinement);
  const notes = {
    sandboxed,
    terms: sandboxed ? await shellTerms(core, scope, denied) : undefined,
    root,
    dialect,
    path: scope.env.PATH ?? '',
  };
  return { ...launch, dir, cwd: firstDirectory(launch.cwd, root), marks, notes };
}

/** It has the image's environment, and nothing of the person's. */
export function remoteShell({ bash, env }: Greeting, key: string, { root, cwd, exports }: ShellState): Launch {
  const dir = directoryOf(remotePaths, key);
  const { dialect, ...start } = agentShell(bash, dir, { ...env, PWD: cwd }, exports, { files: [], keyVariables: [] });
  return { ...start, dir, cwd, notes: { sandboxed: true, root, dialect, path: env.PATH ?? '' } };
}

/** `command`, or the person's shell in `last`, the directory that it was in. */
export async function personalLaunch(
  dir: string,
  caller: Caller,
  command?: string[],
  last = caller.cwd,
): Promise<Launch> {
  prepareDirectory(dir);
  const cwd = firstDirectory(last, caller.cwd);
  const env: Environment = { ...caller.env, ...followSshAgent(dir, caller.env), PWD: cwd };
  const { dialect, ...start } = await personalProgram(dir, env, command);
  return { ...start, dir, cwd, notes: { sandboxed: false, root: '', dialect, path: env.PATH ?? '' } };
}
