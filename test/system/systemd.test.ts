import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CHECKOUT, KEY, useAgt } from '../support/agt.ts';
import { which } from '../support/process.ts';

const STAND_IN = `exec '${process.execPath}' '${join(CHECKOUT, 'test/system/systemctl.mjs')}' "$@"`;
const NO_BUS = 'echo "Failed to connect to bus: No medium found" >&2; exit 1';

/** An agt whose `systemctl` and `loginctl` are stand-ins. */
async function useMachine({ systemctl = STAND_IN, linger = 'yes', ...options } = {}) {
  const agt = await useAgt(options);
  const provide = (name, script) =>
    writeFileSync(join(agt.root, 'bin', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  provide('systemctl', systemctl);
  provide('loginctl', `echo Linger=${linger}`);
  return { agt, provide };
}

const pidOf = (unit) => Number(readFileSync(`${unit}.pid`, 'utf8'));
const systemdCheck = async (agt) =>
  JSON.parse((await agt.run(['doctor', '--json'])).stdout).find(({ name }) => name === 'systemd');

describe.skipIf(!which('systemd-analyze'))('systemd-analyze verify', () => {
  const verify = ({ env, root }, units) =>
    spawnSync('systemd-analyze', ['--user', 'verify', ...units], {
      env: { ...env, XDG_RUNTIME_DIR: root },
      encoding: 'utf8',
    });

  test('passes the shipped units', async () => {
    const units = ['agt-daemon.service', 'agt-pty-host.service'].map((name) => join(CHECKOUT, 'systemd', name));
    expect(verify(await useAgt(), units)).toMatchObject({ status: 0, stdout: '', stderr: '' });
  });

  test('passes the installed units, whatever their paths hold', async () => {
    const { agt } = await useMachine({ state: `a "b" 100% $c \\ d's` });
    const { units } = await agt.json(['daemon', 'install']);
    expect(verify(agt, units)).toMatchObject({ status: 0, stdout: '', stderr: '' });
    expect((await agt.json(['daemon', 'start'])).pid).toBe(pidOf(units[0]));
  });
});

test('install writes real paths and no key, and enables both units', async () => {
  const { agt } = await useMachine({ env: { AGT_HOME: undefined } });
  const { stdout, stderr } = await agt.run(['daemon', 'install']);
  const [daemon, host] = ['daemon', 'pty-host'].map((name) =>
    join(agt.home, `.config/systemd/user/agt-${name}.service`),
  );
  expect({ stdout, stderr }).toEqual({ stdout: `Wrote ${daemon}\nWrote ${host}\n`, stderr: '' });
  expect(agt.read(daemon)).toContain(`ExecStart=${process.execPath} ${join(CHECKOUT, 'dist/daemon.js')}\n`);
  expect(agt.read(host)).toContain(`ExecStart=${process.execPath} ${join(CHECKOUT, 'dist/pty-host.js')}\n`);
  expect(agt.read(host)).toContain('OOMPolicy=continue');
  expect(agt.read(daemon) + agt.read(host)).not.toMatch(new RegExp(`${KEY}|^(PartOf|BindsTo|Requires)=`, 'm'));
  expect(agt.read('../home/systemctl.log')).toBe('daemon-reload\nenable agt-daemon.service agt-pty-host.service\n');
});

test('each server then runs under its own unit, also after a restart, a crash or `stop --all`', async () => {
  const { agt } = await useMachine();
  const { units } = await agt.json(['daemon', 'install']);
  let terminals = 0;
  async function pids() {
    await agt.ok(['term', 'new', `t${++terminals}`, '--', 'cat']);
    const { pid, pty_host_pid } = await agt.json(['daemon', 'status']);
    expect([pid, pty_host_pid]).toEqual(units.map(pidOf));
    return { daemon: pid, host: pty_host_pid };
  }

  const first = await pids();
  await agt.ok(['daemon', 'restart']);
  const restarted = await pids();
  expect(restarted.daemon).not.toBe(first.daemon);
  expect(restarted.host).toBe(first.host);

  await agt.crash('host');
  const recovered = await pids();
  expect(recovered.daemon).toBe(restarted.daemon);
  expect(recovered.host).not.toBe(first.host);

  await agt.ok(['daemon', 'stop', '--all']);
  expect((await pids()).host).not.toBe(recovered.host);
  expect(await systemdCheck(agt)).toMatchObject({ status: 'ok' });
});

test('install says what is left to do: lingering, and a daemon from before', async () => {
  const { agt } = await useMachine({ linger: 'no' });
  const { pid } = await agt.json(['daemon', 'start']);
  expect(existsSync(join(agt.home, 'systemctl.log'))).toBe(false);
  const { stderr } = await agt.run(['daemon', 'install']);
  expect(stderr).toMatch(/agt daemon restart.*\n.*loginctl enable-linger/);
  expect((await agt.json(['daemon', 'status'])).pid).toBe(pid);
  expect(await systemdCheck(agt)).toMatchObject({ status: 'warn', fix: 'Run `loginctl enable-linger`.' });
});

test('without a user manager, install says so and agt starts by itself', async () => {
  const { agt } = await useMachine({ systemctl: NO_BUS });
  const { stdout, stderr } = await agt.run(['daemon', 'install', '--json']);
  const { units, enabled } = JSON.parse(stdout);
  expect(enabled).toBe(false);
  expect(stderr).toContain('Failed to connect to bus');
  expect(stderr).toContain(`systemctl --user enable ${basename(units[0])}`);
  expect(await agt.json(['ls'])).toEqual([]);
});

test('a daemon that cannot start under its unit still says why', async () => {
  const { agt } = await useMachine();
  await agt.ok(['daemon', 'install']);
  writeFileSync(agt.paths.database, 'This is not a database. '.repeat(100));
  expect(await agt.run(['ls'])).toMatchObject({ code: 1, stderr: expect.stringContaining('is damaged') });
});

test('units of another AGT_HOME or another copy of agt are not used', async () => {
  const { agt } = await useMachine();
  await agt.ok(['daemon', 'install'], { env: { AGT_HOME: join(agt.root, 'other') } });
  await agt.ok(['daemon', 'start']);
  const { units } = await agt.json(['daemon', 'install']);
  for (const unit of units) writeFileSync(unit, agt.read(unit).replaceAll(CHECKOUT, '/opt/old/'));
  await agt.ok(['daemon', 'restart']);
  expect(agt.read('../home/systemctl.log')).not.toContain('start');
  expect(await systemdCheck(agt)).toMatchObject({ status: 'warn', fix: 'Run `agt daemon install`.' });
});
