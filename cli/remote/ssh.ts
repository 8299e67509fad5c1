import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { UsageError } from '../../base/errors.ts';
import { withTrustedPaths } from '../../system/programs.ts';
import { forAnyShell, NO_AGT } from './script.ts';

/** ssh's own exit code for any failure of the connection. */
export const SSH_FAILED = 255;
/** Linux takes 128 kB in one argument, and the whole remote command is one. */
const MAX_COMMAND_BYTES = 120_000;
const NO_SSH = 254;
/**
 * ssh options for several hosts at once: their password prompts could not be told apart, and one that is down must not
 * hold up the rest.
 */
export const UNATTENDED = ['-T', '-o', 'BatchMode=yes', '-o', 'ConnectTimeout=10'];

/** Ctrl+C reaches the whole process group. ssh must survive it, to deliver the remote agt's last output. */
const SHIELDED = `trap '' INT TERM; command -v ssh >/dev/null || exit ${NO_SSH}; exec ssh "$@"`;

/** Runs a POSIX shell script on `host`, through the person's own ssh and its config. SIGHUP ends it. */
export function ssh(host: string, script: string, options: string[], stdio: StdioOptions): ChildProcess {
  const command = forAnyShell(script);
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
    throw new UsageError('The arguments are too long for ssh. Pipe the text in instead, with `-` in its place.');
  }
  // A RemoteCommand in the config is meant for logins, and ssh would refuse to run ours beside it.
  const args = [...options, '-o', 'RemoteCommand=none', '--', host, command];
  const child = spawn('/bin/sh', ['-c', SHIELDED, 'sh', ...args], { stdio, env: withTrustedPaths(process.env) });
  const hangUp = () => child.kill('SIGHUP');
  process.once('exit', hangUp);
  child.once('close', () => process.off('exit', hangUp));
  return child;
}

export async function exitCodeOf(child: ChildProcess): Promise<number> {
  const [code] = await once(child, 'close');
  return code ?? SSH_FAILED;
}

/** What went wrong, if the exit code is not agt's own. `said` is ssh's last line, unless it was shown already. */
export function explain(host: string, code: number, said = ''): string | undefined {
  if (code === NO_SSH) return `Reaching ${host} needs ssh, which is not on the PATH. Install an OpenSSH client.`;
  if (code === SSH_FAILED) return `Cannot reach ${host}${said && ` (${said})`}. Check that \`ssh ${host}\` works.`;
  if (code !== NO_AGT) return undefined;
  return `agt was not found on ${host}. Install it there, so that \`ssh ${host} agt --version\` works.`;
}
