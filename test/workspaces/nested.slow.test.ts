// Undo and pick beside git's locks, its special index entries, and repositories inside the project.
import { expect, test } from 'vitest';
import { COMMIT, shareAgt } from './support.ts';

const project = shareAgt();
const repository = (name) => `(mkdir ${name}; cd ${name}; echo ${name} > f; ${COMMIT})`;
const SUBMODULE = `${repository('source')}; mkdir work; cd work; echo 1 > a; ${COMMIT}
  git -c protocol.file.allow=always submodule -q add ../source lib; git commit -qm lib`;

test('a locked index or stash stops an undo before it changes anything', async () => {
  const p = project(`echo 1 > a; ${COMMIT}; echo mine > a; git stash -q`);
  await p.work('git stash drop; echo 2 > a; git add a');
  for (const lock of ['.git/index.lock', '.git/refs/stash.lock']) {
    p.sh(`touch ${lock}`);
    await expect(p.ok('undo')).rejects.toThrow(`Nothing was changed: git has locked ${p.path}/${lock}`);
    expect(p.sh(`rm ${lock}; git status -s`)).toBe('M  a');
  }
  await p.ok('undo');
  expect(p.sh('git status -s; git show stash:a')).toBe('mine');
});

test('an intent to add comes back as one, and a staged empty file as one', async () => {
  const p = project(`echo 1 > a; ${COMMIT}; echo i > 'i*'; touch empty; git add -N 'i*'; git add empty; touch if`);
  const before = p.sh('git status -s');
  await p.work('git add -A; git reset -q --hard');
  await p.ok('undo');
  expect(p.sh('git status -s')).toBe(before);
});

test.for(['git rm -qf lib', 'mkdir deep; git mv lib deep/vendor'])(
  'a submodule is whole after: %s',
  async (command) => {
    const p = project(SUBMODULE).below('work');
    const state = () =>
      p.sh('ls; git status -s; git submodule status; git submodule -q foreach git rev-parse --show-toplevel');
    const before = state();
    await p.work(command);
    const after = state();
    await p.ok('undo');
    expect(state()).toBe(before);
    await p.ok('redo');
    expect(state()).toBe(after);
  },
);

test('a deleted worktree gets its link back, and history that is gone is named', async () => {
  const p = project(
    `echo 1 > a; ${COMMIT}; git worktree add -q tree; git worktree add -q pruned; ${repository('nest')}`,
  );
  await p.work('rm -rf tree nest; git worktree remove pruned');
  const { warnings } = await p.json('undo');
  expect(warnings.map((text) => text.split(':')[0])).toEqual([
    'nest/ has its files but no .git',
    'pruned/ has its files but no .git',
  ]);
  expect(p.sh('git -C tree status -sb; ls -A pruned')).toBe('## tree\na');
});

test('a moved repository keeps its history and its index through an undo and a pick', async () => {
  const p = project(`echo 1 > a; ${COMMIT}; ${repository('nest')}; cd nest; echo 2 > g; git add g`);
  const isIn = (name) => expect(p.sh(`ls; git -C ${name} status -s`)).toBe(`a\n${name}\nA  g`);
  await p.work('mv nest moved');
  await p.ok('undo');
  isIn('nest');
  const id = await p.work('mv nest picked', '--copy');
  await p.ok('pick', id);
  isIn('picked');
  await p.ok('undo', id);
  isIn('nest');
});

test("a pick brings no `.git` file of an agent's, and gives no repository to other files", async () => {
  const p = project(`echo 1 > a; ${COMMIT}; ${repository('nest')}`);
  const id = await p.work(
    'rm -rf nest; git init -q store; mkdir new; echo gitdir: ../store/.git > new/.git; echo n > new/f',
    '--copy',
  );
  const { warnings } = await p.json('pick', id);
  expect(warnings.join()).toMatch(/new\/ has its files but no .git.*nest\/.git stays/);
  expect(p.sh('ls -A nest new')).toBe('nest:\n.git\n\nnew:\nf');
});

test('a pick that moves a submodule gives the command that stages the move', async () => {
  const p = project(SUBMODULE).below('work');
  const { warnings } = await p.json('pick', await p.work("mkdir deep; git mv lib 'deep/my lib'", '--copy'));
  p.sh(warnings.join().match(/`(git add .*)`/)[1]);
  expect(p.sh('git submodule status')).toMatch(/^ ?\w+ deep\/my lib [^\n]*$/);
});
