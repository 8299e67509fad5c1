// What a person does in the directory while a run is live is theirs.
import { expect, test } from 'vitest';
import { bash, call, steps } from '../support/model.ts';
import { numbered, obey, reached, release, shareAgt } from './support.ts';

const project = shareAgt();

const setLine = (line, text) => `sed -i 's/^${line}$/${text}/' list`;

test('their deletions, and their edits to a file that the run edits too, are not undone and not in the diff', async () => {
  const p = project('seq 30 > list; echo old > doomed');
  const id = await p.startUntilHeld(`${setLine(1, 'first')}\nhold same\n${setLine(30, 'last')}; echo more >> notes`);
  p.sh(`${setLine(15, 'mine')}; rm doomed; echo mine > notes`);
  expect(await p.ok('diff')).not.toMatch(/mine|doomed/);
  release('same');
  await p.ok('wait', id);
  const ended = p.files();

  expect(await p.ok('diff')).not.toMatch(/\+mine|doomed/);
  expect(await p.json('undo')).toMatchObject({ files: ['list', 'notes'], skipped: [] });
  expect(p.files()).toEqual({ list: numbered(30, { 15: 'mine' }), notes: 'mine\n' });
  await p.ok('redo');
  expect(p.files()).toEqual(ended);
});

test("a pick keeps them, and takes back the rival's part of the same file", async () => {
  const p = project('seq 30 > list; echo old > doomed');
  await p.startUntilHeld(`a> ${setLine(1, 'a')}\na> hold rival\nb> ${setLine(1, 'b')}`);
  const [fork] = await p.fork('-m', 'test/b');
  p.sh(`${setLine(30, 'mine')}; rm doomed`);
  await p.ok('pick', fork);
  expect(p.files()).toEqual({ list: numbered(30, { 1: 'b', 30: 'mine' }) });
});

test("a fork from the present does not make them the agent's", async () => {
  const p = project('echo old > doomed');
  const id = await p.startUntilHeld('echo agent > made\nhold present');
  p.sh('agt fork -p "do true"; rm doomed');
  await p.ok('stop', id);
  await p.ok('undo', id);
  expect(p.files()).toEqual({});
});

test("an edit to the run's own lines is a conflict, as it would be after the run", async () => {
  const p = project();
  const id = await p.startUntilHeld('echo agent | tee made > other\nhold own-lines');
  p.sh('echo mine > made');
  await p.ok('stop', id);
  expect(await p.run('undo')).toMatchObject({ code: 1, stderr: expect.stringContaining('conflict in made.') });
  expect(p.files()).toEqual({ made: 'mine\n', other: 'agent\n' });
});

test('an ignored file that they make is kept when the run goes on to empty .gitignore', async () => {
  const p = project('echo .env > .gitignore');
  const id = await p.startUntilHeld('hold ignored\n: > .gitignore; echo more >> .env');
  p.sh('echo secret > .env');
  release('ignored');
  await p.ok('wait', id);
  await p.ok('undo');
  expect(p.files()).toEqual({ '.gitignore': '.env\n', '.env': 'secret\n' });
});

test('so too while a request waits', async () => {
  const p = project('echo old > doomed');
  const id = await p.start('echo agent > made; echo agent >> notes', '--mode', 'ask');
  const request = await p.agt.request(({ conversation }) => conversation === id);
  p.sh('rm doomed; echo mine > notes');
  await p.ok('approve', String(request.id));
  await p.ok('wait', id);
  await p.ok('undo');
  expect(p.files()).toEqual({ notes: 'mine\n' });
});

