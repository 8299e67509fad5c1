import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { promisify } from 'node:util';
import { withTrustedPaths } from '../../system/programs.ts';

/** logind answers at once or not at all. */
const TIMEOUT_MS = 10_000;

export const ENABLE_LINGER = 'loginctl enable-linger';

/** Whether systemd keeps this user's units running after their last logout. */
export async function lingers(): Promise<boolean> {
  const { username } = userInfo();
  const query = ['show-user', username, '--property=Linger'];
  return promisify(execFile)('loginctl', query, { env: withTrustedPaths(process.env), timeout: TIMEOUT_MS }).then(
    ({ stdout }) => /\byes\b/.test(stdout),
    () => existsSync(`/var/lib/systemd/linger/${username}`),
  );
}
