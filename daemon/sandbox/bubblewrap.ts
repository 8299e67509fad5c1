import { spawnSync } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { AgtError } from '../../protocol/errors.ts';

/** bubblewrap starts in about 30 ms. This only bounds a hang. */
const PROBE_TIMEOUT_MS = 10_000;

const packages = { bwrap: 'bubblewrap', nsenter: 'util-linux', mkfifo: 'coreutils', cat: 'coreutils' };
const found = new Map<string, string>();

/** The absolute path of a program that runs outside the sandbox, and so must not come from a project's own files. */
export function program(name: keyof typeof packages): string {
  const directories = (process.env.PATH ?? '')
    .split(':')
    .filter((path) => isAbsolute(path) && !/node_modules/.test(path));
  const path = found.get(name) ?? directories.map((directory) => join(directory, name)).find(isExecutable);
  if (!path) {
    const needed = packages[name];
    throw new AgtError(
      process.platform === 'linux'
        ? `auto mode needs ${needed}, and ${name} is not on the daemon's PATH. Install it with \`sudo apt install ${needed}\` (or dnf, or pacman -S), or use --mode ask.`
        : 'auto mode needs bubblewrap, which runs only on Linux. Use --mode ask.',
    );
  }
  found.set(name, path);
  return path;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export const cannotStart = (complaint: string): AgtError =>
  new AgtError(
    `The sandbox cannot start: ${complaint.trim().split('\n')[0] || 'bubblewrap failed'}. auto mode needs a working bubblewrap (\`sudo apt install bubblewrap\`) and user namespaces, which containers and AppArmor often forbid. Allow them, or use --mode ask.`,
  );

let mounts: boolean | undefined;

/** Whether one directory can be mounted over another here. Asked once, so that a conversation's paths hold still. */
export function canMount(): boolean {
  try {
    mounts ??=
      spawnSync(program('bwrap'), ['--dev-bind', '/', '/', '/bin/sh', '-c', ':'], { timeout: PROBE_TIMEOUT_MS })
        .status === 0;
  } catch {
    mounts = false;
  }
  return mounts;
}
