import { existsSync, readdirSync } from 'node:fs';
import Database from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { which } from '../support/process.ts';
import { COMMIT, filesOf, numbered, reached, release, shareAgt } from './support.ts';

const project = shareAgt();

describe('fork', () => {
  test('takes on the latest message, from the history, files, commits and shell of that moment', async () => {
    const p = project(
      `mkdir sub; echo base > f; echo node_modules > .gitignore; ${COMMIT}; mkdir node_modules; echo dep > node_modules/dep; echo u > untracked`,
    );
    const id = await p.work('echo first > f; cd sub; export STAGE=one');
    const task =
      'a> echo answer > ../f; git commit -qam answer; cd ..; export STAGE=two\nb> echo $STAGE $PWD; cat ../{f,untracked,node_modules/dep}; git log --format=%s';
    await p.send(id, task);

    const { stdout, stderr } = await p.run('fork', '--model', 'test/b');
    const fork = stdout.trim();
    expect(stderr).toContain('Taking on: do a> echo answer');
    await p.ok('wait', fork);
    expect((await p.results(fork)).at(-1)).toMatch(/^one \S+\/sub\nfirst\nu\ndep\nfirst\n\[exit code 0\]$/);
    expect((await p.agt.log(fork)).filter(({ type }) => type === 'user')).toHaveLength(2);
    expect(await p.info(fork)).toMatchObject({ parent: id, model: 'test/b', mode: 'yolo' });
    expect(p.read('f')).toBe('answer\n');
  });

  test('--at picks an earlier message, and a prompt goes on from the present', async () => {
    const p = project('echo 0 > log');
    const id = await p.work('echo 1 >> log');
    await p.send(id, 'echo 2 >> log');
    await p.send(id, 'echo 3 >> log');
    const [, second] = (await p.agt.log(id)).filter(({ type }) => type === 'user');
    const logOf = async (...args) => filesOf((await p.info((await p.fork(id, ...args))[0])).workspace).log;
    expect(await logOf('--at', 'start')).toBe('0\n1\n');
    expect(await logOf('--at', String(second.id))).toBe('0\n1\n2\n');
    expect(await logOf('-p', 'do echo 4 >> log')).toBe('0\n1\n2\n3\n4\n');
    expect(await p.run('fork', '--at', String(second.id + 1))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`${second.id}, `),
    });
    expect((await p.run('fork', '--at', 'end')).code).toBe(2);
  });

  test('checks every model before it copies anything', async () => {
    const p = project();
    const id = await p.work('true');
    const copies = () => (existsSync(p.agt.paths.workspaces) ? readdirSync(p.agt.paths.workspaces) : []);
    const before = copies();
    expect(await p.run('fork', '-m', 'test/b', '-m', 'nowhere/x')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('nowhere'),
    });
    expect(copies()).toEqual(before);
    expect((await p.json('compare', id)).map((row) => row.id)).toEqual([id]);
  });

  test.skipIf(!which('bwrap'))('reaches the original by no absolute path, symlink, hard link or commit', async () => {
    const p = project(`echo f > f; ln -s "$PWD/f" absolute; ${COMMIT}`);
    const [before, commit] = [p.files(), p.sh('git rev-parse HEAD')];
    const id = await p.work(`echo 1 >> ${p.path}/f; echo 2 >> absolute; git commit -qam mine; cat f`, '--copy');
    expect(await p.results(id)).toEqual(['f\n1\n2\n[exit code 0]']);
    expect(p.files()).toEqual(before);
    expect(p.sh('git rev-parse HEAD')).toBe(commit);
    expect(await p.ok('diff')).toContain('+1\n+2');
  });

  test.skipIf(!which('bwrap'))("shows the person's ! the copy, also by an absolute path", async () => {
    const p = project('echo original > f');
    const conversation = await p.work('echo copy > f', '--copy');
    const daemon = await p.agt.connect();
    const start = { conversation, command: `cat f ${p.path}/f`, size: { cols: 80, rows: 24 }, caller: p.agt.caller() };
    const { address } = await daemon.call('shell.start', start);
    expect(await daemon.call('shell.finish', { terminal: address })).toEqual({ output: 'copy\ncopy', exit_code: 0 });
    daemon.close();
  });

  test.skipIf(!which('bwrap') || !which('python3'))("runs a virtualenv's programs without a reinstall", async () => {
    const p = project(`python3 -m venv --without-pip .venv; echo .venv > .gitignore; echo 'NAME = "original"' > app.py
      echo "$PWD" > "$(echo .venv/lib/*/site-packages)/app.pth"
      printf '#!%s\\nimport app; print(app.NAME)\\n' "$PWD/.venv/bin/python" > .venv/bin/app; chmod +x .venv/bin/app`);
    const id = await p.work('sed -i s/original/copy/ app.py; .venv/bin/app', '--copy');
    expect(await p.results(id)).toEqual(['copy\n[exit code 0]']);
  });
});

