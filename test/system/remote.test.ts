import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { agtScript, forAnyShell } from '../../cli/remote/script.ts';
import { createAgt, jsonLines, useAgt } from '../support/agt.ts';
import { bash, gate, steps } from '../support/model.ts';
import { kill, processesOf, which } from '../support/process.ts';
import { hasSshd, startSshd } from '../support/sshd.ts';

const AWKWARD = `it's "quoted" $HOME \`id\` $(id) a\\b \\\\ \\047 %s !! * ~ ; | & #\n\tnext line ünï 日本 `;

describe.each(['sh', 'bash', 'zsh', 'fish', 'tcsh'])('with %s as the login shell', (shell) => {
  test.skipIf(!which(shell))('arguments arrive intact, and agt is found off the PATH', async () => {
    const { home } = await useAgt();
    mkdirSync(join(home, '.local/bin'), { recursive: true });
    writeFileSync(join(home, '.local/bin/agt'), `#!/bin/sh\nprintf '%s\\0' "$@"\n`, { mode: 0o755 });
    const word = fc.string({ unit: fc.constantFrom(...AWKWARD, '\r', '\x1b', '\x7f', '0', 'c'), maxLength: 30 });
    const args = ['', '-', AWKWARD, ...fc.sample(word, { numRuns: 300, seed: 10 })];
    const command = forAnyShell(agtScript(args, { greet: 2, stdin: false }));
    const env = { HOME: home, PATH: '/usr/bin:/bin' };
    expect(execFileSync(which(shell), ['-c', command], { env, encoding: 'utf8', stdio: 'pipe' }).split('\0')).toEqual([
      ...args,
      '',
    ]);
  });
});

