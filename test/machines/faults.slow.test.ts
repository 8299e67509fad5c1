import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ENGINE } from '../support/engine.ts';
import { bash, steps } from '../support/model.ts';
import { boxTable, dropLink, hasEngine, withMachine } from './support.ts';

const SLOW = 'echo ran >>count; echo before; until [ -e /tmp/go ]; do sleep .1; done; echo after';

async function atWork(options) {
  const agt = await withMachine({
    ...options,
    script: steps(bash('echo b >b.txt'), bash(SLOW), bash('cat count b.txt')),
  });
  const id = await agt.ok(agt.args('auto', '-d'));
  await expect.poll(async () => (await agt.run(['term', 'read', 'c'])).stdout).toMatch(/^before$/m);
  return { agt, id };
}

/** Has the agent run a command, and starts a check that changes files and never ends. */
async function duringCheck(command) {
  const agt = await withMachine();
  await agt.work([command]);
  const id = await agt.idOf();
  const checking = agt.start(['compare', 'c', '--check', 'rm b.txt; touch report; sleep 600']);
  await expect.poll(() => agt.inContainer(id, 'ls')).toContain('report');
  return { agt, id, checking };
}

describe.skipIf(!hasEngine)('when a container fails (needs an engine, or bubblewrap)', () => {
  // The stand-in's `exec` relays nothing, so stopping it does not silence the link.
  test.each(['SIGKILL', ...(ENGINE ? ['SIGSTOP'] : [])])(
    'a link that gets %s is made again, and the command is rejoined',
    async (signal) => {
      const { agt, id } = await atWork();
      expect(await dropLink(agt, id, signal)).toBe(1);
      agt.inContainer(id, 'touch /tmp/go');
      await agt.ok(['wait', 'c']);
      expect((await agt.results()).slice(1)).toEqual(['before\nafter\n[exit code 0]', 'ran\nb\n[exit code 0]']);
    },
  );

  test('a link that drops again and again while changes are fetched loses none of them', async () => {
    const agt = await withMachine();
    agt.shadowEngine(
      `case "$*" in *'exec -i'*) "$real" "$@" | { stdbuf -o0 head -c 4M; kill 0; } ;; *) exec "$real" "$@" ;; esac`,
    );
    const [sums] = await agt.work(['for n in {1..9}; do head -c 1M /dev/urandom >$n.bin; done; cksum *.bin']);
    await agt.ok(['pick', 'c']);
    expect(`${agt.sh('cksum *.bin')}[exit code 0]`).toBe(sums);
  });

  test('a container that is deleted is made again from the last checkpoint, and the model is told', async () => {
    const { agt, id } = await atWork({ settings: 'setup = "touch /tmp/set-up"' });
    agt.destroy(id);
    await agt.ok(['wait', 'c']);
    expect((await agt.results()).slice(1)).toEqual([
      expect.stringContaining('outcome is unknown'),
      expect.stringMatching(/count: No such.*\nb\n/),
    ]);
    expect(agt.model.requests.at(-1).raw).toContain('made again from the last checkpoint');
    agt.inContainer(id, 'test -e /tmp/set-up');
  });

  test('a container that is made again gets no secret file whose name it has committed', async () => {
    const agt = await withMachine();
    agt.write({ '.env': 'secret' });
    await agt.work(['git update-index --add --cacheinfo 100644,$(git rev-parse :a.txt),.env; git commit -qm name']);
    await agt.ok(['diff', 'c']);
    agt.destroy(await agt.idOf());
    const [listed] = await agt.more(['ls -A']);
    expect(listed.split(/\s+/).slice(0, -3)).toEqual(['.git', '.gitignore', 'a.txt']);
  });

  test('an engine that stays out of reach interrupts the run, which later rejoins its command', async () => {
    const { agt, id } = await atWork({ settings: 'start_timeout = 10' });
    agt.shadowEngine('echo no route to the engine >&2; exit 1');
    await dropLink(agt, id);
    expect((await agt.run(['wait', 'c'])).code).toBe(1);
    expect(await agt.json(['ls'])).toMatchObject([
      { status: 'interrupted', reason: expect.stringContaining('no route to the engine') },
    ]);
    expect(await agt.ok(['diff', 'c'])).toContain('+b');
    agt.shadowEngine();
    agt.inContainer(id, 'touch /tmp/go');
    await agt.ok(['resume', 'c']);
    expect((await agt.results()).slice(1)).toEqual(['before\nafter\n[exit code 0]', 'ran\nb\n[exit code 0]']);
  });

  test("stop interrupts its command, and this computer's host is nothing to it", async () => {
    const { agt, id } = await atWork();
    await agt.ok(['term', 'new', 'mine']);
    await agt.crash('host');
    expect(await agt.json(['ls'])).toMatchObject([{ status: 'running' }]);
    await agt.ok(['stop', 'c']);
    expect(agt.inContainer(id, 'pgrep sleep; true')).toBe('');
    expect(await agt.ok(['diff', 'c'])).toContain('+ran');
  });

  test('a check that a restart cuts short leaves nothing', async () => {
    const { agt, id } = await duringCheck('echo b >b.txt');
    expect(await agt.ok(['diff', 'c', '--stat'])).toMatch(/^b.txt .*\n 1 file/);
    await agt.crash('daemon');
    expect(await agt.ok(['diff', 'c', '--stat'])).toMatch(/^b.txt .*\n 1 file/);
    expect(agt.inContainer(id, 'ls; pgrep sleep; true')).toBe('a.txt\nb.txt\n');
  });

  test('a check that loses its engine is taken back before the next run writes anything', async () => {
    const { agt, id, checking } = await duringCheck('echo b >b.txt');
    agt.shadowEngine('exit 1');
    await dropLink(agt, id);
    await checking.done;
    agt.shadowEngine();
    await agt.more(['touch c.txt']);
    expect(await agt.ok(['diff', 'c', '--stat'])).toMatch(/^b.txt .*\n c.txt .*\n 2 files/);
    expect(agt.inContainer(id, 'ls; pgrep sleep; true')).toBe('a.txt\nb.txt\nc.txt\n');
  });

  test('rm ends a check', async () => {
    const { agt, id, checking } = await duringCheck('true');
    await agt.ok(['rm', 'c']);
    await checking.done;
    await expect.poll(agt.containers).not.toContain(id);
  });

  const unusable = [
    ['an image that cannot be pulled', { image: 'localhost/absent:1' }, /says: .*absent/],
    [
      'a setup that fails',
      { settings: 'setup = "echo no lock file; exit 3"' },
      /setup exited with code 3.*no lock file/s,
    ],
    ...(ENGINE === 'kubernetes'
      ? [['a pod that cannot be scheduled', { settings: 'cpus = 999\nstart_timeout = 3' }, /Insufficient cpu/]]
      : []),
  ];
  test.each(unusable)('%s fails the run, and nothing runs here instead', async (_, options, words) => {
    const agt = await withMachine({ ...options, script: steps(bash('touch ran')) });
    const { code, stderr } = await agt.run(agt.args('yolo'));
    expect([code, stderr]).toEqual([1, expect.stringMatching(words)]);
    const [{ id, workspace }] = await agt.json(['ls']);
    expect([agt.project, workspace].some((directory) => existsSync(`${directory}/ran`))).toBe(false);
    await expect.poll(agt.containers).not.toContain(id);

    agt.configure(boxTable());
    agt.model.script = ({ results }) => (results.at(-1)?.includes('exit code') ? 'done' : bash('touch ran'));
    await agt.ok(['resume', 'c']);
    expect(agt.inContainer(id, 'ls')).toBe('a.txt\nran\n');
  });

  test.skipIf(!ENGINE || ENGINE === 'kubernetes').each([
    ['/usr/bin/bash', /bash.*not found/],
    ['/usr/bin/stty', /the image lacks the program stty/],
    ['/usr/lib/*/libstdc++*', /the image lacks .*libstdc\+\+\.so/],
  ])('an image without %s is explained', async (path, words) => {
    const image = `localhost/lacking-${path.replace(/\W/g, '')}:1`;
    const agt = await withMachine({ image });
    const name = image.slice('localhost/'.length, -2);
    agt.sh(
      `${ENGINE} run --name ${name} --network none localhost/base:1 sh -c 'rm ${path}'; ${ENGINE} commit ${name} ${image}; ${ENGINE} rm ${name}`,
    );
    expect(await agt.run(agt.args('yolo'))).toMatchObject({ code: 1, stderr: expect.stringMatching(words) });
  });

  test('doctor finds a stray, and says how to delete it', async () => {
    const agt = await withMachine();
    await agt.work(['true']);
    const id = await agt.idOf();
    await agt.ok(['daemon', 'stop', '--all']);
    agt.sh(`rm ${agt.paths.database}*`);
    const check = JSON.parse((await agt.run(['doctor', '--json'])).stdout).find(({ name }) => name === 'machine box');
    expect(check).toMatchObject({ status: 'warn', detail: 'stray containers: 1' });
    agt.sh(/`(.*)`/.exec(check.fix)[1]);
    expect(agt.containers()).not.toContain(id);
  });
});
