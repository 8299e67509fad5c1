// A contestant that runs git in its copy. What git moved there is not its work.
import { describe, expect, test } from 'vitest';
import { COMMIT, numbered, release, shareAgt, withRemote } from './support.ts';

const project = shareAgt();
const diffOf = async (p, id) => (await p.json('diff', id)).files.map(({ path }) => path);

describe('a copy that stands on other commits', () => {
  test('is merged from there once you have pulled them, and makes a branch on them', async () => {
    const p = withRemote(project, 'echo a > log; printf "x\\r\\n" > dos; echo "dos eol=crlf" > .gitattributes');
    const theirs = p.colleague('echo theirs >> log; echo t > theirs; printf "y\\r\\n" >> dos');
    const resolve = 'printf "a\\ntheirs\\nmine\\n" > log; git add log; GIT_EDITOR=true git rebase --continue';
    const id = await p.work(
      `echo mine >> log; git commit -qam mine; git pull --rebase\n${resolve}; printf "z\\r\\n" >> dos`,
      '--copy',
    );
    expect(await diffOf(p, id)).toEqual(['dos', 'log']);
    expect(await p.json('pick', id, '--branch', 'work')).toMatchObject({ commits: 2, files: ['dos', 'log'] });
    expect(p.sh('git rev-parse work~2')).toBe(theirs);
    expect(await p.run('pick', id)).toMatchObject({ code: 1, stderr: expect.stringContaining(theirs.slice(0, 12)) });

    p.sh('git pull -q');
    expect(await p.json('pick', id)).toMatchObject({ files: ['dos', 'log'] });
    expect(p.files()).toMatchObject({ log: 'a\ntheirs\nmine\n', dos: 'x\r\ny\r\nz\r\n' });
  });

  test('brings what it pushed, but not what it merged', async () => {
    const p = withRemote(project, 'seq 30 > list');
    const theirs = p.colleague("sed -i 's/^1$/theirs/' list; touch theirs");
    const id = await p.work(
      "sed -i 's/^30$/agent/' list; git commit -qam mine; git pull -q --no-rebase --no-edit; git push -q origin HEAD:fix",
      '--copy',
    );
    expect(await p.json('pick', id)).toMatchObject({ built_on: [{ commit: theirs, repository: '' }] });
    expect(p.files()).toEqual({ list: numbered(30, { 30: 'agent' }) });
  });

  test('works in a sparse clone that lacks most files', async () => {
    const top = withRemote(project, 'seq 30 > list; mkdir far; seq 40 > far/away');
    top.sh(
      'git -C ../remote config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse file://$PWD/../remote ../part',
    );
    top.colleague('seq 50 > far/away');
    const p = top.below('../part');
    const id = await p.work('git pull -q; echo agent > list; git commit -qam work', '--copy');
    expect((await p.json('pick', id, '--branch', 'work')).files).toEqual(['list']);
    expect((await p.json('pick', id)).files).toEqual(['list']);
    await p.ok('rm', id);
  });

  test('deletes nothing that it switched away from, but does what it amended', async () => {
    const p = project(
      `echo 1 > a; ${COMMIT}; git branch old; touch junk; echo b > b; git add .; git commit -qm second`,
    );
    const switched = await p.work('git checkout -q old; echo 2 > a; git commit -qam fix', '--copy');
    const amended = await p.work('git rm -q junk; echo better > b; git commit -qa --amend -m better', '--copy');
    expect((await p.json('pick', switched)).files).toEqual(['a']);
    await p.ok('pick', amended);
    expect(p.files()).toEqual({ a: '2\n', b: 'better\n' });
  });
});

test.each([
  ['stashed', 'git stash -uq; (cd nested; git stash -q)'],
  ['left on a branch', 'git checkout -qb wip; git add draft list; git commit -qm wip; git checkout -q main'],
])('your uncommitted work stays, if the contestant only %s it', async (_, command) => {
  const p = project(
    `seq 30 > list; mkdir sparse; touch sparse/f; ${COMMIT}; mkdir nested; cd nested; echo n > n; ${COMMIT}`,
  );
  p.sh("echo mine | tee draft > nested/n; chmod 600 list; sed -i 's/^1$/mine/' list");
  const before = p.files();
  const id = await p.work(`${command}; git sparse-checkout set other; sed -i 's/^30$/agent/' list`, '--copy');
  expect(await diffOf(p, id)).toEqual(['list']);
  await p.ok('pick', id);
  expect(p.files()).toEqual({ ...before, list: numbered(30, { 1: 'mine', 30: 'agent' }) });
  expect(p.sh('stat -c %a list')).toBe('600');
});

