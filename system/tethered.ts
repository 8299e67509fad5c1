import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Environment } from '../base/environment.ts';

/** Descriptor 3 closes when this process ends, even by SIGKILL. A watchdog then ends the program's process group. */
const WITH_WATCHDOG = `( (trap '' TERM; read -r _ <&3; kill -TERM 0; sleep 1; kill -KILL 0) >/dev/null 2>&1 & )
exec "$@" 3<&-`;

/** Starts a program with pipes, in a session of its own that does not outlive this process. */
export const spawnTethered = (argv: string[], cwd: string, env: Environment): ChildProcessWithoutNullStreams =>
  spawn('/bin/sh', ['-c', WITH_WATCHDOG, 'sh', ...argv], {
    cwd,
    env,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
