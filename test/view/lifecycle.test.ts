import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { message, rawClient } from '../protocol/support.ts';
import { jsonLines, useAgt } from '../support/agt.ts';
import { call } from '../support/model.ts';
import { inPty } from '../support/pty.ts';
import { answer, fresh, gone, keys, open, sharedAgt, wakeUps } from './support.ts';

const agt = sharedAgt();

describe("the person's terminal is restored", () => {
  /** The view as a job of an interactive shell. */
  async function inShell() {
    const { id } = await agt.perform(['An answer']);
    const shell = inPty(['bash', '--norc', '--noediting'], { cwd: agt.project, env: { ...agt.env, PS1: 'ready> ' } });
    onTestFinished(() => void shell.kill('SIGHUP'));
    shell.type(`stty -g > before; sh -c 'echo $$ > pid; exec agt attach ${id}'\r`);
    await shell.until('An answer');
    return { shell, id, pid: Number(agt.read('pid')) };
  }

  async function expectRestored(shell) {
    await shell.until(/ready> .*ready> ?$/s);
    expect(shell.terminal.buffer.active.type).toBe('normal');
    expect(shell.terminal.modes).toMatchObject({
      mouseTrackingMode: 'none',
      bracketedPasteMode: false,
      wraparoundMode: true,
    });
    expect(shell.raw.match(/\x1b\[\?25[hl]/g).at(-1)).toBe('\x1b[?25h');
    shell.type('stty -g | cmp - before && echo tty $((1+1))\r');
    await shell.until('tty 2');
  }

  test.each(['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGQUIT'])('after %s', async (signal) => {
    const { shell, pid } = await inShell();
    process.kill(pid, signal);
    await expectRestored(shell);
  });

  test('after an error', async () => {
    const { shell, id } = await inShell();
    await agt.ok(['rm', id]);
    await shell.until(`${id} was deleted`);
    await expectRestored(shell);
  });

  test('after Ctrl+Z, and again after fg and Ctrl+D', async () => {
    const { shell } = await inShell();
    shell.type(keys.ctrl('z'));
    await expectRestored(shell);
    shell.type('fg\r');
    await shell.until('An answer');
    shell.type(keys.ctrl('d'));
    await expectRestored(shell);
  });
});

test('without a tty it says what to use instead', async () => {
  expect(await agt.run(['attach'])).toMatchObject({ code: 2, stderr: expect.stringContaining('agt log -f') });
  expect(await agt.run([])).toMatchObject({ code: 2, stderr: expect.stringContaining('agt run') });
});

test('an unknown name is an error, and the screen is not touched', async () => {
  const view = open(agt, ['attach', 'nobody']);
  await view.until('nobody');
  expect(await view.exited).not.toBe(0);
  expect(view.raw).not.toContain('\x1b[?1049h');
});

test.each(['detaching', 'being killed'])('an empty conversation leaves nothing behind on %s', async (how) => {
  const view = await fresh(agt, []);
  if (how === 'detaching') {
    view.type('/mode read-only\r');
    await view.until('test/a · read-only');
    view.type(keys.ctrl('d'));
  } else view.kill();
  await view.exited;
  await expect.poll(async () => (await agt.json(['ls', '--all'])).map(({ name }) => name)).not.toContain(view.name);
});

test('a key redraws one row, and a view that waits neither writes nor wakes', async () => {
  const view = await fresh(agt, [{ text: 'Some words', ...call('write_file', { path: 'x', content: 'x' }) }]);
  view.type('go\r');
  await view.until('Some words');
  view.type('a');
  await view.until(/Some words.*y approve.*❯ a.*waiting/s);
  const idle = async () => {
    const before = [view.raw.length, wakeUps(view.pid)];
    await sleep(1200);
    return [view.raw.length - before[0], wakeUps(view.pid) - before[1]];
  };
  await expect.poll(idle).toEqual([0, 0]);

  const from = view.raw.length;
  view.type('b');
  await view.until('❯ ab');
  const rows = [...view.raw.slice(from).matchAll(/\x1b\[(\d+);\d+H/g)].map(([, row]) => row);
  expect(new Set(rows).size).toBe(1);
  expect(view.raw).not.toContain('\x1b[2J');
});

test('Ctrl+T releases the mouse and takes it again', async () => {
  const view = await fresh(agt, []);
  for (const mode of ['none', 'vt200']) {
    view.type(keys.ctrl('t'));
    await view.until(() => view.terminal.modes.mouseTrackingMode === mode);
  }
  expect(view.screen()).not.toContain('select text');
});

test('it survives any window size', async () => {
  const view = await fresh(agt, [
    { text: '| a | b |\n|-|-|\n| 漢字 | 2 |\n\n> - `x`', ...call('write_file', { path: 'y', content: 'y' }) },
  ]);
  view.type('go\r');
  await view.until('Allow this change?');
  for (const [cols, rows] of [
    [2, 1],
    [9, 4],
    [20, 8],
    [300, 5],
    [12, 70],
    [100, 30],
  ]) {
    const from = view.raw.length;
    view.resize(cols, rows);
    await view.until(() => view.raw.length > from);
  }
  await view.until(new RegExp(`Allow this change.*╭${'─'.repeat(98)}╮`, 's'));
});

test('a daemon restart is a brief "reconnecting", and the request and the draft are still there', async () => {
  const view = await fresh(agt, [call('write_file', { path: 'after.txt', content: 'x' }), 'Carried on']);
  view.type('go\r');
  await view.until('Allow this change?');
  view.type('draft');
  await agt.ok(['daemon', 'restart']);
  await view.until((screen) => view.raw.includes('reconnecting') && /Allow this.*❯ draft.*waiting/s.test(screen));
  view.type(keys.ctrl('u'));
  await answer(view, 'y');
  expect((await view.until('Carried on')).match(/❯ go/g)).toHaveLength(1);
});

test('it starts a daemon that crashed, but waits for one that was stopped', async () => {
  const view = await fresh(agt, ['Hello']);
  await agt.crash('daemon');
  await view.until('reconnecting');
  await view.until('○ ready');
  await agt.ok(['daemon', 'stop']);
  await view.until('daemon stopped');
  view.type('hi\r');
  await view.until(/agt daemon start.*❯ hi/s);
  await agt.ok(['daemon', 'start']);
  await gone(view, 'daemon stopped');
  view.type(keys.enter);
  await view.until('Hello');
});

test('a client that begins to watch as the daemon stops is told that it is no crash', async () => {
  const socket = await rawClient(await useAgt());
  socket.write(`${message('daemon.stop')}\n${message('conversation.watch')}\n`);
  expect(jsonLines((await text(socket)).trim())).toContainEqual({
    jsonrpc: '2.0',
    method: 'daemon.stopping',
    params: { restart: false },
  });
});

test('with no model, bare agt offers a login and the demo', async () => {
  const bare = await useAgt();
  const provider = `[providers.openai]\napi = "chat"\nbase_url = "${bare.model.url}/v1"\n`;
  writeFileSync(bare.paths.config, provider);
  const view = open(bare, []);
  await view.until(/No model is set up.*Log in.*Watch the demo/s);
  view.type(keys.enter);
  const providers = (await view.until('which provider')).split('\n');
  const row = (word) => providers.findIndex((line) => line.includes(word));
  view.type(`${keys.down.repeat(row('openai') - row('❯'))}\r`);
  await view.until('Paste your openai API key');
  view.type(`${keys.paste('sk-welcome-0123456789')}\r`);
  await view.until(/ready {2}openai\//);
  view.type('hi\r');
  expect((await bare.model.requested()).headers.authorization).toBe('Bearer sk-welcome-0123456789');
  expect(view.raw).not.toContain('sk-welcome');
});

test('a running Ollama is found, with no question asked', async () => {
  const ollama = createServer((request, response) =>
    response.end(
      JSON.stringify(
        request.url === '/api/tags' ? { models: [{ name: 'tiny:1b' }] } : { capabilities: ['completion', 'tools'] },
      ),
    ),
  );
  await once(ollama.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void ollama.close());
  const bare = await useAgt({ env: { OLLAMA_HOST: `http://127.0.0.1:${ollama.address().port}` } });
  writeFileSync(bare.paths.config, '');
  const view = open(bare, []);
  await view.until('ready  ollama/tiny:1b');
});

test("the options of `run` hold for bare agt's messages", async () => {
  await agt.ok(['term', 'new', 'desk']);
  const flags = ['--term', 'desk', '--mode', 'yolo', '--max-steps', '1', '-m', 'test/b'];
  const view = await fresh(agt, [call('bash', { command: 'echo at-$((1))' })], { flags });
  view.type('go\r');
  await view.until(/stopped.*test\/b · yolo/);
  expect(await agt.ok(['term', 'read', 'desk'])).toContain('at-1');
  expect(agt.model.requests).toHaveLength(1);
});
