import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { COMMIT, shareAgt, tool } from './support.ts';

const project = shareAgt();

test('what an undo removed is listed, and comes back even after rm', async () => {
  const p = project('echo old > a');
  const id = await p.work('echo new > a; echo key > made; chmod 600 made');
  const { stdout, stderr } = await p.run('undo');
  const [, number] = /agt recall (\d+)/.exec(stdout + stderr);
  await p.ok('rm', id);
  expect(await p.ok('recall')).toMatch(new RegExp(`${number} .* 2 files +undo of the run`));
  expect(await p.ok('recall', number, '--patch')).toContain('-old\n+new');
  await p.ok('recall', number);
  expect(p.files()).toEqual({ a: 'new\n', made: 'key\n' });
  expect(p.sh('stat -c %a made')).toBe('600');
});

test('a recall overwrites nothing', async () => {
  const p = project('echo old > a');
  await p.work('echo new > a');
  const number = String((await p.json('undo')).recall);
  p.sh('echo mine > a');
  expect(await p.run('recall', number)).toMatchObject({ code: 1, stderr: expect.stringContaining('conflict in a') });
  expect(await p.run('recall', number, '--to', '.')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('in use'),
  });
  expect(await p.run('recall', '99999')).toMatchObject({ code: 2, stderr: expect.stringContaining('--all') });
  expect(p.files()).toEqual({ a: 'mine\n' });
});

test("rm of a race after a pick keeps the loser's files and the winner's commits", async () => {
  const p = project(`echo old > f; ${COMMIT}`);
  const [winner] = await p.race('a> echo a > f; git commit -qam won\nb> echo b > loser', '-n', 'kept-race');
  const picked = await p.run('pick', winner);
  expect(picked.stdout + picked.stderr).toMatch(/1 commit/);
  const removed = await p.run('rm', 'kept-race');
  expect(removed.code).toBe(0);
  expect(removed.stdout + removed.stderr).toMatch(/agt recall \d+/);

  const kept = await p.json('recall');
  await p.ok('recall', String(kept.find(({ commits }) => commits === 1).id), '--branch', 'won');
  expect(p.sh('git log --format=%s won')).toBe('won\nfirst');
  await p.ok('recall', String(kept.find(({ what }) => what.includes('test/b')).id));
  expect(p.files()).toEqual({ f: 'a\n', loser: 'b\n' });
});

test('rm keeps the ignored files that a shell changed, and what is uncommitted in an ignored worktree', async () => {
  const p = project(
    `echo 0 | tee f > g; printf 'out/\\n*.local\\n' > .gitignore; ${COMMIT}; echo mine | tee a.local > b.local`,
  );
  const inWorktree = 'git worktree add -q out/tree; cd out/tree; echo 1 > f; git add f; echo new > new';
  const id = await p.work(`echo theirs > a.local; mkdir out; echo built > out/built; ${inWorktree}`, '--copy');
  await p.ok('rm', id);
  const number = String((await p.json('recall')).find(({ removed }) => removed === id).id);
  await p.ok('recall', number, '--to', `${p.path}.kept`);
  expect(p.sh(`cd ${p.path}.kept; grep -r . | sort`)).toBe('a.local:theirs\nout/tree/f:1\nout/tree/new:new');
});

test("rm keeps a copy's stashes, other branches and the ignored files that a file tool wrote", async () => {
  const p = project(
    `echo 0 > f; printf 'out/\\n.env\\n' > .gitignore; ${COMMIT}; echo mine > .env; echo mine > f; git stash -q`,
  );
  const id = await p.work(
    [
      'for n in first second; do echo $n > f; git stash -q; done',
      'git checkout -qb try; echo tried > f; git commit -qam try; git checkout -q main; echo done > f',
      tool('write_file', { path: 'out/report.md', content: 'report' }),
      tool('write_file', { path: `${p.path}/.env`, content: 'more', append: true }),
      'touch out/built',
    ].join('\n'),
    '--copy',
  );
  await p.ok('rewind', id, '--only', 'conversation');
  await p.ok('pick', id);
  await p.ok('rm', id);
  const number = String((await p.json('recall')).find(({ removed }) => removed === id).id);
  const { branches } = await p.json('recall', number, '--branch', 'kept');
  expect(branches.map((branch) => p.sh(`git show ${branch}:f`))).toEqual(['tried', 'second', 'first']);
  await p.ok('recall', number, '--to', `${p.path}.kept`);
  expect(p.sh(`cd ${p.path}.kept; ls out; cat out/report.md .env`)).toBe('report.md\nreportmine\nmore');
});

test('rm after pick --branch keeps the commits and files of a submodule', async () => {
  const p = project(`mkdir lib main; (cd lib; echo l > l; ${COMMIT}); cd main; touch f; ${COMMIT}
    git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib`).below('main');
  const id = await p.work('cd lib; echo fixed > l; git commit -qam fix; echo more > l', '--copy');
  expect(await p.json('pick', id, '--branch', 'work')).toMatchObject({ files: ['lib'], skipped: ['lib/l'] });
  p.sh('git -C lib gc -q --prune=now; git -C lib cat-file -e $(git rev-parse work:lib)');
  p.sh('git -C lib update-ref -d refs/agt/$(git rev-parse work:lib)');
  await p.ok('rm', id);
  const [commits, files] = await p.json('recall');
  await p.ok('recall', String(commits.id), '--branch', 'fix');
  expect(p.sh('git -C lib rev-parse fix')).toBe(p.sh('git rev-parse work:lib'));
  await p.ok('recall', String(files.id));
  expect(p.read('lib/l')).toBe('more\n');
});

test('rm --force keeps what was never picked', async () => {
  const p = project('echo old > a');
  await p.ok('rm', await p.work('echo new > a', '--copy'), '--force');
  await p.ok('recall', String((await p.json('recall'))[0].id));
  expect(p.files()).toEqual({ a: 'new\n' });
});

test('it is kept for 30 days, and then freed', async () => {
  const p = project();
  const id = await p.work('head -c 3000000 /dev/urandom > data');
  const { recall } = await p.json('undo');
  await p.ok('rm', id);
  const size = () => Number.parseInt(p.sh(`du -sk ${p.agt.paths.snapshots} 2> /dev/null || true`), 10);
  const age = async (days) => {
    await p.ok('daemon', 'stop');
    const database = new Database(p.agt.paths.database);
    database.prepare('UPDATE recalls SET at = ? WHERE id = ?').run(Date.now() - days * 86_400_000, recall);
    database.close();
    await p.ok('daemon', 'start');
  };
  await age(29);
  await p.ok('recall', String(recall), '--to', '../aged');
  const before = size();
  await age(31);
  await expect.poll(() => before - size()).toBeGreaterThan(2500);
  expect(await p.json('recall')).toEqual([]);
});
