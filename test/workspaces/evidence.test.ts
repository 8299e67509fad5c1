// Whose a change is that happens during a command.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { judge, QUICK_MS } from '../../daemon/workspaces/timeline/evidence.ts';
import { withAgent } from '../agents/support.ts';
import { which } from '../support/process.ts';
import { COMMIT, freshAgt, projectOf, shareAgt, tool } from './support.ts';

describe('the rules', () => {
  const at = (ms, name, kind = 'edited', more = {}) => ({ name, kind, changedAt: ms, writtenAt: ms, ...more });
  const series = (count, gap, name, kind) => Array.from({ length: count }, (_, n) => at(n * gap, name(n), kind));
  const LONG = {
    command: 'make',
    isQuick: false,
    quiet: [],
    canWrite: () => true,
    isPersons: () => false,
    isStashed: () => false,
  };
  const objects = series(50, 20, (n) => `${n}.o`, 'created');
  const mine = at(500, 'src/my file.c');

  test.for([
    ['a lone edit', [mine], {}, 'save'],
    ['one in a quick call', [mine], { isQuick: true }, 'own'],
    ['one that the sandbox cannot have made', [mine], { isQuick: true, canWrite: () => false }, 'other'],
    ['one after the end', [mine], { isQuick: true, ended: 100 }, 'other'],
    ['one that the command names', [mine], { command: "cd src; fmt './my file.c'" }, 'own'],
    ['one that it names in full', [at(0, 'src/a.c')], { command: 'fmt --file=/home/p/src/a.c' }, 'own'],
    ['one whose name is only part of a word', [at(0, 'a.c')], { command: 'cc data.c lib/a.c' }, 'save'],
    ['one named, while it wrote nothing', [mine], { command: 'fmt "my file.c"', quiet: [[400, 600]] }, 'save'],
    ['one moved into place meanwhile', [at(500, 'go.sum', 'edited', { writtenAt: 0 })], { quiet: [[400, 600]] }, 'own'],
    ['a lock file', [at(0, 'web/yarn.lock')], {}, 'own'],
    ['a lock file that the person changed before', [at(0, 'Cargo.lock')], { isPersons: () => true }, 'save'],
    ['a deletion', [at(500, 'a', 'structural')], { quiet: [[400, 600]] }, 'own'],
    ["a deletion by somebody's stash", [at(0, 'a', 'structural')], { isStashed: () => true }, 'git'],
    ['one of three in a moment', [mine, at(510, 'b.md', 'created'), at(520, 'c.json')], {}, 'own'],
    ['one beside a manifest and its lock file', [mine, at(510, 'go.mod'), at(520, 'go.sum')], {}, 'save'],
    ['one of two', [mine, at(510, 'b.c')], {}, 'save'],
    ['one amid a long build', [mine, ...objects], {}, 'save'],
    [
      'one beside two of a slow build',
      [mine, ...series(3, 490, (n) => `${n}.o`, 'created'), at(510, 'x.o', 'created')],
      {},
      'save',
    ],
    ['a new file amid that build', [at(500, 'notes.md', 'created'), ...objects], {}, 'save'],
    [
      'a new source amid its compiled kin',
      [at(50, 'src/a.ts', 'created'), ...series(50, 20, (n) => `lib/${n}.d.ts`, 'created')],
      {},
      'save',
    ],
    ['a slowly made object file', series(3, 1200, (n) => `${n}.o`, 'created'), {}, 'own'],
    ["one of a formatter's", series(30, 90, (n) => `${n}.ts`), {}, 'own'],
    ['one of three saves', series(3, 1200, (n) => `${n}.ts`), {}, 'save'],
  ])('%s', ([, observations, call, verdict]) => {
    expect(judge(observations, { ...LONG, ...call }).get(observations[0].name)).toBe(verdict);
  });
});

const project = shareAgt();

