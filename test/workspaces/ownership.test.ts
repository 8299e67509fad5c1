// Whose a change is, where more than the agent and the person are at work, or the daemon ends meanwhile.
import { existsSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { start } from '../support/process.ts';
import { COMMIT, release, shareAgt, tool } from './support.ts';

const project = shareAgt();
const doubtsOf = async (p, id) =>
  Object.fromEntries((await p.json('diff', id)).files.map(({ path, uncertain }) => [path, uncertain]));

describe('two conversations', () => {
  test('that take turns each own their changes', async () => {
    const p = project();
    const slow = await p.startUntilHeld('echo 1 > slow\nhold turns\necho 2 >> slow');
    const quick = await p.work('echo quick > quick');
    release('turns');
    await p.ok('wait', slow);
    expect(await p.json('undo', slow)).toMatchObject({ files: ['slow'], skipped: [] });
    expect(await p.json('undo', quick)).toMatchObject({ files: ['quick'], skipped: [] });
  });

  test('one that only waits claims nothing, and blocks no undo', async () => {
    const p = project();
    const idle = await p.start('touch never', '--mode', 'ask');
    await p.agt.request(({ conversation }) => conversation === idle);
    const busy = await p.work('echo x > done');
    expect(await p.ok('diff', idle)).toBe('');
    await p.ok('undo', busy);
    expect(p.files()).toEqual({});
    await p.ok('stop', idle);
  });

  test("whose commands overlap are both in doubt, but a file tool's write is not", async () => {
    const p = project();
    const command = p.barrier('overlap');
    const slow = await p.start(command.wait);
    await command.reached();
    const quick = await p.work(`echo q > shell\n${tool('write_file', { path: 'written', content: 'w' })}`);
    command.lift();
    await p.ok('wait', slow);

    expect(await doubtsOf(p, quick)).toEqual({ shell: 'overlap', written: undefined });
    expect(await doubtsOf(p, slow)).toEqual({ shell: 'overlap' });
    expect(await p.run('undo', quick)).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/--force.*\n {2}shell/),
    });
    expect(p.files()).toEqual({ shell: 'q\n' });
    await p.ok('undo', quick, '--force');
    expect(p.files()).toEqual({});
  });
});

test('what changes while a job is alive between calls is named, and taken back only by force', async () => {
  const p = project();
  const job = p.barrier('job');
  const id = await p.startUntilHeld(`echo sure > sure; (${job.wait}; echo late > late) &\nhold job`);
  job.lift();
  await expect.poll(() => p.files().late).toBe('late\n');
  release('job');
  await p.ok('wait', id);
  expect((await p.run('diff')).stderr).toMatch(/\n {2}late/);
  expect(await p.json('undo')).toMatchObject({ files: ['sure'], uncertain: ['late'] });
  await p.ok('undo', '--force');
  expect(p.files()).toEqual({});
});

test('a file that was moved in and then edited is kept', async () => {
  const p = project(`echo 'only copy' > ../draft.md; touch a; ${COMMIT}; sleep 0.05`);
  await p.work(`mv ../draft.md .; rm a\n${tool('edit_file', { path: 'draft.md', old: 'only', new: 'the only' })}`);
  expect(await p.json('undo')).toMatchObject({ uncertain: ['draft.md'] });
  expect(p.files()).toEqual({ a: '', 'draft.md': 'only copy\n' });
});

describe.each([
  ['a restart', (agt) => agt.ok(['daemon', 'restart'])],
  ['a crash', (agt) => agt.crash('daemon')],
])('%s during a command', (_, interrupt) => {
  test("leaves its changes the run's", async () => {
    const p = project('echo 1 > a');
    const command = p.barrier('restart');
    const edit = tool('edit_file', { path: 'a', old: '1', new: '2' });
    const id = await p.start(`${edit}\necho n > before; ${command.wait}; echo n > after`);
    await command.reached();
    await interrupt(p.agt);
    await p.ok('daemon', 'start');
    command.lift();
    await expect.poll(() => p.files().after).toBe('n\n');
    if ((await p.info(id)).status === 'interrupted') await p.ok('resume', id);
    await p.ok('wait', id);
    p.sh('echo mine > notes');
    expect(await doubtsOf(p, id)).toEqual({ a: undefined, before: undefined, after: undefined });
    await p.ok('undo', id);
    expect(p.files()).toEqual({ a: '1\n', notes: 'mine\n' });
  });
});

test('after a reboot during a command, its changes cannot be told from later ones', async () => {
  const p = project();
  const command = p.barrier('reboot');
  const id = await p.start(`echo sure > sure\necho cut > cut; ${command.wait}`);
  await command.reached();
  await p.agt.crash('daemon', 'host');
  p.sh('echo mine > notes');
  expect(await p.json('undo', id)).toMatchObject({ files: ['sure'], uncertain: ['cut', 'notes'] });
});

test('a file that another program keeps rewriting costs no snapshot, and blocks no undo', async () => {
  const p = project('echo 0 > a');
  const loop = `let i = 0; setInterval(() => {
    fs.writeFileSync('state', 'x'.repeat(1e6) + i++);
    fs.appendFileSync('log', i + '\\n');
  }, 3)`;
  const writer = start([process.execPath, '-e', loop], { cwd: p.path });
  onTestFinished(() => writer.kill());
  await expect.poll(() => existsSync(`${p.path}/log`)).toBe(true);
  const untilLogGrows = 'n=$(wc -l < log); until [ $(wc -l < log) -gt $n ]; do :; done';
  for (const round of [1, 2, 3]) {
    expect(await p.run('run', `do echo ${round} > a; ${untilLogGrows}`)).toMatchObject({
      code: 0,
      stderr: expect.not.stringMatching(/No snapshots|checkpoint/),
    });
  }
  expect(await p.json('undo')).toMatchObject({ skipped: expect.arrayContaining(['log']) });
  expect(p.read('a')).toBe('2\n');
});

test('stop ends a run whose checkpoint hangs', async () => {
  const p = project('mkdir sub; touch sub/a; mkfifo sub/.gitignore');
  const id = await p.start('touch x');
  await p.agt.model.requested(({ raw }) => raw.includes('do touch x'));
  await p.ok('stop', id);
  expect((await p.info(id)).status).toBe('stopped');
  p.sh('exec 3<> sub/.gitignore; rm sub/.gitignore');
  expect(existsSync(`${p.path}/x`)).toBe(false);
});

test('a workspace that has gone is an error, and is not made anew', async () => {
  const p = project();
  const id = await p.startUntilHeld(`hold gone\n${tool('write_file', { path: 'b', content: 'x' })}`);
  p.agt.sh(`mv ${p.path} ${p.path}-moved`);
  release('gone');
  await p.agt.run(['wait', id]);
  expect((await p.results(id))[0]).toContain(p.path);
  expect(await p.agt.run(['send', id, 'do true'])).toMatchObject({ code: 1, stderr: expect.stringContaining(p.path) });
  expect(existsSync(p.path)).toBe(false);
});
