// Each kind of repository in a container, and what git does there.
import { describe, expect, test } from 'vitest';
import { call } from '../support/model.ts';
import { which } from '../support/process.ts';
import { COMMIT, hasEngine, withMachine } from './support.ts';

const SUBMODULE = `git init -q ../lib; cd ../lib; echo k >test.key; git add .; ${COMMIT} -m lib; cd ../project
  git -c protocol.file.allow=always submodule -q add ../lib; ${COMMIT} -m submodule`;

const kinds = [
  ['a submodule', SUBMODULE],
  ['a submodule that is not checked out', `${SUBMODULE}; git submodule -q deinit lib`],
  ['a sparse checkout', `mkdir far; touch far/x; git add .; ${COMMIT} -m far; git sparse-checkout set near`],
  ['a detached HEAD', 'git checkout -q --detach'],
  ['SHA-256', `rm -rf .git; git init -q --object-format=sha256; git add .; ${COMMIT} -m start`],
  ['a branch whose name is not ASCII', 'git checkout -qb voilà'],
  ['git-lfs', `git lfs install; git lfs track '*.psd'; echo art >x.psd; git add .; ${COMMIT} -m art`, 'git-lfs'],
];

describe.skipIf(!hasEngine)('git in a container (needs an engine, or bubblewrap)', () => {
  for (const [kind, before, needs = 'git'] of kinds) {
    test.skipIf(!which(needs))(`with ${kind}, a branch has only the agent's change`, async () => {
      const agt = await withMachine();
      agt.sh(before);
      await agt.work(['echo b >a.txt; git add -A; git commit -qm work']);
      await agt.ok(['pick', 'c', '--branch', 'won']);
      expect(agt.sh('git log --format=%s --name-only HEAD..won')).toBe('work\n\na.txt\n');
      expect((await agt.log('c')).filter(({ level }) => level === 'warning')).toEqual([]);
      await agt.ok(['rm', 'c']);
    });
  }

  test.each([
    ['no repository', 'rm -rf .git'],
    ['no commit', 'rm -rf .git; git init -q'],
  ])('rm keeps the commits that were made in a project with %s', async (_, before) => {
    const agt = await withMachine();
    agt.sh(before);
    await agt.work([`git init -q; git add -A; ${COMMIT} -m first`]);
    await agt.ok(['rm', 'c']);
    expect(await agt.json(['recall', '--all'])).toMatchObject([{ commits: 1 }]);
  });

  test('a pick refuses a conflict that is unresolved there, and goes ahead once it is resolved', async () => {
    const agt = await withMachine();
    const change = (text) => `echo ${text} >a.txt; git commit -qam ${text}`;
    await agt.work([
      `git checkout -qb side; ${change('side')}; git checkout -q main; ${change('main')}; git merge side`,
    ]);
    expect((await agt.run(['pick', 'c'])).stderr).toMatch(/middle of a merge.*conflict in a.txt/);
    await agt.more([change('both')]);
    await agt.ok(['pick', 'c']);
    expect(agt.read('a.txt')).toBe('both\n');
  });

  test('undo unstages there what it takes back, and stores again a stash that was dropped', async () => {
    const agt = await withMachine();
    await agt.work(['echo aside >a.txt; git stash -q']);
    await agt.more(['git stash drop -q; echo b | tee a.txt "new é.txt"; git add -A']);
    const status = async () => agt.inContainer(await agt.idOf(), 'git status --porcelain -z; git stash list | wc -l');
    await agt.ok(['undo', 'c']);
    expect(await status()).toBe('1\n');
    await agt.ok(['redo', 'c']);
    expect(await status()).toMatch(/^M {2}a.txt\0A {2}new é.txt\0/);
  });

  test('undo restores an intent to add there', async () => {
    const agt = await withMachine();
    await agt.work(['echo n >new.txt; git add -N new.txt']);
    await agt.more(['echo b >a.txt; git add -A']);
    await agt.ok(['undo', 'c']);
    expect(agt.inContainer(await agt.idOf(), 'git status --porcelain')).toBe(' A new.txt\n');
  });

  test("undo and pick tell the agent's commits from those that it pulled there", async () => {
    const agt = await withMachine();
    const theirs = `git clone -q . /tmp/theirs; (cd /tmp/theirs; touch theirs.txt; git add .; ${COMMIT} -m theirs)`;
    await agt.work([theirs, 'git pull -q /tmp/theirs main; echo b >a.txt; git commit -qam mine', 'touch later.txt']);
    await agt.crash('daemon');
    expect(await agt.json(['undo', 'c'])).toMatchObject({ files: ['a.txt', 'later.txt'] });
    expect(agt.inContainer(await agt.idOf(), 'ls')).toBe('a.txt\ntheirs.txt\n');
    await agt.ok(['redo', 'c']);
    expect(await agt.json(['pick', 'c'])).toMatchObject({ files: ['a.txt', 'later.txt'] });
  });

  test('rm keeps a stash, also of a container that was lost, and an ignored file that a file tool wrote', async () => {
    const agt = await withMachine();
    await agt.work([call('write_file', { path: 'build/plan', content: 'plan\n' }), 'echo aside >a.txt; git stash -q']);
    agt.destroy(await agt.idOf());
    expect(await agt.more(['cat build/plan'])).toEqual(['plan\n[exit code 0]']);
    await agt.ok(['rm', 'c', '--force']);
    const [{ id }] = await agt.json(['recall', '--all']);
    await agt.ok(['recall', `${id}`]);
    await agt.ok(['recall', `${id}`, '--branch', 'back']);
    expect(agt.sh('cat build/plan; git log --branches -p -m a.txt')).toMatch(/^plan\n.*\+aside/s);
  });

  test("a fork of a copy on this computer gets none of the person's secrets, and its pick deletes none", async () => {
    const agt = await withMachine();
    agt.write({ '.env': 'persons-own\n' });
    await agt.work(['echo made >made.pem'], ['run', '-n', 'c', '--copy', '--mode', 'yolo', 'go']);
    const fork = await agt.ok(['fork', 'c', '--on', 'box', '-p', 'go on']);
    await agt.ok(['wait', fork]);
    const { workspace } = (await agt.json(['ls', '--all'])).find(({ id }) => id === fork);
    expect(agt.sh('ls -A', { cwd: workspace })).not.toContain('.env');
    await agt.ok(['pick', fork]);
    expect(agt.sh('cat .env made.pem')).toBe('persons-own\nmade\n');
  });
});
