import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { bash as bashCall } from '../support/model.ts';
import { isAlive, which } from '../support/process.ts';
import { ok, RUNNING, sharedAgt, startSession, UNTIL_GO } from './session.ts';

const agt = sharedAgt();
const begun = ({ directory }) => expect.poll(() => existsSync(`${directory}/count`)).toBe(true);
const COUNTED = `echo early; echo x >>count; ${UNTIL_GO}; echo late; (exit 4)`;

describe('when the daemon is killed', () => {
  test.each(['runs on', 'ends meanwhile'])('a command that %s is rejoined, and ran once', async (when) => {
    const session = await startSession(agt);
    const result = session.bash(COUNTED);
    await begun(session);
    await agt.crash('daemon');
    if (when === 'runs on') await agt.ok(['resume', '-d', session.id]);
    agt.sh(`touch ${session.directory}/go`);
    if (when !== 'runs on') {
      await expect.poll(() => agt.ok(['term', 'read', session.id])).toContain('\nlate');
      await agt.ok(['resume', '-d', session.id]);
    }
    expect(await result).toBe('early\nlate\n[exit code 4]');
    expect(await session.bash('cat count')).toBe(ok('x'));
    await agt.ok(['stop', session.id]);
  });
});

describe('when the host is lost', () => {
  test('the model is told, the screen stays, and new shells have the state less secrets', async () => {
    const session = await startSession(agt);
    await session.tool('new_terminal', { name: 'web' });
    await session.bash('cat # a server', { terminal: 'web' });
    await session.bash('mkdir sub; cd sub; export PLAIN=kept API_TOKEN=$(echo abcdef0123456789 | rev)');
    const result = session.bash(`cd ..; ${COUNTED}`);
    const saved = `${agt.paths.terminals}/shells/${session.id}/main/last-screen`;
    await expect.poll(() => existsSync(saved) && agt.read(saved)).toContain('\nearly');
    await agt.crash('daemon', 'host');

    expect(await agt.ok(['term', 'read', session.id])).toContain('\nearly');
    // A shell on the new host must not make it look as if the command had never been typed.
    await agt.ok(['term', 'send', `${session.id}:main`, '']);
    await agt.ok(['resume', '-d', session.id]);
    expect(await result).toMatch(/^Error: .*outcome is unknown/);
    expect(await session.bash('echo "${PWD##*/} $PLAIN ${API_TOKEN-gone}"; cat ../count')).toBe(ok('sub kept gone\nx'));
    expect(session.request.raw).toMatch(/terminals were lost.*web was running `cat # a server`/);
    await agt.ok(['stop', session.id]);
  });

  test('under a live daemon, the run is interrupted and the command is not repeated', async () => {
    const session = await startSession(agt);
    const result = session.bash(COUNTED);
    await begun(session);
    await agt.crash('host');
    const status = async () => (await session.daemon.call('conversation.get', { conversation: session.id })).status;
    await expect.poll(status).toBe('interrupted');
    await agt.ok(['resume', '-d', session.id]);
    expect(await result).toMatch(/^Error: .*outcome is unknown/);
    expect(await session.bash('cat count')).toBe(ok('x'));
  });

  test("a person's terminal comes back as a new shell in its directory", async () => {
    await agt.ok(['term', 'new', 'kept']);
    await agt.ok(['term', 'send', 'kept', 'cd /usr\n']);
    const mine = async () => (await agt.json(['term', 'ls'])).find(({ name }) => name === 'kept');
    await expect.poll(mine).toMatchObject({ cwd: '/usr' });
    await agt.ok(['daemon', 'stop', '--all']);
    expect(await mine()).toMatchObject({ state: 'exited', pid: null });
    expect(await agt.ok(['term', 'read', 'kept'])).toContain('cd /usr');
    await agt.ok(['term', 'send', 'kept', 'echo "in $PWD"\n']);
    await expect.poll(() => agt.ok(['term', 'read', 'kept'])).toContain('in /usr');
  });
});

describe('a run', () => {
  test('that is steered stops waiting, and kills nothing', async () => {
    const session = await startSession(agt);
    const result = session.bash(COUNTED);
    await begun(session);
    await agt.ok(['send', '-d', session.id, 'and also']);
    expect(await result).toMatch(RUNNING);
    agt.sh(`touch ${session.directory}/go`);
    expect(await session.read({ timeout: 60 })).toBe('late\n[exit code 4]');
  });

  test('that is stopped interrupts its command, and keeps its shell', async () => {
    const session = await startSession(agt);
    void session.bash('touch count; sleep 999');
    await expect.poll(session.info).toMatchObject({ foreground: 'sleep' });
    const { pid } = await session.info();
    await agt.ok(['stop', session.id]);
    await expect.poll(session.info).toMatchObject({ state: 'idle', pid });
  });
});

