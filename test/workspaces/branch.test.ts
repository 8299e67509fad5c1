import { describe, expect, test } from 'vitest';
import { which } from '../support/process.ts';
import { at, COMMIT, numbered, release, shareAgt } from './support.ts';

const project = shareAgt();
const stateOf = (p) => [p.files(), p.sh('git status --porcelain=v2 --branch; git stash list')];

describe('pick --branch', () => {
  test("has the contestant's commits and the rest of its work, and none of the person's", async () => {
    const p = project(`seq 30 > list; echo s > staged; ${COMMIT}`);
    p.sh("sed -i 's/^1$/mine/' list; echo mine > untracked; echo mine > staged; git add staged");
    const id = await p.work(
      "sed -i 's/^30$/agent/' list; git add -A; git commit -qm 'Its own'\necho rest > rest",
      '--copy',
    );
    const before = stateOf(p);

    expect(await p.json('pick', id, '--branch', 'work')).toMatchObject({
      branch: 'work',
      commits: 2,
      files: ['list', 'rest'],
    });
    expect(stateOf(p)).toEqual(before);
    expect(p.sh('git log --format=%s main..work').split('\n')).toEqual([expect.stringContaining('do sed'), 'Its own']);
    expect(p.sh('git show work~:list')).toBe(numbered(30, { 30: 'agent' }).trim());
    expect(p.sh('git log -p work')).not.toContain('mine');
    p.sh('git fsck --strict');
    await p.ok('rm', id);
    expect(await p.json('recall')).not.toContainEqual(expect.objectContaining({ files: 2 }));
  });

  test('keeps the ids of commits that need no change, also with SHA-256', async () => {
    const p = project('touch a; git init -q -b main --object-format=sha256; git add a; git commit -qm first');
    const id = await p.work('echo b > b; git add b; git commit -qm second; git rev-parse HEAD', '--copy');
    await p.ok('pick', id, '--branch', 'work');
    expect((await p.results(id))[0]).toContain(p.sh('git rev-parse work'));
  });

  test("takes the work of a conversation in the person's own directory", async () => {
    const p = project(`touch a; ${COMMIT}; echo mine > notes`);
    const id = await p.work('echo agent > a');
    await p.ok('pick', id, '--branch', 'work');
    expect(p.sh('git diff --name-only main work')).toBe('a');
    expect(p.files()).toEqual({ a: 'agent\n', notes: 'mine\n' });
  });

  test.for(['true', 'echo mine too >> notes', 'rm notes; git checkout -q HEAD~ -- b'])(
    "rewrites its commits in the person's directory without their work, which they follow with `%s`",
    async (later) => {
      const p = project(`touch a b; ${COMMIT}; echo mine | tee b > notes`);
      const id = await p.work('echo agent > a; git add -A; git commit -qm sweep; echo n > new');
      p.sh(later);
      const before = stateOf(p);
      expect(await p.json('pick', id, '--branch', 'work')).toMatchObject({ commits: 2, files: ['a', 'new'] });
      expect(p.sh('git log -p work')).not.toContain('mine');
      expect(stateOf(p)).toEqual(before);
    },
  );

  test("takes work that is all committed in the person's directory, and says if theirs lies on top", async () => {
    const p = project(`touch a b; ${COMMIT}`);
    const id = await p.work('git checkout -qb topic; echo agent > a; git commit -qam whole');
    expect(await p.json('pick', id, '--branch', 'work')).toMatchObject({ commits: 1, files: ['a'] });
    expect(p.sh('git rev-parse work')).toBe(p.sh('git rev-parse topic'));

    p.sh('echo mine > b; git commit -qam later');
    expect(await p.json('pick', id, '--branch', 'under')).toMatchObject({
      commits: 1,
      files: ['a'],
      warnings: [expect.stringContaining("somebody else's commit")],
    });
    expect(p.sh('git rev-parse under')).toBe(p.sh('git rev-parse topic'));
  });

  test('names the uncertain changes that it leaves out, and takes them if forced', async () => {
    const p = project(`touch a b; ${COMMIT}`);
    const id = await p.startUntilHeld('echo agent > a; sleep 600 &\nhold job-alive');
    p.sh('echo somebody > b');
    release('job-alive');
    await p.ok('wait', id);
    expect(await p.json('pick', id, '--branch', 'work')).toMatchObject({ files: ['a'], uncertain: ['b'] });
    expect(await p.json('pick', id, '--branch', 'all', '--force')).toMatchObject({ files: ['a', 'b'], uncertain: [] });
  });

  test("passes files through the person's filters, and runs no hook", async () => {
    const p = project(
      `echo '*.txt filter=upper' > .gitattributes; ${COMMIT}; git config filter.upper.clean 'tr a-z A-Z'`,
    );
    const id = await p.work('echo quiet > a.txt', '--copy');
    p.sh(
      `for hook in pre-commit reference-transaction; do echo 'touch ${p.path}/ran' > .git/hooks/$hook; done; chmod +x .git/hooks/*`,
    );
    await p.ok('pick', id, '--branch', 'work');
    expect(p.sh('git cat-file blob work:a.txt; ls')).toBe('QUIET');
  });

  test('holds what git itself would have committed', async () => {
    const p = project(`echo 1 | tee a local secret.key > .env; git init -q -b main; git add .; git commit -qm first
      git update-index --assume-unchanged local; printf '.env\\n*.key\\n' > $PWD.ignore; git config core.excludesFile $PWD.ignore`);
    const work = 'echo 2 | tee a local .env new.key > forced.key; git add -f forced.key; git rm -q --cached secret.key';
    const id = await p.work(work, '--copy');
    expect((await p.json('pick', id, '--branch', 'work')).skipped).toEqual(['local', 'new.key']);
    const copy = at(p.agt, (await p.info(id)).workspace);
    expect(p.sh('git ls-tree -r work')).toBe(copy.sh('git add -A; git ls-tree -r $(git write-tree)'));
  });

  test('does not bring back what the agent committed and then took out', async () => {
    const p = project(`seq 30 | tee list > other; ${COMMIT}; sed -i 's/^15$/mine/' other`);
    const debug = "sed -i 's/^1$/DEBUG/' list other; git add list; git commit -qm try";
    const id = await p.work(`${debug}\nsed -i 's/DEBUG/1/' list other; sed -i 's/^30$/fix/' other`);
    await p.ok('pick', id, '--branch', 'work');
    expect(p.sh('git show work:list work:other')).toBe((numbered(30) + numbered(30, { 30: 'fix' })).trim());
  });

  test.skipIf(!which('bwrap'))("runs a filter's script from your directory, confined, and fails with it", async () => {
    const p =
      project(`echo 'touch $PWD/ran $HOME/ran; sed "s/secret/$1/"' > scrub; echo '*.ini filter=scrub' > .gitattributes
      ${COMMIT}; git config filter.scrub.clean 'sh scrub %f'`);
    const id = await p.work(`echo secret > "it's 100%.ini"; echo "touch ${p.path}/ran; cat" > scrub`, '--copy');
    await p.ok('pick', id, '--branch', 'work');
    expect(p.sh(`git show "work:it's 100%.ini"; find . $HOME -maxdepth 1 -name ran`)).toBe("it's 100%.ini");
    p.sh('echo "echo out of order >&2; exit 1" > scrub');
    expect(await p.run('pick', id, '--branch', 'raw')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('out of order'),
    });
  });

  test.skipIf(!which('git-lfs'))('stores large files with Git LFS', async () => {
    const p = project(
      `git init -q -b main; git lfs install --local; git lfs track '*.bin'; echo small > a.bin; ${COMMIT}`,
    );
    await p.ok('pick', await p.work('seq 9000 > a.bin', '--copy'), '--branch', 'work');
    expect(p.sh('git show work:a.bin')).toContain('oid sha256');
    expect(p.sh('git checkout -q work; cat a.bin')).toBe(numbered(9000).trim());
  });

  test("refuses lines that are the person's too, unless forced", async () => {
    const p = project(`echo old > f; ${COMMIT}; echo mine > f`);
    const id = await p.work('echo mine and more > f', '--copy');
    expect(await p.run('pick', id, '--branch', 'work')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--force'),
    });
    expect(p.sh('git branch --list work')).toBe('');
    await p.ok('pick', id, '--branch', 'work', '--force');
    expect(p.sh('git show work:f')).toBe('mine and more');
  });

  test('refuses a branch that exists, a bad name, no work and no repository', async () => {
    const [p, plain] = [project(`touch a; ${COMMIT}`), project()];
    const id = await p.work('touch b', '--copy');
    const cases = [
      [p, id, 'main', /exists/],
      [p, id, 'a..b', /name/],
      [p, id, '-D', /name/],
      [p, await p.work('true', '--copy'), 'idle', /changed no file/],
      [plain, await plain.work('touch b', '--copy'), 'work', /repository/],
    ];
    for (const [where, which, branch, why] of cases) {
      const { code, stderr } = await where.run('pick', which, `--branch=${branch}`);
      expect([code > 0, stderr]).toEqual([true, expect.stringMatching(why)]);
    }
    expect(p.sh('git branch')).toBe('* main');
  });
});
