import { expect, test } from 'vitest';
import { REFTABLE_ENV } from '../support/new-git.ts';
import { at, COMMIT, freshAgt, projectOf, shareAgt } from './support.ts';

const project = shareAgt();
const ADD_SUBMODULE = 'git -c protocol.file.allow=always submodule -q add';
const WITH_SUBMODULE = `mkdir lib main; (cd lib; echo l > l; ${COMMIT}); cd main; echo f > f; ${COMMIT}; ${ADD_SUBMODULE} ../lib lib; git commit -qm lib`;
const commitIn = (directory) =>
  `(cd ${directory}; echo changed > new; git add -A; git commit -qm fork; git log -1 --format=%s)`;

/** Everything in every git directory of the project. */
const gitState = (p) => p.sh('find . -path "*/.git*" -type f | sort | xargs sha1sum');

async function expectOwnCommits(top, p, directories) {
  const [repositories, files] = [gitState(top), p.files()];
  const id = await p.work(`git status --porcelain; ${directories.map(commitIn).join('; ')}`, '--copy');
  expect(await p.results(id)).toEqual([`${'fork\n'.repeat(directories.length)}[exit code 0]`]);
  expect(p.files()).toEqual(files);

  await p.ok('pick', id);
  const added = directories.map((directory) => [`${directory}/new`.replace('./', ''), 'changed\n']);
  expect(p.files()).toEqual({ ...files, ...Object.fromEntries(added) });
  await p.ok('undo');
  expect(p.files()).toEqual(files);
  expect(gitState(top)).toBe(repositories);
}

test('a copy of a linked worktree has a git directory of its own, on the same branch', async () => {
  const top = project(
    `mkdir main; cd main; echo f > f; ${COMMIT}; git worktree add -q -b side ../linked; echo staged > f; git add f`,
  );
  const p = top.below('linked');
  await expectOwnCommits(top, p, ['.']);
  const id = await p.work('git branch --show-current; git worktree list | wc -l; test -d .git', '--copy');
  expect(await p.results(id)).toEqual(['side\n1\n[exit code 0]']);
});

test("worktrees inside the project share the copy's history, in a fork of the copy too", async () => {
  const p = project(
    `echo f > f; echo trees > .gitignore; ${COMMIT}; git worktree add -q trees/one; git worktree add -q trees/two`,
  );
  const before = gitState(p);
  const id = await p.work('true', '--copy');
  const [fork] = await p.fork(id, '-p', `do ${commitIn('trees/one')}; git -C trees/two log --format='%s %D'`);
  expect((await p.results(fork)).at(-1)).toMatch(/^fork\nfirst HEAD -> two/);
  await p.ok('rm', id);
  const copy = at(p.agt, (await p.info(fork)).workspace);
  expect(copy.sh('cd trees/two; git fsck 2>&1; git count-objects')).toMatch(/^0 objects/);
  expect(gitState(p)).toBe(before);
});

test.skipIf(!REFTABLE_ENV)(
  'with a newer git and reftable, a linked worktree makes a branch, and no hook runs',
  async () => {
    const top = projectOf(
      await freshAgt({ env: REFTABLE_ENV }),
      `mkdir main; cd main; echo f > f; ${COMMIT}; git worktree add -q -b side ../linked`,
    );
    const p = top.below('linked');
    const id = await p.work(`git branch | xargs echo; ${commitIn('.')}; echo 2 > f`, '--copy');
    expect(await p.results(id)).toEqual(['main * side\nfork\n[exit code 0]']);
    p.sh(`git config hook.x.command 'touch ${p.path}/ran'; git config hook.x.event reference-transaction`);
    expect(await p.json('pick', id, '--branch', 'work')).toMatchObject({ commits: 2, files: ['f', 'new'] });
    expect(p.sh('git rev-parse --show-ref-format; git rev-list --count work; ls')).toBe('reftable\n3\nf');
  },
);

test("a submodule's files are covered, and its commits stay in the copy", async () => {
  const top = project(WITH_SUBMODULE);
  await expectOwnCommits(top, top.below('main'), ['lib', '.']);
});

test('so too from inside the submodule', async () => {
  const top = project(WITH_SUBMODULE);
  await expectOwnCommits(top, top.below('main/lib'), ['.']);
});

test('so too for a submodule of a linked worktree', async () => {
  const top = project(
    `${WITH_SUBMODULE}; git worktree add -q ../linked; cd ../linked; git -c protocol.file.allow=always submodule -q update --init`,
  );
  await expectOwnCommits(top, top.below('linked'), ['lib', '.']);
});

test('edits in nested repositories are covered, by their own ignore rules, and run none of their config', async () => {
  const p = project(`echo '*.gen' > .gitignore; ${COMMIT}; mkdir -p a/b empty; git init -q empty
    (cd a/b; echo deep > deep; ${COMMIT}); cd a; echo n > n; echo t > tracked.gen; echo out > .gitignore; ${COMMIT} 2>/dev/null
    git config core.fsmonitor "touch $PWD/ran"; git config filter.x.clean "touch $PWD/ran"; echo '* filter=x' > .gitattributes`);
  const before = p.files();
  await p.work(
    'echo x | tee a/n a/b/deep a/out a/tracked.gen empty/new; mkdir fresh; git init -q fresh; echo y > fresh/y',
  );
  expect((await p.json('undo')).files).toEqual(['a/b/deep', 'a/n', 'a/tracked.gen', 'empty/new', 'fresh/y']);
  expect(p.files()).toEqual({ ...before, 'a/out': 'x\n' });
});

test('a start in a subdirectory covers and copies the whole repository', async () => {
  const top = project(`mkdir -p pkg/app; echo top > top; echo app > pkg/app/f; ${COMMIT}`);
  const p = top.below('pkg/app');
  const before = top.files();
  await p.work('a> echo a > ../../top; rm f\nb> echo b >> ../../top; echo b > g; git rev-parse --show-prefix');
  expect(await p.ok('diff')).toContain('--- a/pkg/app/f');
  const [fork] = await p.fork('-m', 'test/b');
  expect(await p.results(fork)).toEqual(['pkg/app/\n[exit code 0]']);
  await p.ok('pick', fork);
  expect(top.files()).toEqual({ ...before, top: 'top\nb\n', 'pkg/app/g': 'b\n' });
  expect((await p.info(fork)).workspace).toBe(p.path);
});

test('a directory that its repository ignores is a project of its own', async () => {
  const p = project(`echo scratch/ > .gitignore; ${COMMIT}; mkdir -p scratch/try`).below('scratch/try');
  await p.work('echo x > x');
  expect((await p.json('undo')).files).toEqual(['x']);
});

test('a `.git` file that names a stranger does not bring that repository into the copy', async () => {
  const top = project(
    `mkdir -p other here/sub; (cd other; echo s > s; ${COMMIT}); echo "gitdir: $PWD/other/.git" > here/sub/.git`,
  );
  const p = top.below('here');
  expect(await p.results(await p.work('ls -A sub | wc -l', '--copy'))).toEqual(['0\n[exit code 0]']);
});
