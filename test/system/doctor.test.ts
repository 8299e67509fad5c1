import { once } from 'node:events';
import { closeSync, cpSync, openSync, readFileSync, symlinkSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { rpcServer } from '../../system/rpc-server.ts';
import { CHECKOUT, KEY, useAgt } from '../support/agt.ts';
import { bash } from '../support/model.ts';
import { start, which } from '../support/process.ts';

/** The checks by name. Whatever else a test asks, each failure must have a fix and set the exit code. */
function read({ code, stdout, stderr }) {
  const checks = JSON.parse(stdout);
  expect(stderr).toBe('');
  expect(stdout).not.toContain(KEY);
  expect(code).toBe(checks.some(({ status }) => status === 'fail') ? 1 : 0);
  for (const { status, fix } of checks) expect(Boolean(fix)).toBe(status === 'fail' || status === 'warn');
  return Object.fromEntries(checks.map((check) => [check.name, check]));
}
const examine = async (agt, options) => read(await agt.run(['doctor', '--json'], options));
const failing = (checks) => Object.keys(checks).filter((name) => checks[name].status === 'fail');
const words = ({ detail, fix }) => `${detail}. ${fix}`;

test('passes a good set-up, and shows sizes that grow with use and shrink with rm', async () => {
  const agt = await useAgt();
  const text = await agt.ok(['doctor']);
  for (const name of ['node', 'addons', 'bash', 'git', 'config', 'keys', 'database', 'daemon', 'logs', 'snapshots']) {
    expect(text).toMatch(new RegExp(`^ok +${name} +\\S`, 'm'));
  }
  const { id } = await agt.perform([bash('head -c 2000000 /dev/urandom >blob')], ['--mode', 'yolo', '--copy']);
  const used = await examine(agt);
  expect(used.copies.bytes).toBeGreaterThan(2e6);
  expect(used.snapshots.bytes).toBeGreaterThan(2e6);
  for (const name of ['transcripts', 'logs', 'saved output']) expect(used[name].bytes).toBeGreaterThan(0);
  await agt.ok(['rm', '--force', id]);
  expect((await examine(agt)).copies.bytes).toBeLessThan(1e5);
});

test('names a missing key, a key file that others can read, and a bad config', async () => {
  const agt = await useAgt();
  const keyless = await examine(agt, { env: { TEST_KEY: undefined } });
  expect(failing(keyless)).toEqual(['keys']);
  expect(words(keyless.keys)).toContain('TEST_KEY');

  writeFileSync(agt.paths.keys, '{}', { mode: 0o644 });
  expect((await examine(agt)).keys.fix).toContain('chmod 600');

  agt.configure('mdoe = "ask"');
  const misspelt = await examine(agt);
  expect(failing(misspelt)).toEqual(['config']);
  expect(words(misspelt.config)).toMatch(/config\.toml.*mdoe.*mode/);
  expect(misspelt.keys.status).toBe('skip');
});

test('names programs that are missing or old; only auto mode needs bubblewrap', async () => {
  const agt = await useAgt();
  const bin = join(agt.root, 'bin');
  writeFileSync(join(bin, 'bash'), '#!/bin/sh\necho "GNU bash, version 3.2.57(1)-release"\n', { mode: 0o755 });
  symlinkSync(which('du'), join(bin, 'du'));
  writeFileSync(join(bin, 'bwrap'), '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1\n', {
    mode: 0o755,
  });
  const checks = await examine(agt, { env: { PATH: bin } });
  expect(failing(checks)).toEqual(['git']);
  // Terminals would not use the old bash on PATH either.
  expect(checks).toMatchObject({ bash: { detail: expect.stringMatching(/^5\./) }, bubblewrap: { status: 'warn' } });
  agt.configure('mode = "auto"');
  expect((await examine(agt)).bubblewrap.status).toBe('fail');
});

test('finds a wrong index, which the quick check at start-up does not look for', async () => {
  const agt = await useAgt();
  await agt.ok(['daemon', 'start']);
  await agt.ok(['daemon', 'stop']);
  const database = new Database(agt.paths.database).unsafeMode();
  database.exec(`CREATE TABLE pairs (a, b); CREATE INDEX by_a ON pairs (a); INSERT INTO pairs VALUES (1, 2);
    PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = 'CREATE INDEX by_a ON pairs (b)' WHERE name = 'by_a'`);
  database.close();
  const checks = await examine(agt);
  expect(failing(checks)).toEqual(['database']);
  expect(checks.database.detail).toMatch(/is damaged \(.*by_a/);
});

test('is still useful when a damaged database keeps the daemon from starting', async () => {
  const agt = await useAgt();
  await agt.perform(['an answer '.repeat(20_000)]);
  await agt.ok(['daemon', 'stop']);
  const file = openSync(agt.paths.database, 'r+');
  writeSync(file, Buffer.alloc(100_000, 0xff), 0, 100_000, 100_000);
  closeSync(file);
  const damaged = readFileSync(agt.paths.database);

  const checks = await examine(agt);
  expect(failing(checks)).toEqual(['database', 'daemon']);
  expect(words(checks.database)).toMatch(/is damaged.*Restore a backup/);
  expect(checks).toMatchObject({ git: { status: 'ok' }, config: { status: 'skip' }, disk: { status: 'ok' } });
  expect(readFileSync(agt.paths.database).equals(damaged)).toBe(true);
});

test('takes the cause and the fix from the error, so a full stop in a name does not split them', async () => {
  const agt = await useAgt();
  agt.configure('"Dr. Who" = 1');
  const { config } = await examine(agt);
  expect(config.detail).toMatch(/"Dr\. Who" is not a setting$/);
  expect(config.fix).toMatch(/^The settings here are /);
});

test('says when the state directory cannot be made', async () => {
  const agt = await useAgt({ files: { 'a-file': '' } });
  const checks = await examine(agt, { env: { AGT_HOME: join(agt.project, 'a-file/state') } });
  expect(failing(checks)).toEqual(['daemon', 'disk']);
  expect(checks.disk.fix).toContain('AGT_HOME');
});

test('says when the packages are missing', async () => {
  const agt = await useAgt();
  for (const name of ['dist', 'package.json']) cpSync(join(CHECKOUT, name), join(agt.root, name), { recursive: true });
  const checks = read(
    await start([process.execPath, join(agt.root, 'dist/agt.js'), 'doctor', '--json'], { env: agt.env }).done,
  );
  expect(failing(checks)).toEqual(['addons', 'daemon']);
  expect(checks.addons.fix).toContain('Install agt again');
});

test('says when the daemon is of another version', async () => {
  const agt = await useAgt();
  const old = rpcServer({ 'daemon.status': () => ({ pid: 1, version: '0.0.1' }) }, console.error);
  await once(old.listen(agt.paths.daemon.socket), 'listening');
  onTestFinished(() => void old.close());
  const { daemon } = await examine(agt);
  expect(words(daemon)).toMatch(/0\.0\.1.*agt daemon restart/);
});