describe('pick', () => {
  test("takes back the original's run, keeps the person's edits, moves the winner, and can be undone", async () => {
    const p = project('seq 30 > list');
    const id = await p.work("a> sed -i 's/^1$/a/' list; echo a > by-a\nb> sed -i 's/^1$/b/' list; echo b > by-b");
    const [fork] = await p.fork('-m', 'test/b');
    const copy = (await p.info(fork)).workspace;
    p.sh("sed -i 's/^30$/person/' list; echo p > by-person");
    const before = p.files();
    const picked = { list: numbered(30, { 1: 'b', 30: 'person' }), 'by-b': 'b\n', 'by-person': 'p\n' };

    expect(await p.json('pick', fork)).toMatchObject({ files: ['by-a', 'by-b', 'list'] });
    expect(p.files()).toEqual(picked);
    expect((await p.info(fork)).workspace).toBe(p.path);
    expect(await p.json('pick', fork)).toMatchObject({ files: [] });

    await p.ok('undo');
    expect(p.files()).toEqual(before);
    expect((await p.info(fork)).workspace).toBe(copy);
    await p.ok('redo');
    expect(p.files()).toEqual(picked);

    await p.send(fork, 'echo later > later');
    expect(p.read('later')).toBe('later\n');
    await p.ok('pick', id);
    expect(p.files()).toEqual(before);
    await p.ok('pick', fork);
    expect(p.files()).toEqual({ ...picked, later: 'later\n' });
  });

  test('makes the winner the one that is meant without an ID, though its rival changed in the same millisecond', async () => {
    const p = project();
    const id = await p.work('a> echo a > f\nb> echo b > f');
    const [fork] = await p.fork('-m', 'test/b');
    await p.ok('pick', fork);
    await p.ok('daemon', 'stop');
    const database = new Database(p.agt.paths.database);
    database.prepare('UPDATE conversations SET updated = ? WHERE id IN (?, ?)').run(Date.now(), id, fork);
    database.close();
    expect((await p.json('diff')).conversation).toBe(fork);
  });

  test('swaps winners back and forth', async () => {
    const p = project('echo base > f');
    const [a, b] = await p.race('a> echo a > f; echo a > only-a\nb> echo b > f');
    const [withA, withB] = [{ f: 'a\n', 'only-a': 'a\n' }, { f: 'b\n' }];
    expect(p.files()).toEqual({ f: 'base\n' });
    await p.work('echo unrelated');
    for (const [args, expected] of [
      [['pick', a], withA],
      [['undo'], { f: 'base\n' }],
      [['redo'], withA],
      [['pick', b], withB],
      [['undo'], withA],
      [['redo'], withB],
      [['pick', a], withA],
    ]) {
      await p.ok(...args);
      expect(p.files(), args.join(' ')).toEqual(expected);
    }
    await p.send(b, 'echo again > f');
    expect(p.files()).toEqual(withA);
  });

  test('swaps a winner that went on to edit the same lines, any number of times', async () => {
    const p = project('echo base > f');
    const [a, b] = await p.race('a> echo a > f\nb> echo b > f');
    await p.ok('pick', a);
    await p.send(a, 'echo a2 > f');
    const [sequel] = await p.fork(a, '-p', 'do echo a3 > f');
    const works = { [a]: 'a2\n', [b]: 'b\n', [sequel]: 'a3\n' };
    for (const winner of [sequel, a, b, a, b, sequel, a]) {
      await p.ok('pick', winner);
      expect(p.read('f')).toBe(works[winner]);
    }
    await p.ok('undo', a);
    expect(p.read('f')).toBe(works[sequel]);
  });

  test('leaves the rivals running when it is refused', async () => {
    const p = project('echo base > f');
    const id = await p.start('a> echo a > by-a\na> hold refused\nb> echo b > f');
    await reached('refused');
    const [fork] = await p.fork('-m', 'test/b');
    p.sh('echo person > f');
    expect(await p.run('pick', fork)).toMatchObject({ code: 1, stderr: expect.stringContaining('conflict in f.') });
    expect((await p.info(id)).status).toBe('running');
    p.sh('echo base > f');
    await p.ok('pick', fork);
    expect(p.files()).toEqual({ f: 'b\n' });
  });

  test('changes nothing on a conflict, names the files and exits 1', async () => {
    const p = project('echo base | tee f g > h');
    const id = await p.work('echo fork | tee f g h > new', '--copy');
    p.sh('echo person > f; rm g');
    const before = p.files();
    expect(await p.run('pick', id)).toMatchObject({ code: 1, stderr: expect.stringContaining('conflict in f, g.') });
    expect(p.files()).toEqual(before);
    expect((await p.info(id)).workspace).not.toBe(p.path);
  });

  test('stops a running original, and takes back only what it did after the fork', async () => {
    const p = project();
    const id = await p.start('echo 1 > before\nhold forking\necho 2 > after\nhold picking');
    await reached('forking');
    const [fork] = await p.fork('-m', 'test/b', '-p', 'do cat before > seen');
    release('forking');
    await reached('picking');
    await p.ok('pick', fork);
    expect(p.files()).toEqual({ before: '1\n', seen: '1\n' });
    expect(await p.info(id)).toMatchObject({ status: 'stopped', reason: `${fork} was picked` });
    expect(p.agt.model.rejected).toEqual([]);
  });

  test('of a fork made in the middle of a command gives the model a whole transcript', async () => {
    const p = project('mkfifo ../pipe');
    const id = await p.start('echo 1 > started; read < ../pipe');
    await expect.poll(() => p.files().started).toBe('1\n');
    const [fork] = await p.fork('-p', 'do echo 2 > forked');
    expect((await p.results(fork))[0]).toContain('forked before this call finished');
    p.sh('echo > ../pipe');
    await p.ok('wait', id);
    await p.ok('pick', fork);
    expect(p.files()).toEqual({ started: '1\n', forked: '2\n' });
  });

  test("of a fork's fork brings the work of both", async () => {
    const p = project();
    const first = await p.work('echo 1 > one', '--copy');
    const [second] = await p.fork(first, '-p', 'do echo 2 > two');
    expect((await p.json('diff', second)).files.map(({ path }) => path)).toEqual(['two']);
    await p.ok('pick', second);
    expect(p.files()).toEqual({ one: '1\n', two: '2\n' });
  });

  test('restores the run that a later fork began with, after an earlier fork took it back', async () => {
    const p = project();
    const id = await p.work('a> echo a > a\nb> echo b > b');
    const [rival] = await p.fork(id, '-m', 'test/b');
    const [sequel] = await p.fork(id, '-p', 'do echo s > s');
    await p.ok('pick', rival);
    expect(Object.keys(p.files())).toEqual(['b']);
    await p.ok('pick', sequel);
    expect(Object.keys(p.files())).toEqual(['a', 's']);
  });

  test("leaves the person's ignored files, whatever the winner did to its own", async () => {
    const p = project('echo .env > .gitignore; echo old > .env');
    const id = await p.work(': > .gitignore; echo theirs > .env', '--copy');
    expect(await p.json('pick', id)).toMatchObject({ files: ['.gitignore'], skipped: ['.env'] });
    await p.ok('undo');
    expect(p.files()).toEqual({ '.gitignore': '.env\n', '.env': 'old\n' });
  });

  test('explains itself to a race, a running contestant and a conversation without forks', async () => {
    const p = project();
    const race = await p.ok('race', '-d', '-m', 'test/a', 'do hold unfinished');
    const [{ id }] = await p.json('compare', race);
    expect(await p.run('pick', race)).toMatchObject({ code: 2, stderr: expect.stringContaining(`agt pick ${id}`) });
    expect(await p.run('pick', id)).toMatchObject({ code: 1, stderr: expect.stringContaining('still running') });
    expect(await p.run('pick', await p.work('true'))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no forks'),
    });
    await p.ok('stop', race);
  });
});