test('so too after a delegate, a slow command and a resume', async () => {
  const p = project('true');
  const parent = steps(
    call('delegate', { task: 'do echo child > child' }),
    bash('read; echo slow > slow', { timeout: 0.05 }),
    call('write_terminal', { input: '\n' }),
    ({ model }) => obey({ model, body: { messages: [{ role: 'user', content: 'do hold later\ntrue' }] } }),
    bash('echo last > last'),
  );
  p.agt.model.script = (request) => (request.users[0] === 'do delegate' ? parent : obey)(request);
  try {
    const id = await p.start('delegate');
    await reached('later');
    p.sh('echo mine > first');
    await p.ok('stop', id);
    const asked = p.agt.model.requests.length;
    await p.ok('resume', '-d', id);
    await expect.poll(() => p.agt.model.requests.length).toBeGreaterThan(asked);
    p.sh('echo mine > second');
    release('later');
    await p.ok('wait', id);
  } finally {
    p.agt.model.script = obey;
  }
  expect(await p.json('undo')).toMatchObject({ files: ['child', 'last', 'slow'], skipped: [] });
});

test('so too in the shortest pause', async () => {
  const p = project();
  p.agt.model.script = steps(bash('echo agent > made'), () => {
    p.sh('echo mine > notes');
    return 'done';
  });
  await p.work('quickly').finally(() => {
    p.agt.model.script = obey;
  });
  expect(await p.json('undo')).toMatchObject({ files: ['made'], skipped: [] });
});

test('so too between the death of the daemon and its next start', async () => {
  const [idle, busy] = [project('echo old > doomed'), project()];
  const first = await idle.startUntilHeld('echo agent > made\nhold death');
  const second = await busy.start('echo agent > made; true &\nhold death-in-haste');
  await reached('death-in-haste');
  await idle.agt.crash('daemon');
  idle.sh('rm doomed; echo mine > notes');
  busy.sh('echo mine > notes');
  await idle.ok('undo', first);
  await busy.ok('undo', second);
  expect([idle.files(), busy.files()]).toEqual([{ notes: 'mine\n' }, { notes: 'mine\n' }]);
});

test('so too whatever the text of the commands before', async () => {
  const p = project('touch screen.ts; echo old > notes');
  const id = await p.startUntilHeld("cat screen.ts; echo 'nohup a & b' > made\nhold wording");
  p.sh('echo mine > notes');
  release('wording');
  await p.ok('wait', id);
  await p.ok('undo', '--force');
  expect(p.files()).toEqual({ 'screen.ts': '', notes: 'mine\n' });
});

test('what they write during a command, and have taken back, can be recalled', async () => {
  const p = project('echo old > notes');
  const command = p.barrier('during');
  const id = await p.start(`echo agent > made; ${command.wait}`);
  await command.reached();
  p.sh('echo mine > notes');
  command.lift();
  await p.ok('wait', id);
  const { recall } = await p.json('undo', '--force');
  expect(p.files()).toEqual({ notes: 'old\n' });
  await p.ok('recall', String(recall), '--to', '../during-recalled');
  expect(p.read('../during-recalled/notes')).toBe('mine\n');
});

test("a burst of more events than the watcher can queue does not make their edits the agent's", async () => {
  const p = project('echo old > notes; mkdir burst');
  const id = await p.startUntilHeld('echo 1 > first\nhold burst\necho 2 > second');
  const { pid } = await p.json('daemon', 'status');
  p.sh(
    `kill -STOP ${pid}; for n in $(seq 10000); do : > burst/a; : > burst/b; done; echo mine > notes; kill -CONT ${pid}`,
  );
  release('burst');
  await p.ok('wait', id);
  await p.ok('undo');
  expect(p.files()).toEqual({ notes: 'mine\n', 'burst/a': '', 'burst/b': '' });
});

test('an edit through another hard link, which no watcher sees, is not undone', async () => {
  const p = project('echo old > notes; ln notes ../linked-notes');
  const id = await p.startUntilHeld('echo 1 > first\nhold link\necho 2 > second');
  p.sh('echo mine > ../linked-notes');
  release('link');
  await p.ok('wait', id);
  await p.ok('undo');
  expect(p.files()).toEqual({ notes: 'mine\n' });
});