describe.concurrent('a save', () => {
  test('during a long command is kept and put down to it, while its own changes are taken back', async () => {
    const p = project(`for f in named doomed one.js two.js three.js notes; do echo 1 > $f; done; ${COMMIT}`);
    const command = p.barrier('long');
    const id = await p.start(
      `sed -i s/1/2/ named; rm doomed; sed -i s/1/2/ *.js; ${command.wait}; echo 2 > package.json`,
    );
    await command.reached();
    await sleep(QUICK_MS / 2);
    p.sh('echo mine > notes; agt diff');
    await sleep(QUICK_MS / 2);
    p.sh('mkdir drafts; echo mine > drafts/new');
    await sleep(QUICK_MS / 4);
    command.lift();
    await p.ok('wait', id);
    const { files, doubts } = await p.json('undo', id);
    expect(files).toEqual(['doomed', 'named', 'one.js', 'package.json', 'three.js', 'two.js']);
    const during = { reason: 'save', command: expect.stringMatching(/^sed -i s\/1\/2\/ named/) };
    expect(doubts).toEqual(['drafts/new', 'notes'].map((path) => ({ path, ...during })));
    await p.ok('undo', id, '--force');
    expect(p.sh('ls | xargs; git status --short')).toBe('doomed named notes one.js three.js two.js');
  });

  test('of a file that the command names is kept if the command wrote nothing at that moment', async ({ skip }) => {
    const p = project('echo 1 > spec');
    skip(!/ext|xfs|btrfs/.test(p.sh('stat -f -c %T . || true')), 'this file system does not count writes');
    const command = p.barrier('quiet');
    const id = await p.start(`cat spec; ${command.wait}`);
    await command.reached();
    await sleep(QUICK_MS);
    p.sh('echo mine > spec');
    await sleep(QUICK_MS / 4);
    command.lift();
    await p.ok('wait', id);
    expect(await p.json('undo', id)).toMatchObject({ files: [], uncertain: ['spec'] });
  });

  test.skipIf(!which('bwrap'))("outside what a command's sandbox can write is the person's", async () => {
    const p = project(`mkdir web api; echo 1 | tee web/a api/notes; ${COMMIT}`);
    const web = p.below('web');
    const id = await web.start('echo 2 > a; until grep -q go a; do sleep 0.05; done', '--mode', 'auto');
    await expect.poll(() => p.read('web/a')).toBe('2\n');
    p.sh('echo mine > api/notes; echo go > web/a');
    await p.ok('wait', id);
    await p.ok('undo', id, '--force');
    expect(p.files()).toEqual({ 'web/a': '1\n', 'api/notes': 'mine\n' });
  });

  test("during a command that only reads is the person's", async () => {
    const p = project('echo 1 > notes');
    const id = await p.start('sleep 60', '--mode', 'plan');
    await expect.poll(async () => (await p.agt.log(id)).at(-1).type).toBe('approval');
    p.sh('echo mine > notes');
    await p.ok('stop', id);
    expect((await p.run('undo', id, '--force')).stderr).toContain('Nothing to undo');
  });

  test('during a wait is uncertain, and is put down to the command that still runs', async () => {
    const p = project('echo 1 > notes');
    const server = p.barrier('server');
    const id = await p.start(
      `${tool('bash', { command: server.wait, timeout: 0.05 })}\n${tool('read_terminal', { timeout: 60 })}`,
    );
    await expect.poll(async () => (await p.agt.log(id)).some(({ name }) => name === 'read_terminal')).toBe(true);
    p.sh('echo mine > notes');
    server.lift();
    await p.ok('wait', id);
    expect((await p.json('undo', id)).doubts).toEqual([{ path: 'notes', reason: 'job', command: server.wait }]);
  });
});

test("a save after a command has ended, while no daemon runs, is the person's", async () => {
  const p = projectOf(await freshAgt(), 'echo 1 | tee a notes');
  const command = p.barrier('ended');
  const id = await p.start(`echo 2 > a; ${command.wait}`);
  await command.reached();
  await p.ok('daemon', 'stop');
  command.lift();
  await sleep(QUICK_MS / 2);
  p.sh('echo mine > notes');
  await p.ok('resume', id);
  await p.ok('undo', id, '--force');
  expect(p.files()).toEqual({ a: '1\n', notes: 'mine\n' });
});

test("an outside agent's quick commands are undone, though it reports them only as they run", async () => {
  const agt = await withAgent();
  await agt.ok(agt.args('yolo', 'do run echo 2 > a.txt | run touch b | run mkdir c; date > c/d'));
  expect(await agt.json(['undo', 'c'])).toMatchObject({ files: ['a.txt', 'b', 'c/d'], uncertain: [] });
});
