import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { listen } from '../../system/socket.ts';
import { useAgt, users } from '../support/agt.ts';
import { bash } from '../support/model.ts';
import { processesOf, start } from '../support/process.ts';
import { message, rawClient } from './support.ts';

test('eight clients that start at once get one daemon', async () => {
  const agt = await useAgt();
  const statuses = await Promise.all(Array.from({ length: 8 }, () => agt.json(['daemon', 'start'])));
  expect(new Set(statuses.map(({ pid }) => pid)).size).toBe(1);
  expect(processesOf(agt.home)).toEqual([statuses[0].pid]);
});

test('a home past the socket path limit works, and `stop --all` leaves no process', async () => {
  const agt = await useAgt({ state: `${'deep/'.repeat(40)}agt` });
  expect((await agt.perform([bash('echo hi')])).results).toEqual(['hi\n[exit code 0]']);
  expect(statSync((await agt.json(['daemon', 'status'])).socket).isSocket()).toBe(true);
  await agt.ok(['daemon', 'stop']);
  await agt.ok(['daemon', 'stop', '--all']);
  await expect.poll(() => processesOf(agt.home)).toEqual([]);
});

test('without AGT_HOME the XDG directories are used', async () => {
  const agt = await useAgt();
  agt.write({ '../home/.config/agt/config.toml': readFileSync(agt.paths.config) });
  Object.assign(agt.env, { AGT_HOME: undefined, XDG_STATE_HOME: join(agt.root, 'state') });
  expect(await agt.ok(['run', 'go'])).toBe('done');
  expect(readdirSync(join(agt.root, 'state/agt'))).toEqual(expect.arrayContaining(['agt.db', 'daemon.sock']));
});

test('`daemon run` stays in the foreground, and a second one is refused', async () => {
  const agt = await useAgt();
  const daemon = agt.start(['daemon', 'run']);
  await daemon.until('listening');
  expect(await agt.json(['daemon', 'status'])).toMatchObject({ running: true, pid: daemon.child.pid });
  expect((await agt.run(['daemon', 'run'])).stderr).toContain('already running');
  daemon.kill('SIGTERM');
  expect((await daemon.done).code).toBe(0);
});

test('bad messages are refused, and the connection goes on', async () => {
  const agt = await useAgt();
  const socket = await rawClient(agt);
  const answers = createInterface(socket)[Symbol.asyncIterator]();
  const ask = async (line) => {
    socket.write(`${line}\n`);
    return JSON.parse((await answers.next()).value);
  };
  const caller = agt.caller();
  for (const [line, code, words = ''] of [
    ['{not json', -32700],
    ['null', -32700],
    ['42', -32600],
    ['[null]', -32600],
    [message('no.such'), -32601],
    [message('constructor'), -32601],
    [message('conversation.get', { conversation: 7 }), -32602, 'conversation'],
    [message('conversation.list', [1]), -32602],
    [message('conversation.create', { caller, prompt: 'x'.repeat(4 * 1024 * 1024 + 1) }), -32602, '4 MB'],
    [`${'['.repeat(101)}${']'.repeat(101)}`, -32600, '100 deep'],
    ['x'.repeat(17 * 1024 * 1024), -32600, '16 MB'],
  ]) {
    expect((await ask(line)).error, line.slice(0, 80)).toMatchObject({ code, message: expect.stringContaining(words) });
  }
  expect((await ask(message('conversation.list'))).result).toEqual([]);
});

test('a client that has finished sending still gets its answer', async () => {
  const agt = await useAgt();
  const socket = await rawClient(agt);
  socket.end(`${message('daemon.status')}\n`);
  expect(JSON.parse(Buffer.concat(await socket.toArray())).result.socket).toBe(agt.paths.daemon.socket);
});

test('state is private', async () => {
  const agt = await useAgt();
  await agt.perform([bash('seq 10000')]);
  const modeOf = (name) => statSync(join(agt.paths.state, name)).mode & 0o777;
  expect(modeOf('.')).toBe(0o700);
  expect(modeOf('daemon.sock')).toBe(0o600);
  expect(readdirSync(agt.paths.state).filter((name) => name !== 'config.toml' && modeOf(name) & 0o077)).toEqual([]);
});

test.skipIf(!users.includes('root'))('another user cannot connect', async () => {
  const agt = await useAgt();
  await agt.ok(['daemon', 'start']);
  const attempt = 'require("net").connect(process.argv[1]).on("error", (error) => console.log(error.code)).end()';
  const { done } = start([process.execPath, '-e', attempt, agt.paths.daemon.socket], {
    uid: 65534,
    gid: 65534,
    cwd: '/',
  });
  expect((await done).stdout).toBe('EACCES\n');
});

test('a CLI that meets an older daemon says what to do', async () => {
  const agt = await useAgt();
  const older = createServer((socket) =>
    createInterface(socket.on('error', () => {})).on('line', (line) => {
      const { id, method } = JSON.parse(line);
      const answer =
        method === 'daemon.version' ? { result: '0.0.1' } : { error: { code: -32601, message: 'Method not found' } };
      socket.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...answer })}\n`);
    }),
  );
  await listen(older, agt.paths.daemon.socket);
  const { code, stderr } = await agt.run(['ls']).finally(() => older.close());
  expect(code).toBe(1);
  expect(stderr).toMatch(/the daemon is 0\.0\.1.*\n.*too old.*`agt daemon restart`/);
});
