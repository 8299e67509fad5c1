// HEAD, the index and the stash are part of a checkpoint.
import { describe, expect, test } from 'vitest';
import { REFTABLE_ENV } from '../support/new-git.ts';
import { which } from '../support/process.ts';
import { COMMIT, freshAgt, numbered, projectOf, release, shareAgt, tool } from './support.ts';

const project = shareAgt();

/** A repository whose branch `theirs` has a colleague's commit, which changes line 20 of `list` too. */
const team = (start = COMMIT) => `seq 20 > list; echo old > team; echo old > gone; echo 1 > a; ${start}
  git checkout -qb theirs; sed -i 's/^20$/theirs/' list; echo fix > team; mkdir new; echo n > new/added; rm gone
  git add -A; git commit -qm theirs; git checkout -q main`;
const PULLED = { list: numbered(20, { 20: 'theirs' }), team: 'fix\n', 'new/added': 'n\n', a: '1\n' };
const EDIT = "echo 2 > a; sed -i 's/^1$/agent/' list";
const status = (p) => p.sh('git status --short | sed "s/^ /./"');
const pathsInDiff = async (p) => (await p.json('diff')).files.map(({ path }) => path);

describe("other people's commits", () => {
  test.for([
    ['a pull in the same call as an edit', `git pull -q --ff-only . theirs; ${EDIT}`],
    ['a stash around a checkout', `${EDIT}\ngit stash -q\ngit checkout -q theirs\ngit stash pop -q`],
    ['a commit and a rebase in one call', `${EDIT}; git commit -qam own; git rebase -q theirs`],
    ['a merge after a commit', `${EDIT}; git commit -qam own\ngit merge -q --no-edit theirs`],
    ['a squash and its commit', `git pull -q --squash . theirs; git commit -qm all; ${EDIT}`],
    ['a squash in a call of its own', `git merge -q --squash theirs\ngit commit -qm all\n${EDIT}`],
    ['a hard reset', `git reset -q --hard theirs; ${EDIT}`],
  ])('are in no diff, and stay: %s', async ([, commands]) => {
    const p = project(team());
    const from = p.sh('git rev-parse HEAD');
    await p.work(commands);
    expect(await p.ok('diff')).not.toMatch(/^[+-].*(theirs|team|added|gone)/m);
    const { files, head } = await p.json('undo');
    expect(files).toEqual(['a', 'list']);
    expect(commands.includes('--squash') ? p.sh('git rev-parse HEAD') : head.to).not.toBe(from);
    expect(p.files()).toEqual(PULLED);
    expect(p.sh('git stash list')).toBe('');
  });

  test('stay when the person pulls during a call, beside a job, and while a diff looks on', async () => {
    const p = project(team());
    const command = p.barrier('pull');
    const id = await p.start(`sleep 60 &\necho 2 > a; ${command.wait}`);
    await command.reached();
    // As if the diff came in the middle of the pull, when the files are written but HEAD has not moved.
    p.sh('git read-tree -m -u main theirs; agt diff; git reset -q --hard theirs; echo 2 > a');
    command.lift();
    await p.ok('wait', id);
    expect(await pathsInDiff(p)).toEqual(['a']);
    await p.ok('undo', '--force');
    expect(status(p)).toBe('');
  });

  test('stay after a merge with conflicts that the agent began and resolved', async () => {
    const p = project(`${team()}; echo ours > team; git commit -qam ours`);
    const resolve = tool('write_file', { path: 'team', content: 'both\n' });
    await p.work(`git merge -q theirs\n${resolve}\ngit commit -qam merged\necho 2 > a`);
    expect(await p.json('undo')).toMatchObject({ files: ['a'] });
    expect(status(p)).toBe('');
  });

  test('stay where git writes them through a filter, and in a nested SHA-256 repository', async () => {
    const nested = team('git init -q -b main --object-format=sha256; git add -A; git commit -qm first');
    const p = project(
      `echo '* text eol=crlf' > .gitattributes; echo in > .gitignore; ${team()}; rm .gitignore; mkdir in; cd in; ${nested}`,
    );
    await p.work(`git merge -q theirs; cd in; git merge -q theirs; ${EDIT}`);
    expect(await p.json('undo')).toMatchObject({ files: ['in/a', 'in/list'], uncertain: [] });
    expect(status(p.below('in'))).toBe('');
  });

  test.skipIf(!REFTABLE_ENV)('stay in a reftable repository, whose index and stash come back too', async () => {
    const p = projectOf(await freshAgt({ env: REFTABLE_ENV }), `${team()}; echo mine > a; git stash -q`);
    await p.work(`git merge -q theirs\n${EDIT}; git add -A; git stash clear`);
    await p.ok('undo');
    expect([p.sh('git rev-parse --show-ref-format'), status(p)]).toEqual(['reftable', '']);
    expect(p.sh('git show stash:a')).toBe('mine');
  });

  test('stay without a reflog, where their dates tell them from the new ones', async () => {
    const start = `${COMMIT}; git config core.logAllRefUpdates false; rm -r .git/logs`;
    const p = project(`export GIT_AUTHOR_DATE=2020-01-01T00:00; ${team(start)}`);
    await p.work(`git merge -q theirs; ${EDIT}; git commit -qam own`);
    await p.ok('undo');
    expect(p.files()).toEqual(PULLED);
  });

  test('are never taken for none when git fails', async () => {
    const agt = await freshAgt();
    const p = projectOf(agt, team());
    const failing = `case "$*" in *--walk-reflogs*) exit 128;; esac; exec ${which('git')} "$@"`;
    agt.sh(`printf '#!/bin/sh\\n%s\\n' '${failing}' > ../bin/git; chmod +x ../bin/git`);
    await p.work('echo 2 > a\ngit merge -q theirs');
    const { files, doubts } = await p.json('undo');
    expect(files).toEqual(['a']);
    expect(doubts).toContainEqual({ path: 'team', reason: 'git', command: 'git merge -q theirs' });
    expect(p.files()).toEqual(PULLED);
  });
});

