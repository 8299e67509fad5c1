import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';

const SSHD = '/usr/sbin/sshd';
export const hasSshd = existsSync(SSHD);

/**
 * A real sshd on loopback that lets this user in with a key made for it. `ssh -F config box` reaches it.
 * `env` is set in its sessions, whose HOME is otherwise an empty directory.
 */
export async function startSshd(env = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'agt-sshd-'));
  const file = (name) => join(dir, name);
  for (const key of ['host', 'user']) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', file(key)]);
  // Run as root, sshd wants the directory that its service would have made.
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
  const port = await freePort();
  const variables = Object.entries({ HOME: dir, ...env }).map(([name, value]) => `"${name}=${value}"`);
  const write = (name, lines) => writeFileSync(file(name), `${lines.join('\n')}\n`);
  write('sshd_config', [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${file('host')}`,
    `AuthorizedKeysFile ${file('user.pub')}`,
    `SetEnv ${variables.join(' ')}`,
    ...['PidFile none', 'StrictModes no', 'UsePAM no', 'PasswordAuthentication no', 'PrintMotd no', 'PrintLastLog no'],
  ]);
  write('known_hosts', [`[127.0.0.1]:${port} ${readFileSync(file('host.pub'), 'utf8').trim()}`]);
  write('ssh_config', [
    'Host box',
    'HostName 127.0.0.1',
    `Port ${port}`,
    `User ${userInfo().username}`,
    `IdentityFile ${file('user')}`,
    'IdentitiesOnly yes',
    'IdentityAgent none',
    `UserKnownHostsFile ${file('known_hosts')}`,
    'LogLevel ERROR',
  ]);

  const sshd = spawn(SSHD, ['-D', '-e', '-f', file('sshd_config')], { stdio: ['ignore', 'ignore', 'pipe'] });
  const ended = once(sshd, 'exit');
  await new Promise((resolve, reject) => {
    let said = '';
    sshd.stderr.on('data', (chunk) => {
      said += chunk;
      if (said.includes('Server listening')) resolve();
    });
    ended.then(() => reject(new Error(`sshd ended: ${said}`)));
  });
  return {
    dir,
    port,
    config: file('ssh_config'),
    async stop() {
      sshd.kill();
      await ended;
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