describe.skipIf(!hasSshd || !which('ssh'))('through a real sshd', () => {
  const machines = {};
  const servers = [];

  beforeAll(async () => {
    for (const name of ['here', 'one', 'two']) machines[name] = await createAgt();
    const { here, one, two } = machines;
    let config = '';
    for (const [host, env] of Object.entries({ one: one.env, two: two.env, bare: { PATH: '/usr/bin:/bin' } })) {
      const sshd = await startSshd(env);
      servers.push(sshd);
      config += readFileSync(sshd.config, 'utf8').replace('Host box', `Host ${host}`);
    }
    const hangsUp = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    await once(hangsUp, 'listening');
    servers.push({ stop: () => hangsUp.close() });
    config += `Host down\nHostName 127.0.0.1\nPort ${hangsUp.address().port}\nHost *\nRemoteCommand tmux attach\n`;
    writeFileSync(join(here.root, 'ssh_config'), config);
    // ssh finds its config through the password file, not through HOME.
    const wrapper = `#!/bin/sh\nexec ${which('ssh')} -F ${here.root}/ssh_config "$@"\n`;
    writeFileSync(join(here.root, 'bin/ssh'), wrapper, { mode: 0o755 });
    two.write({ '../home/.bashrc': 'echo Welcome; echo Mind the gap >&2' });
  });
  afterAll(() => Promise.all([...Object.values(machines).map((m) => m.close()), ...servers.map((s) => s.stop())]));

  const runOnOne = (...args) => ['--host', 'one', 'run', '-C', machines.one.project, ...args];
  const statusOf = async (name) => (await machines.one.json(['ls'])).find((each) => each.name === name).status;

  /** Has the model on `one` begin an answer, and finish it once the gate opens. */
  function holdAnswer() {
    const held = gate();
    onTestFinished(held.open);
    machines.one.model.script = () => ({ text: 'Thinking it over.\n\n', hold: held.opened });
    return held;
  }

  test("runs there with that machine's keys, keeping arguments, streams and exit codes apart", async () => {
    const { here, one } = machines;
    one.model.script = steps('the answer');
    const ran = await here.run(runOnOne(AWKWARD), { env: { TEST_KEY: undefined } });
    expect(ran).toMatchObject({ code: 0, stdout: 'the answer\n' });
    expect(ran.stderr).not.toMatch(/agt-remote|stdin/i);
    expect(one.model.requests.at(-1).users[0]).toContain(AWKWARD.trim());

    await here.ok(runOnOne('-'), { input: 'from a pipe' });
    expect(one.model.requests.at(-1).users[0]).toContain('from a pipe');

    one.model.script = () => bash('true');
    const limited = await here.run(runOnOne('--json', '--mode', 'yolo', '--max-steps', '1', 'go'));
    expect(limited.code).toBe(3);
    expect(jsonLines(limited.stdout).at(-1)).toMatchObject({ type: 'end', status: 'stopped' });
    expect(await here.run(['log', 'nothing', '--host=one'])).toMatchObject({ code: 2, stdout: '' });
    expect(await here.json(['daemon', 'status'])).toMatchObject({ running: false });
  });

  test.each(['SIGINT', 'SIGTERM'])('%s to the process group stops the remote run', async (signal) => {
    holdAnswer();
    const following = machines.here.start(runOnOne('-n', signal, 'go'), { detached: true });
    await expect.poll(() => statusOf(signal).catch(() => '')).toBe('running');
    kill(-following.child.pid, signal);
    expect(await following.done).toMatchObject({ code: 1, stderr: expect.stringContaining('stopped') });
    expect(await statusOf(signal)).toBe('stopped');
  });

  test('on a tty, a request is answered inline and Ctrl+C stops the run', async () => {
    const { here, one } = machines;
    one.model.script = steps(bash('touch approved'), () => new Promise(() => {}));
    const pty = here.tty(runOnOne('-n', 'typed', 'go'));
    await pty.until(/\[y\]|\by\b.*\bn\b/);
    pty.type('y');
    await one.model.requested(({ results }) => results.length > 0 && one.sh('ls').includes('approved'));
    pty.type('\x03');
    expect(await pty.exited).toBe(1);
    expect(await statusOf('typed')).toBe('stopped');
  });

  test('`home` shows several hosts, names one that is down, and replies there with their keys', async () => {
    const { here, one, two } = machines;
    for (const [name, machine] of Object.entries({ uno: one, due: two })) {
      machine.model.script = ({ users }) => `Heard ${users.at(-1)}`;
      await machine.ok(['run', '-n', name, 'hello']);
    }
    const view = here.tty(['home', '--host', 'one,two', '--host', 'down'], { env: { TEST_KEY: 'only-for-here' } });
    await view.until(/two:\/.*due.*one:\/.*Cannot reach down/s);
    view.type('\x06due\r');
    await view.until(/❯ . due.*ask · due/s);
    view.type('again\r');
    await view.until('Heard again');
    expect(two.model.requests.at(-1).headers.authorization).toContain(two.env.TEST_KEY);
    await two.ok(['daemon', 'restart']);
    await two.ok(['send', 'due', 'later']);
    await view.until('Heard later');
    view.type('\x04');
    expect(await view.exited).toBe(0);
  });

  test('SIGTERM stops the remote run on a tty too', async () => {
    holdAnswer();
    const pty = machines.here.tty(runOnOne('-n', 'ended', 'go'));
    await pty.until('Thinking it over');
    pty.kill('SIGTERM');
    expect(await pty.exited).toBe(1);
    expect(pty.text()).not.toContain('agt-remote');
    expect(await statusOf('ended')).toBe('stopped');
  });

  test('a remote terminal can be attached to, resized and left', async () => {
    const { here, one } = machines;
    await one.ok(['term', 'new', 'far', '--', 'bash', '--norc']);
    const pty = here.tty(['--host', 'one', 'attach', 'far']);
    await pty.until('bash-');
    pty.resize(77, 30);
    pty.type('until [ $(tput cols) = 77 ]; do sleep 0.1; done; echo 日本$((6 * 7))\r');
    await pty.until('日本42');
    pty.type('\x1d');
    expect(await pty.exited).toBe(0);
  });

  test.each(['start', 'tty'])('a lost connection only detaches (%s)', async (how) => {
    const { here, one } = machines;
    const held = holdAnswer();
    const following = here[how](runOnOne('-n', how, 'go'));
    await expect.poll(() => statusOf(how).catch(() => '')).toBe('running');
    const isSsh = (pid) => readFileSync(`/proc/${pid}/comm`, 'utf8') === 'ssh\n';
    for (const pid of processesOf(here.home).filter(isSsh)) kill(pid);
    await following.until(/Runs\s+there\s+go\s+on/);
    expect(await statusOf(how)).toBe('running');
    held.open();
    expect(await one.json(['wait', how])).toMatchObject([{ status: 'done' }]);
  });

  test('files that exist only here go with the command', async () => {
    const { here, one } = machines;
    here.write({ 'notes.txt': 'only here', 'shape.json': '{"required":["total"]}' });
    one.model.script = () => '{"total": 1}';
    for (const flags of [
      ['--file', 'notes.txt', '--schema=shape.json'],
      ['--file=notes.txt', '--schema', 'shape.json'],
    ]) {
      expect(await here.ok(runOnOne(...flags, '--', 'go'))).toBe('{"total": 1}');
      expect(one.model.requests.at(-1).system).toContain('"required":["total"]');
      expect(one.model.requests.at(-1).users.join()).toContain('only here');
    }
  });

  test('ls and pending merge hosts, and name those that fail', async () => {
    const { here, one, two } = machines;
    await one.perform([], ['-n', 'finished']);
    two.model.script = steps(bash('touch wanted'));
    await two.ok(['run', '-d', '-n', 'asker', 'go']);
    const { id } = await two.request();
    const both = ['--host', 'one', '--host', 'two'];

    const listed = await here.json(['ls', ...both]);
    expect(listed.slice(0, 2)).toMatchObject([
      { host: 'two', name: 'asker', status: 'waiting' },
      { host: 'one', name: 'finished', status: 'done' },
    ]);
    expect(await here.ok(['ls', '--all', '--host', 'one,two'])).toMatch(/^HOST +ID.*\ntwo .*asker.*\none .*finished/);
    for (const filter of [['--status', 'waiting'], ['--status=waiting']])
      expect(await here.json(['ls', ...filter, ...both])).toMatchObject([{ name: 'asker' }]);
    expect(await here.json([...both, 'pending'])).toMatchObject([
      { host: 'two', id, input: { command: 'touch wanted' } },
    ]);

    const partial = await here.run(['pending', ...both, '--host', 'down', '--host', 'bare']);
    expect(partial.code).toBe(1);
    expect(partial.stdout).toMatch(new RegExp(`On two:[^]*touch wanted[^]*agt --host two approve ${id}`));
    expect(partial.stderr).toMatch(/^agt: Cannot reach down \(.*\).*\nagt: agt was not found on bare\..*\n$/);

    await here.ok(['--host', 'two', 'approve', id]);
    expect(await two.json(['wait', 'asker'])).toMatchObject([{ status: 'done' }]);
    // Something may well wait on a host that is down.
    expect((await here.run(['pending', '--host', 'two,down'])).stderr).toMatch(/^agt: Cannot reach down.*\n$/);
  });

  test.each([
    [['--host', 'down', 'ls'], 1, 'Cannot reach down'],
    [['--host', 'bare', 'ls'], 1, 'agt was not found on bare'],
    [['--host=-V', 'ls'], 2, 'is not a host'],
    [['--host', 'one', '--host', 'two', 'stop', 'x'], 2, 'take several hosts'],
  ])('%j fails clearly', async (args, code, message) => {
    expect(await machines.here.run(args)).toEqual({ code, stdout: '', stderr: expect.stringContaining(message) });
  });

  test('arguments too long for ssh, or no ssh at all, get a clear error', async () => {
    const { here } = machines;
    expect(await here.run(runOnOne("'".repeat(20_000)))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Pipe the text'),
    });
    const { stderr } = await here.run(['--host', 'one', 'ls'], { env: { PATH: here.project } });
    expect(stderr).toContain('needs ssh');
  });
});