test("the person's uncommitted work comes back after a hard reset, and their conflicts after a resolution", async () => {
  const p = project(`${team()}; sed -i 's/^1$/mine/' list; echo mine > team`);
  await p.work('git reset -q --hard theirs');
  expect(await p.json('undo')).toMatchObject({ files: ['list'], uncertain: ['team'] });
  expect(p.read('list')).toBe(numbered(20, { 1: 'mine', 20: 'theirs' }));

  p.sh('git reset -q --hard main@{1}; echo ours > team; git commit -qam ours; git merge -q theirs || true');
  const [files, conflicted] = [p.files(), status(p)];
  await p.work('echo botched > team; git add team');
  await p.ok('undo');
  expect([p.files(), status(p)]).toEqual([files, conflicted]);
});

test.for([
  ['a reset', 'git add -A; git commit -qm own\ngit reset -q --hard HEAD~1', 'undo'],
  ['a reset in the same call', 'git add -A; git commit -qm own; git reset -q --hard HEAD~1', 'rewind'],
  [
    'a deleted branch',
    'git switch -qc tmp; git add -A; git commit -qm own\ngit switch -q main; git branch -qD tmp',
    'undo',
  ],
  ['a rebase', 'git add -A; git commit -qm own\ngit rebase -q --onto HEAD~1 HEAD', 'rewind'],
])(
  "the person's work comes back when the agent commits it and loses the commit by %s",
  async ([, commands, command]) => {
    const p = project(`${team()}; echo mine > team; echo mine > untracked`);
    const before = p.files();
    await p.work(`echo 2 > a\n${commands}`);
    await p.ok(command);
    expect(p.files()).toEqual(before);
  },
);

test("and beside others' commits, while the agent's cherry-pick is its own work", async () => {
  const p = project(`${team()}; sed -i 's/^1$/mine/' list`);
  const before = p.files();
  await p.work('git stash -q; git cherry-pick theirs; git stash pop -q');
  await p.ok('undo');
  expect(p.files()).toEqual(before);

  const q = project(`${team()}; sed -i 's/^1$/mine/' list`);
  await q.work('git commit -qam own\ngit rebase -q theirs\ngit reset -q --hard theirs');
  await q.ok('undo');
  expect(q.files()).toEqual({ ...PULLED, list: numbered(20, { 1: 'mine', 20: 'theirs' }) });
});

