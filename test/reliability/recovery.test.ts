import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { useAgt, users } from '../support/agt.ts';
import { bash, gate, steps } from '../support/model.ts';

const yolo = ['--mode', 'yolo'];
const relay = ({ results }) => results.at(-1);
/** Counts its starts, then runs until the file `go-on` exists. */
const held = bash('echo start >> starts; until [ -e go-on ]; do sleep 0.02; done; echo finished; (exit 5)');
const started = (agt) => expect.poll(() => agt.read('starts')).toBe('start\n');

test('after SIGKILL of the daemon, `resume` rejoins the command and gets its real result', async () => {
  const agt = await useAgt({ script: steps(held, relay) });
  const following = agt.start(['run', '-n', 'job', ...yolo, 'go']);
  await started(agt);
  await agt.crash('daemon');
  expect(await following.done).toMatchObject({ code: 1, stderr: expect.stringContaining('agt resume') });
  expect(await agt.json(['ls'])).toMatchObject([{ status: 'interrupted' }]);
  expect((await agt.run(['wait', 'job'])).code).toBe(1);

  agt.write({ 'go-on': '' });
  expect(await agt.ok(['resume'])).toBe('finished\n[exit code 5]');
  expect(agt.read('starts')).toBe('start\n');
});

test('`daemon restart` carries a run on with its own keys and limits, and its follower stays', async () => {
  const agt = await useAgt({ script: steps(held, bash('true'), bash('true')) });
  const following = agt.start(['run', ...yolo, '--max-steps', '2', 'go']);
  await started(agt);
  const before = await agt.json(['daemon', 'status']);
  const after = await agt.json(['daemon', 'restart'], { env: { TEST_KEY: undefined } });
  expect(after.pid).not.toBe(before.pid);
  expect(after.pty_host_pid).toBe(before.pty_host_pid);

  agt.write({ 'go-on': '' });
  const { code, stderr } = await following.done;
  expect(code).toBe(3);
  expect(stderr.match(/^ {2}finished$/gm)).toHaveLength(1);
  expect(agt.model.requests).toHaveLength(2);
  expect(agt.read('starts')).toBe('start\n');
});

test('after a reboot, `resume --all` goes on in new shells, with the queued message and an unknown outcome', async () => {
  const thinking = gate();
  const agt = await useAgt({
    script: (request) =>
      request.users[0].startsWith('think')
        ? thinking.opened.then(() => `heard ${request.users.at(-1)}`)
        : steps(
            bash('export KEPT=yes; mkdir -p sub; cd sub'),
            bash('echo start >> ../starts; sleep 1000'),
            bash('echo $KEPT ${PWD##*/}'),
          )(request),
  });
  await agt.ok(['run', '-d', '-n', 'worker', ...yolo, 'work']);
  await agt.ok(['run', '-d', '-n', 'thinker', 'think']);
  await started(agt);
  await agt.model.requested(({ users }) => users[0] === 'think');
  await agt.ok(['send', '-d', 'thinker', 'a postscript']);
  await agt.crash('daemon', 'host');
  thinking.open();

  expect((await agt.ok(['resume', '--all'])).split('\n')).toHaveLength(2);
  await agt.ok(['wait', 'worker', 'thinker']);
  const results = (await agt.log('worker')).filter(({ type }) => type === 'tool_result').map(({ text }) => text);
  expect(results.slice(1)).toEqual([expect.stringContaining('unknown'), 'yes sub\n[exit code 0]']);
  expect(agt.read('starts')).toBe('start\n');
  expect((await agt.log('thinker')).at(-1).text).toBe('heard think\n\na postscript');
});

test('when the pty host is killed, runs are interrupted and an open approval can still be answered', async () => {
  const agt = await useAgt({
    script: (request) => (request.users[0] === 'ask' ? steps(bash('touch made')) : steps(held, relay))(request),
  });
  const following = agt.start(['run', '-n', 'job', ...yolo, 'go']);
  await agt.ok(['run', '-d', '-n', 'asking', 'ask']);
  const request = await agt.request();
  await started(agt);
  await agt.crash('host');
  expect(await following.done).toMatchObject({ code: 1, stderr: expect.stringContaining('the pty host ended') });
  expect((await agt.run(['wait', 'asking'])).stdout).toContain('interrupted');

  await agt.ok(['approve', request.id]);
  await agt.ok(['wait', 'asking']);
  expect(agt.read('made')).toBe('');
  expect(await agt.ok(['resume', 'job'])).toContain('outcome is unknown');
  expect(agt.read('starts')).toBe('start\n');
});

test('`stop` closes an interrupted run, and its call never runs', async () => {
  const agt = await useAgt({ script: steps(bash('touch made')) });
  const id = await agt.ok(['run', '-d', 'go']);
  await agt.request();
  await agt.ok(['daemon', 'stop']);
  expect(await agt.json(['stop', id])).toMatchObject({ status: 'stopped' });
  expect(await agt.json(['pending'])).toEqual([]);
  expect(await agt.ok(['send', id, '--mode', 'yolo', 'never mind'])).toBe('done');
  expect(existsSync(join(agt.project, 'made'))).toBe(false);
});

describe.skipIf(!users.includes('root'))('a full disk', () => {
  /** `filler` is where to write in order to fill it. */
  async function onSmallDisk() {
    const agt = await useAgt();
    const { state } = agt.paths;
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=32m', 'tmpfs', state]);
    onTestFinished(() =>
      agt.run(['daemon', 'stop', '--all']).then(() => void execFileSync('umount', ['--lazy', state])),
    );
    agt.configure('');
    return { agt, filler: join(state, 'filler') };
  }

  test('fails the run clearly, and it resumes once there is room', async () => {
    const { agt, filler } = await onSmallDisk();
    agt.model.script = steps(bash(`echo once >> count; cat /dev/zero > ${filler}; seq 3000`), relay);

    const { code, stderr } = await agt.run(['run', ...yolo, 'go']);
    expect(code).toBe(1);
    expect(stderr).toMatch(/disk is full.*Free some space/);
    expect(await agt.json(['ls'])).toMatchObject([{ status: 'failed' }]);

    rmSync(filler);
    expect(await agt.ok(['resume'])).toMatch(/3000\n\[exit code 0\]$/);
    expect(agt.read('count')).toBe('once\n');
    expect(agt.model.rejected).toEqual([]);
  });

  test('is named when it keeps the daemon from starting, and `rm` frees much with little room', async () => {
    const { agt, filler } = await onSmallDisk();
    const words = (from) => Array.from({ length: 200_000 }, (_, at) => `w${from + at}`).join(' ');
    const ids = [];
    for (const from of [0, 200_000, 400_000]) ids.push((await agt.perform([words(from)])).id);
    expect(await agt.json(['search', 'w7'])).toHaveLength(1);
    await agt.ok(['daemon', 'stop', '--all']);
    // `rm` would make room for itself by deleting these.
    rmSync(agt.paths.exchanges, { recursive: true });
    agt.sh(`cat /dev/zero > ${filler} || true`);
    expect(await agt.run(['ls'])).toMatchObject({ code: 1, stderr: expect.stringMatching(/disk is full.*Free some/) });

    agt.sh(`truncate -s -300K ${filler}`);
    const before = statSync(agt.paths.database).size;
    await agt.ok(['rm', ids[0]]);
    expect(before - statSync(agt.paths.database).size).toBeGreaterThan(1_000_000);
    expect(await agt.json(['search', 'w7'])).toEqual([]);
    expect(await agt.json(['search', 'w200007'])).toMatchObject([{ conversation: ids[1] }]);
  });
});
