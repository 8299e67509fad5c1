import { describe, expect, test } from 'vitest';
import { which } from '../support/process.ts';
import { COMMIT, shareAgt, tool, withRemote } from './support.ts';

const project = shareAgt();

describe.skipIf(!which('git-lfs'))('Git LFS', () => {
  const LFS = "git init -q -b main; git lfs install; git lfs track '*.bin'; echo v1 > x.bin";
  const commit = (text) => `echo ${text} > x.bin; git commit -qam ${text}`;

  test('a branch and a recall have the content of every commit', async () => {
    const p = project(`${LFS}; ${COMMIT}`);
    const side = `git checkout -qb side; ${commit('v4')}; git checkout -q main`;
    const id = await p.work(`${commit('v2')}; ${commit('v3')}; ${side}`, '--copy');
    await p.ok('pick', id, '--branch', 'work');
    expect(p.sh('git cat-file --filters work~:x.bin')).toBe('v2');
    await p.ok('rm', id);
    const number = String((await p.json('recall'))[0].id);
    await p.ok('recall', number, '--branch', 'kept');
    expect(p.sh('git cat-file --filters kept:x.bin')).toBe('v4');
    await p.ok('recall', number, '--to', 'out');
    expect(p.sh('cat out/commits.bundle.lfs/*/*/*')).toBe('v4');
  });

  test('a link, or content with another hash, is not brought', async () => {
    const p = project(`${LFS}; ${COMMIT}`);
    const object = (text) => `$(grep -rlx ${text} .git/lfs/objects)`;
    const spoil = `echo bad > ${object('v2')}; o=${object('v3')}; mv $o .git/moved; ln -s ../../../../moved $o`;
    const id = await p.work(`${['v2', 'v3', 'v4'].map(commit).join('; ')}; ${spoil}`, '--copy');
    await p.ok('pick', id, '--branch', 'work');
    expect(p.sh('cat .git/lfs/objects/*/*/* | sort')).toBe('v1\nv4');
  });

  test("pulled files are not the contestant's work, but its edits to them are", async () => {
    const p = withRemote(project, 'touch a');
    p.colleague(LFS);
    p.sh('git pull -q');
    p.colleague('echo v2 > x.bin; echo theirs > y.bin');
    const id = await p.work('git pull -q; echo more >> y.bin; touch x.bin', '--copy');
    const diff = await p.ok('diff', id);
    expect(diff).not.toContain('x.bin');
    expect(diff).toContain(' theirs\n+more');
  });
});

test('rm refuses to lose a big ignored file that the contestant changed, and then keeps nothing', async () => {
  const p = project(`printf '*.db\\n' > .gitignore; truncate -s 51M big.db; ${COMMIT}`);
  const idle = await p.work('echo small > small.db', '--copy');
  const id = await p.work('echo row >> big.db', '--copy');
  p.sh('echo mine too >> big.db');
  expect(await p.run('rm', idle, id)).toMatchObject({ code: 1, stderr: expect.stringMatching(/big\.db.*--force/) });
  await p.ok('rm', idle);
  await p.ok('rm', id, '--force');
  expect(await p.json('recall')).toMatchObject([{ removed: idle, files: 1 }]);
});

test('rm refuses to lose ignored files past the limit on their number', async () => {
  const p = project(`echo '*.csv' > .gitignore; ${COMMIT}`);
  const id = await p.work('touch {0..1000}.csv', '--copy');
  expect(await p.run('rm', id)).toMatchObject({ code: 1, stderr: expect.stringContaining('too many') });
});

test('a pick names what it leaves behind, and rm keeps the commits of a detached HEAD', async () => {
  const detached = (name) => `git checkout -q --detach; git commit -q --allow-empty -m ${name}; git checkout -q main`;
  const p = project(`echo .env > .gitignore; ${COMMIT}; ${detached('mine')}`);
  const id = await p.work(
    `${detached('left')}; touch a\n${tool('write_file', { path: '.env', content: 'A=1' })}`,
    '--copy',
  );
  const { stdout, stderr } = await p.run('pick', id);
  expect(stdout + stderr).toMatch(/commits on a detached HEAD at \w+, which/);
  expect(stdout + stderr).toContain('no pick takes: .env');
  await p.ok('rm', id);
  const kept = (await p.json('recall')).find(({ commits }) => commits === 1);
  await p.ok('recall', String(kept.id), '--branch', 'kept');
  expect(p.sh('git log --format=%s kept')).toBe('left\nfirst');
});

test("a check's commit is not on the picked branch", async () => {
  const p = project(`touch a; ${COMMIT}`);
  const id = await p.work('echo work > a; git commit -qam work; touch b', '--copy');
  await p.ok('compare', id, '--check', 'touch coverage; git add -A; git commit -qm check');
  await p.ok('pick', id, '--branch', 'work');
  expect(p.sh('git log --format=%s work')).not.toMatch(/^check$/m);
  expect(p.sh('git diff --name-only main work')).toBe('a\nb');
});

test('commits that a check takes off the branch are named, and can be recalled', async () => {
  const p = project(`touch a; ${COMMIT}`);
  const id = await p.work('echo work > a; git commit -qam work; touch b', '--copy');
  const shown = await p.ok('compare', id, '--check', 'git add b; git commit -qm meanwhile');
  const kept = (await p.json('recall')).find(({ commits }) => commits === 1);
  expect(shown).toContain(`agt recall ${kept.id} --branch NAME`);
  await p.ok('recall', String(kept.id), '--branch', 'kept');
  expect(p.sh('git log --format=%s kept')).toBe('meanwhile\nwork\nfirst');
});

test('rm refuses for ignored files that may be work, and not for build output', async () => {
  const p = project(`echo 'big*' > .gitignore; ${COMMIT}`);
  const id = await p.work("touch a; printf '\\177ELF' > big-app; truncate -s 51M big-app big.o big-data", '--copy');
  await p.ok('compare', id, '--check', 'truncate -s 52M big-data big-built big-edited');
  await p.send(id, 'echo work >> big-edited');
  await p.ok('compare', id, '--check', 'truncate -s 53M big-built');
  await p.ok('pick', id);
  await expect(p.ok('rm', id)).rejects.toThrow(/too many: big-data(,| and) big-edited(?!,| and)/);
});

test("a recall merges an ignored file that only the copy changed, and spares one that the person's edit conflicts with", async () => {
  const p = project(`echo .env > .gitignore; echo A=1 > .env; ${COMMIT}`);
  await p.ok('rm', await p.work('echo A=2 > .env', '--copy'));
  await p.ok('recall', String((await p.json('recall'))[0].id));
  expect(p.read('.env')).toBe('A=2\n');
  const id = await p.work('echo A=3 > .env', '--copy');
  p.sh('echo A=mine > .env');
  await p.ok('rm', id);
  expect((await p.run('recall', String((await p.json('recall'))[0].id))).code).toBe(1);
  expect(p.read('.env')).toBe('A=mine\n');
});