test('an unused shell is ended and comes back, and one with a job stays', async () => {
  const agt = await useAgt({ env: { AGT_IDLE_SECONDS: '0.5' } });
  const session = await startSession(agt);
  await session.tool('new_terminal', { name: 'job' });
  await session.bash('sleep 999 &', { terminal: 'job' });
  const pid = Number.parseInt(await session.bash('mkdir sub; cd sub; export A=1; echo $$'), 10);
  await expect.poll(() => isAlive(pid)).toBe(false);
  expect(await session.info('job')).toMatchObject({ state: 'idle' });
  expect(await session.bash('echo "${PWD##*/} $A"')).toBe(ok('sub 1'));
  expect(session.request.raw).not.toContain('were lost');
});

test('a fork starts with the shell state of its moment', async () => {
  const agt = await useAgt({ files: { 'sub/keep': '' } });
  const { id } = await agt.perform([bashCall('cd sub; export STAGE=one')]);
  agt.model.script = ({ step }) => (step === 0 ? bashCall('echo "${PWD##*/} $STAGE"; export STAGE=later') : 'done');
  await agt.ok(['send', id, 'third']);
  for (const [args, seen] of [
    [[], 'sub one'],
    [['-p', 'now'], 'sub later'],
    [['--at', 'start'], 'project'],
  ]) {
    const fork = await agt.ok(['fork', id, '--model', 'test/b', ...args]);
    await agt.ok(['wait', fork]);
    const { text } = (await agt.log(fork)).findLast(({ type }) => type === 'tool_result');
    expect(text.split('\n')[0].trim()).toBe(seen);
  }
});

describe.skipIf(!which('bwrap'))('a change of mode', () => {
  const setMode = ({ daemon, id, caller }, mode) =>
    daemon.call('conversation.configure', { conversation: id, options: { mode }, caller });
  const probe = () =>
    `touch ${agt.home}/outside 2>&- && [ -S ${agt.paths.daemon.socket} ] && echo open || echo confined`;

  test('moves an idle shell into the sandbox and out, and no export comes out with it', async () => {
    const session = await startSession(agt);
    expect(await session.bash(`mkdir sub; cd sub; export A=1; ${probe()}`)).toBe(ok('open'));
    await setMode(session, 'auto');
    expect(await session.bash(`export PLANTED=1; echo $A; ${probe()}`)).toBe(ok('1\nconfined'));
    expect(await session.bash('read -p "Inside? "')).toMatch(/\[waiting for input: bash\]$/);
    await session.type('\n');
    await setMode(session, 'yolo');
    expect(await session.bash(`echo "\${PWD##*/} \${PLANTED-none}"; ${probe()}`)).toBe(ok('sub none\nopen'));
  });

  test('leaves a busy shell outside, where auto asks', async () => {
    const session = await startSession(agt);
    await session.bash('sleep 999 &');
    await setMode(session, 'auto');
    const result = session.bash('touch unasked');
    await agt.ok(['deny', (await agt.request()).id]);
    expect(await result).toMatch(/^Error:/);
  });

  test('sandbox: false asks, and gives a shell outside', async () => {
    const session = await startSession(agt, { mode: 'auto' });
    const opened = session.tool('new_terminal', { name: 'out', sandbox: false });
    await agt.ok(['approve', (await agt.request()).id]);
    expect(await opened).toMatch(/outside the sandbox/);
    const result = session.bash(probe(), { terminal: 'out' });
    await agt.ok(['approve', (await agt.request()).id]);
    expect(await result).toBe(ok('open'));
    expect(await session.bash(probe())).toBe(ok('confined'));
  });
});

test.skipIf(!existsSync('/dev/full'))('a full disk is an error, and the shell lives on', async () => {
  const { bash, id } = await startSession(agt);
  await bash('kept=yes');
  const staged = `${agt.paths.terminals}/shells/${id}/main/scripts/staged`;
  agt.sh(`ln -sf /dev/full ${staged}`);
  expect(await bash('echo no')).toMatch(/^Error: .*did not run.*disk full/);
  agt.sh(`rm ${staged}`);
  expect(await bash('echo $kept')).toBe(ok('yes'));
});

test('the model is told that an unused shell was ended, and its secret exports come back', async () => {
  const own = await useAgt({ env: { AGT_IDLE_SECONDS: '1' } });
  const session = await startSession(own);
  await session.bash('export MY_TOKEN=Abcd-$((1111 * 1111))');
  await expect.poll(session.info).toMatchObject({ state: 'exited' });
  expect(await session.bash('echo ${#MY_TOKEN}')).toBe(ok('12'));
  expect(session.request.raw).toContain('Unused shells were ended: main.');
});