test("the person's commit, index and stash during a long call stay theirs", async () => {
  const p = project(`for f in a old moved staged; do echo $f > $f; done; ${COMMIT}; echo 2 > staged; git stash -q`);
  const command = p.barrier('long');
  const id = await p.start(`echo 2 > a\ngit status -s; sleep 2; ${command.wait}`);
  await command.reached();
  p.sh('git rm -q old; git mv moved new; git commit -qm mine');
  command.lift();
  await p.ok('wait', id);
  expect(await p.json('undo')).toMatchObject({ files: ['a'], uncertain: ['moved', 'new', 'old'] });

  p.sh('echo 3 > staged');
  const again = p.barrier('again');
  await p.ok('send', '-d', id, `do git stash list; sleep 2; ${again.wait}; echo 2 > a; git add a`);
  await again.reached();
  p.sh('git add staged; git stash drop -q');
  again.lift();
  await p.ok('wait', id);
  await p.ok('undo');
  expect([status(p), p.sh('git stash list')]).toEqual(['M  staged', '']);
});

test("a colleague's submodule stays when the agent checks it out, and the agent's own goes", async () => {
  const allowed = 'git -c protocol.file.allow=always';
  const top = project(`mkdir lib work; cd lib; echo l > l; echo k > k; ${COMMIT}; cd ../work; echo 1 > a; ${COMMIT}
    git checkout -qb theirs; ${allowed} submodule add -q "$PWD/../lib" lib; git commit -qm theirs
    git submodule -q deinit -f lib; git checkout -q main`);
  const p = top.below('work');
  const add = `${allowed} submodule add -q ${top.path}/lib own; git commit -qm own`;
  await p.work(`git merge -q theirs; ${allowed} submodule update -q --init; echo 2 > lib/k\n${add}`);
  expect(await p.json('undo')).toMatchObject({ files: ['.gitmodules', 'lib/k', 'own/k', 'own/l'] });
  expect([p.read('lib/l'), status(p.below('lib'))]).toEqual(['l\n', '']);
});

test('undo leaves the index as the person had it, whoever staged the work, and runs no filter', async () => {
  const p = project(`for f in a b c d e; do echo 1 > $f; done; ${COMMIT}
    echo staged > a; git add a; echo unstaged > a; echo mine > b; echo staged > e; git add e`);
  const before = [status(p), p.sh('git diff --cached')];
  await p.work('echo agent > a; echo n > new; git rm -q c; git add -A\ngit reset -q e; echo agent > d');
  const left = status(p);
  p.sh(`git add d; echo '* filter=spy' > .git/info/attributes; git config filter.spy.clean 'touch ../spied; cat'`);
  expect((await p.json('undo')).index.sort()).toEqual(['a', 'b', 'c', 'd', 'e', 'new']);
  expect(p.sh('ls ..; rm .git/info/attributes')).not.toContain('spied');
  expect([status(p), p.sh('git diff --cached')]).toEqual(before);
  await p.ok('redo');
  expect(status(p)).toBe(left);

  p.sh('touch .git/index.lock');
  expect(await p.run('undo')).toMatchObject({ code: 1, stderr: expect.stringContaining('.git/index.lock') });
  expect(status(p)).toBe(left);
});

test.for(['; ', '\n'])(
  'a run whose work is all on another branch is not passed over, with %j between commands',
  async (gap) => {
    const p = project(`echo 1 > a; echo 1 > b; ${COMMIT}`);
    const commands = ['git checkout -qb side', 'echo 2 > a', 'git commit -qm own a', 'git checkout -q main'];
    await p.send(await p.work('echo good > b'), commands.join(gap));
    expect(await p.run('undo')).toMatchObject({ code: 1, stderr: expect.stringContaining('the branch side') });
    expect(await p.json('undo', '--force')).toMatchObject({ files: [] });
    expect(await p.json('undo')).toMatchObject({ files: ['b'] });
  },
);