test('a pick brings removals from work of yours that stayed checked out, and names the rest', async () => {
  const p = project(`seq 30 > list; ${COMMIT}; echo trace >> list; touch junk; echo good > good; git add .
    git commit -qm wip --date=2001-01-01T00:00; echo mine > draft`);
  const pickOf = async (command) => {
    const { files, warnings = [] } = await p.json('pick', await p.work(command, '--copy'));
    if (files.length > 0) await p.ok('undo');
    return [files.join(), warnings.join()];
  };
  const discarded = expect.stringContaining('discarded your uncommitted work in draft');
  expect(await pickOf('git reset -q HEAD~; rm junk; seq 30 > list; git add good; git commit -qm one')).toEqual([
    'junk,list',
    '',
  ]);
  expect(await pickOf('git branch backup; git rm -q junk; git commit -q --amend -m one')).toEqual(['junk', '']);
  expect(await pickOf('git reset -q --hard HEAD~')).toEqual(['', expect.stringContaining('good, junk')]);
  expect(await pickOf('git add .; git stash -q; git stash apply -q; rm draft')).toEqual(['draft', discarded]);
  expect(
    await pickOf(
      'git add .; git commit -qm a; git branch kept; git rm -q draft; git commit -q --amend --allow-empty -m b',
    ),
  ).toEqual(['draft', discarded]);
  expect(await pickOf('git clean -fq')).toEqual(['draft', discarded]);
  expect(await pickOf('git checkout -qb idea; git rm -q junk; git commit -qm a; git checkout -q main')).toEqual([
    '',
    expect.stringContaining('commits on idea'),
  ]);
});

describe('in the middle of a conflict', () => {
  const DIVERGED = `echo 0 > f; ${COMMIT}; git checkout -qb side; echo side | tee f > s; git add .; git commit -qm side
    git checkout -q main; echo main > f; git commit -qam main`;

  test('a copy is refused, unless forced', async () => {
    const p = project(DIVERGED);
    const id = await p.work('git merge side', '--copy');
    for (const flags of [[], ['--branch', 'work']]) {
      const { code, stderr } = await p.run('pick', id, ...flags);
      expect([code, stderr]).toEqual([1, expect.stringMatching(/middle of a merge, and has .* conflict in f\./)]);
    }
    expect(p.sh('git status --short; git branch --list work')).toBe('');
    await p.ok('pick', id, '--force');
    expect(p.read('f')).toContain('<<<<<<<');
  });

  test.each(['true', 'git commit -qam merged'])('of your own, a contestant may resolve it: %s', async (then) => {
    const p = project(`${DIVERGED}; git merge side > /dev/null || true`);
    await p.ok('pick', await p.work(`echo both > f; ${then}`, '--copy'));
    expect(p.files()).toEqual({ f: 'both\n', s: 'side\n' });
  });
});

test.each([
  ['echo "[broken" >> .git/config', 'bad config'],
  ['rm .git/HEAD', 'HEAD'],
])('a git that fails is not taken for one without commits: %s', async (damage, why) => {
  const p = project(`echo 1 > a; ${COMMIT}`);
  const id = await p.work(`echo 2 > a; git commit -qam work; ${damage}`, '--copy');
  for (const args of [
    ['pick', id],
    ['pick', id, '--branch', 'work'],
  ]) {
    expect(await p.run(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(why) });
  }
  await p.ok('pick', id, '--force');
  expect(await p.run('rm', id)).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing was deleted') });
});

test('a second pick brings back what you discarded, with the runs since', async () => {
  const p = project(`echo 1 > a; ${COMMIT}`);
  const id = await p.work('echo 2 > a; echo new > new', '--copy');
  await p.ok('pick', id);
  await p.send(id, 'echo 3 > a');
  expect((await p.json('pick', id)).files).toEqual([]);
  p.sh('git stash -uq');
  expect((await p.json('pick', id)).files).toEqual(['a', 'new']);
  expect(p.files()).toEqual({ a: '3\n', new: 'new\n' });
});

test('so does a pick of the original, which leaves your edits to its lines', async () => {
  const p = project('echo 1 | tee a > b');
  const id = await p.work('echo 2 | tee a > b');
  await p.fork('-m', 'test/b');
  p.sh('echo 1 > a; echo mine > b');
  expect(await p.json('pick', id)).toMatchObject({ files: ['a'], skipped: ['b'] });
  expect(p.files()).toEqual({ a: '2\n', b: 'mine\n' });
});

test("a new copy has none of another run's unfinished work, and a fork of that run has", async () => {
  const p = project(`seq 30 > list; ${COMMIT}; sed -i 's/^1$/mine/' list`);
  const busy = await p.startUntilHeld("sed -i 's/^30$/half/' list; touch half; git add half\nhold half-done");
  const look = 'git status --short; grep -v ^[0-9] list';
  const id = await p.work(`${look}; touch other`, '--copy');
  const [fork] = await p.fork(busy, '-p', `do ${look}`);
  expect(await p.results(id)).toEqual([' M list\nmine\n[exit code 0]']);
  expect((await p.results(fork)).at(-1)).toBe('A  half\n M list\nmine\nhalf\n[exit code 0]');
  release('half-done');
  await p.ok('wait', busy);
  expect((await p.json('pick', id)).files).toEqual(['other']);
});
