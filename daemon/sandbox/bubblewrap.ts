import { execFile, spawnSync } from 'node:child_process';
import { AgtError } from '../../base/errors.ts';
import { isLinux } from '../../system/platform.ts';
import { findProgram } from '../../system/programs.ts';
import { runProgram } from '../../system/run-program.ts';
import { Fatal } from '../core/halt.ts';

/** bubblewrap starts in about 30 ms. This only bounds a hang. */
const PROBE_TIMEOUT_MS = 10_000;

const packages = {
  bwrap: 'bubblewrap',
  nsenter: 'util-linux',
  mkfifo: 'coreutils',
  cat: 'coreutils',
  readlink: 'coreutils',
};

/** The absolute path of a program that sets a sandbox up. */
export function program(name: keyof typeof packages): string {
  if (!isLinux) {
    throw new AgtError({
      problem: "auto mode's own sandbox needs Linux",
      fix: 'Here a container is the sandbox: describe one under [machines.NAME], and add --on NAME. Or use --mode ask.',
    });
  }
  const path = findProgram(name);
  if (!path) {
    const needed = packages[name];
    throw new AgtError({
      problem: `auto mode needs ${needed}, and ${name} is not on the daemon's PATH`,
      fix: `Install it with \`sudo apt install ${needed}\` (or dnf, or pacman -S), or use --mode ask.`,
    });
  }
  return path;
}

/** What bubblewrap says where AppArmor lets a user namespace be made, and gives it no capabilities. */
const stoppedByAppArmor = /RTM_NEWADDR|setting up uid map: Permission denied/;

const APPARMOR_FIX =
  "AppArmor does this on Ubuntu 24.04. Allow bubblewrap with `echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`, or use --mode ask.";
const USUAL_FIX =
  'auto mode needs a working bubblewrap (`sudo apt install bubblewrap`) and user namespaces, which containers and AppArmor often forbid. Allow them, or use --mode ask.';

/** How the programs that set a sandbox up begin their errors. */
export const setUpFailure = /^(bwrap|nsenter|agt-sandbox): .*/m;

export const cannotStart = (stderr: string): AgtError =>
  new Fatal({
    problem: `The sandbox cannot start: ${stderr.trim().split('\n')[0]?.replace(/\.$/, '') || 'bubblewrap failed'}`,
    fix: stoppedByAppArmor.test(stderr) ? APPARMOR_FIX : USUAL_FIX,
  });

/**
 * bubblewrap options for every sandbox. `--new-session` is left out: it would break job control, and the terminal is
 * the sandbox's own anyway.
 */
export const restrictions = ['--unshare-pid', '--unshare-ipc', '--cap-drop', 'ALL', '--die-with-parent'];

/**
 * bubblewrap options for a namespace holder. No `--dev`: it would nest a second user namespace, which would not own the
 * network namespace.
 */
export const holderOptions = ['--unshare-user', '--unshare-net', '--ro-bind', '/', '/'];

export const enterOptions = (holder: number): string[] => ['-t', String(holder), '-U', '-n', '--preserve-credentials'];

export interface Abilities {
  /** Whether bubblewrap can mount an open file. Version 0.10 can, and distributions have added it to older ones. */
  bindsDescriptors: boolean;
}

/** Throws unless a sandbox can be started the way terminals are: inside a namespace holder's namespaces. */
export async function probeSandbox(): Promise<Abilities> {
  const [bwrap, nsenter] = [program('bwrap'), program('nsenter')];
  const inner = [
    bwrap,
    ...restrictions,
    '--ro-bind',
    '/',
    '/',
    '--dev',
    '/dev',
    '--proc',
    '/proc',
    '/bin/sh',
    '-c',
    ':',
  ];
  // The shell stands in for a namespace holder: it prints its pid and waits until the probe closes its input.
  const outer = [...holderOptions, '/bin/sh', '-c', 'echo $$; read _'];
  const limit = { timeout: PROBE_TIMEOUT_MS };
  const started = new Promise<void>((resolve, reject) => {
    const holder = execFile(bwrap, outer, limit, (_error, _output, stderr) => reject(cannotStart(stderr)));
    holder.stdout?.once('data', (pid: string) =>
      execFile(nsenter, [...enterOptions(Number(pid)), ...inner], limit, (error, _output, stderr) => {
        if (error) reject(cannotStart(stderr));
        else resolve();
        holder.stdin?.end();
      }),
    );
  });
  const [, help] = await Promise.all([started, runProgram(bwrap, ['--help'], { ...limit, mayFail: true })]);
  return { bindsDescriptors: help.output.includes('--ro-bind-fd') };
}

let mounts: boolean | undefined;

/** Whether bind mounts work here. The answer is cached, so that a conversation's paths never change under it. */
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