test('a worktree that the agent added keeps its files', async () => {
  const p = project(`echo 1 > a; echo 1 > b; ${COMMIT}`);
  await p.work('git worktree add -q trees/side; echo 2 > trees/side/a');
  expect(await p.json('undo')).toMatchObject({ files: ['trees/side/a'] });
  expect(status(p.below('trees/side'))).toBe('');
});

test('diff names a file that only the global ignore file covers, and undo restores it', async () => {
  const p = project(
    `echo 1 > kept.env; ${COMMIT}; echo '*.env' > $PWD.ignore; git config core.excludesFile $PWD.ignore; echo KEY=1 > .env`,
  );
  await p.work('echo 2 | tee -a .env kept.env');
  expect(await p.json('diff')).toMatchObject({ files: [{ path: 'kept.env' }], skipped: ['.env'] });
  expect(await p.json('undo')).toMatchObject({ files: ['.env', 'kept.env'] });
});

test('a run that only commits is passed over', async () => {
  const p = project(`echo 1 > a; ${COMMIT}`);
  await p.send(await p.work('echo 2 > a'), 'git add -A\ngit commit -qm own');
  expect(await p.json('undo')).toMatchObject({ files: ['a'] });
});

test('a step that changes nothing starts no git', async () => {
  const agt = await freshAgt();
  const p = projectOf(agt, `echo .env > .gitignore; echo KEY=1 > .env; ${COMMIT}`);
  agt.sh(
    `printf '#!/bin/sh\necho >> ${agt.root}/spawns; exec ${which('git')} "$@"\n' > ../bin/git; chmod +x ../bin/git`,
  );
  const count = `wc -l < ${agt.root}/spawns`;
  const results = await p.results(await p.work(`${count}\ncat .env\n${count}`));
  expect(Number.parseInt(results[0], 10)).toBeGreaterThan(0);
  expect(results[2]).toBe(results[0]);
});

test('a stash that the agent popped is a stash again', async () => {
  const p = project(`echo 1 > a; ${COMMIT}; echo mine > a; git stash push -qm precious`);
  await p.work('git stash pop -q');
  expect(await p.json('undo')).toMatchObject({ files: ['a'], stashes: ['On main: precious'] });
  expect([status(p), p.sh('git show stash:a')]).toEqual(['', 'mine']);
});

test('an undo of changes that are set aside, wholly or in part, keeps the run for later', async () => {
  const p = project(`echo 1 > a; echo 1 > b; ${COMMIT}`);
  const id = await p.work('echo good > a');
  await p.send(id, 'echo bad > b; echo bad > new');
  const refusal = { code: 1, stderr: expect.stringMatching(/did to b.* is not there now/) };
  p.sh('git stash -q');
  expect(await p.run('undo')).toMatchObject(refusal);
  expect(await p.run('rewind')).toMatchObject(refusal);
  p.sh('git stash pop -q; git checkout -qb side; git add -A; git commit -qm all; git checkout -q main');
  expect(await p.run('undo')).toMatchObject(refusal);
  expect(await p.ok('diff')).toBe('');
  p.sh('git checkout -q side');
  await p.ok('undo');
  expect(p.files()).toEqual({ a: 'good\n', b: '1\n' });

  p.sh('echo 1 > a');
  expect((await p.run('undo')).code).toBe(1);
  expect(await p.json('undo', '--force')).toMatchObject({ files: [] });
  expect((await p.run('undo')).stderr).toContain('Nothing to undo');
});

test("diff shows the run's changes as they are now, and applies to the files in reverse", async () => {
  const p = project('seq 30 > list; echo 1 > deleted');
  const edit = "sed -i -e 's/^1$/good/' -e 's/^10$/bad/' -e 's/^20$/typo/' list";
  const id = await p.startUntilHeld(`${edit}; echo 2 > deleted\nhold now`);
  release('now');
  await p.ok('wait', id);
  p.sh("sed -i -e 's/^bad$/10/' -e 's/^typo$/fixed/' -e 's/^3$/mine/' list; rm deleted");
  expect((await p.ok('diff')).match(/^[+-]\w+/gm)).toEqual(['-1', '+good', '-20', '+fixed']);
  p.sh('agt diff | git apply -R');
  expect(p.files()).toEqual({ list: numbered(30, { 3: 'mine' }) });
});