describe('rm', () => {
  test('of the original, or of a winner, leaves its work for the next pick to take back', async () => {
    const p = project('echo base > f');
    const id = await p.work('a> echo a > f\nb> echo b > f');
    const [b] = await p.fork('-m', 'test/b');
    await p.ok('rm', id);
    const [c] = await p.fork(b, '--at', 'start', '-p', 'do cat f > seen; echo c > f');
    await p.ok('pick', b);
    expect(p.files()).toEqual({ f: 'b\n' });
    await p.ok('rm', b);
    await p.ok('pick', c);
    expect(p.files()).toEqual({ f: 'c\n', seen: 'base\n' });
    await p.ok('undo', c);
    expect(p.files()).toEqual({ f: 'b\n' });
  });

  test('refuses unpicked changes, deletes only the copy, and frees the snapshots', async () => {
    const p = project('echo f > f; mkdir ../kept; echo k > ../kept/k; ln -s "$PWD/../kept" link');
    const archives = () => readdirSync(p.agt.paths.snapshots);
    const others = existsSync(p.agt.paths.snapshots) ? archives() : [];
    const [a, b] = await p.race('a> echo a > f\nb> echo b > f; mkdir -p ro/d; chmod -R a-w ro', '-n', 'doomed');
    const copies = [(await p.info(a)).workspace, (await p.info(b)).workspace];
    expect(await p.run('rm', 'doomed')).toMatchObject({ code: 1, stderr: expect.stringContaining('agt pick') });
    await p.ok('pick', a);
    await p.ok('rm', b, '--force');
    await p.ok('undo', 'doomed');
    await p.ok('redo', 'doomed');
    await p.ok('rm', 'doomed');
    expect(copies.filter(existsSync)).toEqual([]);
    for (const { id } of await p.json('recall')) await p.ok('recall', String(id), '--forget');
    expect(archives()).toEqual(others);
    expect(p.sh('cat f link/k')).toBe('a\nk');
  });
});
