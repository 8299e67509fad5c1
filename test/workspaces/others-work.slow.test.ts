// Undo beside what the person and their colleagues do with git.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { judge, QUICK_MS } from '../../daemon/workspaces/timeline/evidence.ts';
import { shareAgt, withRemote } from './support.ts';

const project = shareAgt();
const team = () => withRemote(project, 'echo 1 > a; echo old > team');

/** Runs `commands`, then a long call during which the person does something. */
async function duringLongCall(p, commands, persons) {
  const call = p.barrier('long');
  const id = await p.start(`${commands}\n${call.wait}`);
  await call.reached();
  p.sh(persons);
  await sleep(QUICK_MS);
  call.lift();
  await p.ok('wait', id);
  return id;
}

test("a commit of the person's during a run stays when the agent merges it later", async () => {
  const p = team();
  const commit = 'git checkout -qb topic; echo mine > team; git commit -qm mine team; git checkout -q main';
  const id = await duringLongCall(p, 'echo 2 > a', commit);
  await p.send(id, 'git merge -q topic; echo 3 > a');
  expect(await p.json('undo')).toMatchObject({ files: ['a'] });
  expect(p.read('team')).toBe('mine\n');
});

test.for(['popped', 'kept'])('--force does not restore work that was in a stash which is %s', async (stash) => {
  const p = team();
  const id = await duringLongCall(p, 'echo 2 > a; mkdir d; echo n > d/new', 'git stash -qu');
  if (stash === 'popped') {
    p.sh('git stash pop -q');
    expect((await p.json('diff')).files.map(({ path }) => path)).toEqual(['a', 'd/new']);
    expect(await p.json('pick', id, '--branch', 'x')).toMatchObject({ files: ['a', 'd/new'], skipped: [] });
    expect(await p.json('undo')).toMatchObject({ files: ['a', 'd/new'], uncertain: [] });
  } else await p.ok('undo');
  await p.run('undo', '--force');
  expect(p.files()).toEqual({ a: '1\n', team: 'old\n' });
});

test.for([
  ['the agent pulls', 'git fetch -q; git checkout origin/main -- team\ngit pull -q', 'true'],
  ['the person pulls', 'echo fix > team', 'git pull -q --rebase --autostash'],
])('a change that a colleague made too is uncertain once %s it', async ([, agents, persons]) => {
  const p = team();
  p.colleague('echo fix > team');
  await p.work(`${agents}\necho 2 > a`);
  p.sh(persons);
  expect(await p.json('undo')).toMatchObject({ files: ['a'], uncertain: ['team'] });
  expect(p.sh('git status --short')).toBe('');
});

test("the person's work that the agent lost in a conflict is uncertain, and --force brings it back", async () => {
  const p = team();
  p.colleague('echo fix > team');
  p.sh('echo mine > team');
  await p.work('git stash -q\ngit pull -q\ngit stash pop; true\necho both > team; git add team; git stash drop');
  expect(await p.run('undo')).toMatchObject({ code: 1, stderr: expect.stringContaining('changed team') });
  await p.ok('undo', '--force');
  expect(p.read('team')).toBe('mine\n');
});

test.for([
  ['npm test', 'git'],
  ['git rm -r dir', 'own'],
])('a staged deletion during a long `%s` is judged as %s', ([command, verdict]) => {
  const no = () => false;
  const call = { command, isQuick: false, quiet: [], canWrite: () => true, isPersons: no, isStashed: no };
  const deleted = ['dir/', 'dir/file'].map((name) => ({ name, kind: 'structural' }));
  const verdicts = judge(deleted, { ...call, isRestaged: (name) => name === 'dir/file' });
  expect([...verdicts.values()]).toEqual([verdict, verdict]);
});

test('a save early in a long call stays although the daemon restarts just then', async () => {
  const p = team();
  const call = p.barrier('long');
  const id = await p.start(`echo 2 > a\n${call.wait}`);
  await call.reached();
  await p.ok('daemon', 'stop');
  p.sh('echo mine > notes');
  await p.ok('resume', '-d', id);
  await sleep(QUICK_MS);
  call.lift();
  await p.ok('wait', id);
  expect(await p.json('undo')).toMatchObject({ files: ['a'], uncertain: ['notes'] });
});

test('a run whose every file clashes with a pulled commit is marked in the diff, and is not used up', async () => {
  const p = team();
  const id = await p.work('echo good > a');
  await p.send(id, 'echo mine > team');
  p.colleague('echo theirs > team');
  p.sh('git checkout -q team; git pull -q');
  expect((await p.json('diff')).files.map(({ uncertain }) => uncertain)).toEqual([undefined, 'pulled']);
  const refusal = { code: 1, stderr: expect.stringContaining('reverses that commit') };
  expect([await p.run('undo'), await p.run('undo')]).toMatchObject([refusal, refusal]);
  expect(await p.json('undo', '--except', 'team')).toMatchObject({ files: [] });
  expect(await p.json('undo')).toMatchObject({ files: ['a'] });
  expect(p.read('team')).toBe('theirs\n');
});

test("a pick keeps a pulled commit that makes the rival's change", async () => {
  const p = team();
  const rival = await p.work('true');
  const winner = await p.ok('fork', rival);
  await p.send(winner, 'echo 2 > a');
  await p.send(rival, 'echo fix > team; echo r > rival');
  p.colleague('echo fix > team');
  p.sh('git pull -q --rebase --autostash');
  expect(await p.json('pick', winner)).toMatchObject({ doubts: [{ path: 'team', reason: 'pulled' }] });
  expect(p.files()).toEqual({ a: '2\n', team: 'fix\n' });
});

test("another author's commit stays if the person cherry-picked it, and goes if the agent did", async () => {
  const p = team();
  p.sh(
    'git checkout -qb topic; echo fix > team; git commit -qam fix --author="T <t@example.org>"; git checkout -q main',
  );
  await p.work('echo fix > team; echo 2 > a');
  p.sh('git checkout -q team; git cherry-pick topic');
  expect(await p.json('undo')).toMatchObject({ files: ['a'], uncertain: ['team'] });
  p.sh('git reset -q --hard origin/main');
  await p.work('git cherry-pick topic');
  expect(await p.json('undo')).toMatchObject({ files: ['team'], uncertain: [] });
});

test('a commit pulled in a nested repository stays, behind any number of others', async () => {
  const p = team();
  p.sh('git clone -q ../remote lib');
  await p.work('echo fix > lib/team; echo 2 > a');
  p.colleague(
    'echo fix > team; git commit -qam fix; for n in $(seq 101); do echo v$n > a; git commit -qam $n; done; touch z',
  );
  p.sh('git -C lib pull -q --rebase --autostash');
  expect(await p.json('undo')).toMatchObject({ files: ['a'], uncertain: ['lib/team'] });
});
