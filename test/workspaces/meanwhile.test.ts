// What a person does in the directory while a run is live is theirs.
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { bash, call, steps } from '../support/model.ts';
import { numbered, obey, reached, release, shareAgt } from './support.ts';

const project = shareAgt();

/** Waits until the run has been paused for long enough to have a snapshot of how it left the directory. */
async function resting(p, id) {
  const database = new Database(p.agt.paths.database, { readonly: true });
  const query = database.prepare("SELECT after FROM spans WHERE conversation = ? AND state = 'open'").pluck();
  await expect.poll(() => query.get(id)).toBeTruthy();
  database.close();
}

async function startAndRest(p, commands, ...flags) {
  const id = await p.start(commands, ...flags);
  await reached(/hold (.+)/.exec(commands)[1]);
  await resting(p, id);
  return id;
}

const setLine = (line, text) => `sed -i 's/^${line}$/${text}/' list`;

test('their deletions, and their edits to a file that the run edits too, are not undone and not in the diff', async () => {
  const p = project('seq 30 > list; echo old > doomed');
  const id = await startAndRest(p, `${setLine(1, 'first')}\nhold same\n${setLine(30, 'last')}; echo more >> notes`);
  p.sh(`${setLine(15, 'mine')}; rm doomed; echo mine > notes`);
  expect(await p.ok('diff')).not.toMatch(/mine|doomed/);
  release('same');
  await p.ok('wait', id);
  const ended = p.files();

  expect(await p.ok('diff')).not.toMatch(/\+mine|doomed/);
  expect(await p.json('undo')).toMatchObject({ files: ['list', 'notes'], skipped: ['doomed'] });
  expect(p.files()).toEqual({ list: numbered(30, { 15: 'mine' }), notes: 'mine\n' });
  await p.ok('redo');
  expect(p.files()).toEqual(ended);
});

test("a pick keeps them, and takes back the rival's part of the same file", async () => {
  const p = project('seq 30 > list; echo old > doomed');
  await startAndRest(p, `a> ${setLine(1, 'a')}\na> hold rival\nb> ${setLine(1, 'b')}`);
  const [fork] = await p.fork('-m', 'test/b');
  p.sh(`${setLine(30, 'mine')}; rm doomed`);
  await p.ok('pick', fork);
  expect(p.files()).toEqual({ list: numbered(30, { 1: 'b', 30: 'mine' }) });
});

test('a fork from the present does not end the pause', async () => {
  const p = project('echo old > doomed');
  const id = await startAndRest(p, 'echo agent > made\nhold present');
  p.sh('agt fork -p "do true"; rm doomed');
  await p.ok('stop', id);
  await p.ok('undo', id);
  expect(p.files()).toEqual({});
});

test("an edit to the run's own lines is a conflict, as it would be after the run", async () => {
  const p = project();
  const id = await startAndRest(p, 'echo agent | tee made > other\nhold own-lines');
  p.sh('echo mine > made');
  await p.ok('stop', id);
  expect(await p.run('undo')).toMatchObject({ code: 1, stderr: expect.stringContaining('conflict in made.') });
  expect(p.files()).toEqual({ made: 'mine\n', other: 'agent\n' });
});

test('an ignored file that they make is kept when the run goes on to empty .gitignore', async () => {
  const p = project('echo .env > .gitignore');
  const id = await startAndRest(p, 'hold ignored\n: > .gitignore; echo more >> .env');
  p.sh('echo secret > .env');
  release('ignored');
  await p.ok('wait', id);
  await p.ok('undo');
  expect(p.files()).toEqual({ '.gitignore': '.env\n', '.env': 'secret\nmore\n' });
});

test('so too while a request waits', async () => {
  const p = project('echo old > doomed');
  const id = await p.start('echo agent > made; echo agent >> notes', '--mode', 'ask');
  const request = await p.agt.request(({ conversation }) => conversation === id);
  await resting(p, id);
  p.sh('rm doomed; echo mine > notes');
  await p.ok('approve', String(request.id));
  await p.ok('wait', id);
  await p.ok('undo');
  expect(p.files()).toEqual({ notes: 'mine\n' });
});

test('so too after a delegate, a slow command and a resume', async () => {
  const p = project('mkfifo ../slow');
  const parent = steps(
    call('delegate', { task: 'do echo child > child' }),
    bash('read < ../slow; echo slow > slow', { timeout: 0.05 }),
    () => {
      p.sh('echo > ../slow');
      return call('read_terminal', { timeout: 60 });
    },
    ({ model }) => obey({ model, body: { messages: [{ role: 'user', content: 'do hold later\ntrue' }] } }),
    bash('echo last > last'),
  );
  p.agt.model.script = (request) => (request.users[0] === 'do delegate' ? parent : obey)(request);
  try {
    const id = await p.start('delegate');
    await reached('later');
    await resting(p, id);
    p.sh('echo mine > first');
    await p.ok('stop', id);
    await p.ok('resume', '-d', id);
    await resting(p, id);
    p.sh('echo mine > second');
    release('later');
    await p.ok('wait', id);
  } finally {
    p.agt.model.script = obey;
  }
  expect(await p.json('undo')).toMatchObject({ files: ['child', 'last', 'slow'], skipped: ['first', 'second'] });
});

test('so too in a pause that is too short for snapshots', async () => {
  const p = project();
  p.agt.model.script = steps(bash('echo agent > made'), async () => {
    // File times lag by up to a tick of the clock.
    await sleep(25);
    p.sh('echo mine > notes');
    return 'done';
  });
  await p.work('quickly').finally(() => {
    p.agt.model.script = obey;
  });
  expect(await p.json('undo')).toMatchObject({ files: ['made'], skipped: ['notes'] });
});

test('so too between the death of the daemon and its next start', async () => {
  const [rested, busy] = [project('echo old > doomed'), project()];
  const first = await startAndRest(rested, 'echo agent > made\nhold death');
  const second = await busy.start('echo agent > made; true &\nhold death-in-haste');
  await reached('death-in-haste');
  await rested.agt.crash('daemon');
  rested.sh('rm doomed; echo mine > notes');
  busy.sh('echo mine > notes');
  await rested.ok('undo', first);
  await busy.ok('undo', second);
  expect([rested.files(), busy.files()]).toEqual([{ notes: 'mine\n' }, { notes: 'mine\n' }]);
});
