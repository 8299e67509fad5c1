import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { bash, call, steps } from '../support/model.ts';
import { COMMIT, freshAgt, numbered, obey, projectOf, release, shareAgt } from './support.ts';

const project = shareAgt();
/** A file counts as moved in only if it was born more than a clock tick before the call. */
const letTimePass = () => sleep(60);

describe('undo and redo', () => {
  test('take back and put back what the shell did, run by run, in a folder without git', async () => {
    const p = project('echo one > a; echo gone > b; mkdir empty; echo key > id; chmod 600 id');
    await letTimePass();
    const original = p.files();
    const id = await p.work('echo two > a; rm b id; mkdir -p new/deep; echo n > new/deep/n; echo e > empty/e');
    const first = p.files();
    await p.send(id, 'chmod +x a; ln -s a link');
    const second = p.files();
    await p.send(id, 'cat a');

    expect(await p.ok('undo')).toContain('Took back the run "do chmod +x a; ln -s a link": 2 files');
    expect(p.files()).toEqual(first);
    await p.ok('undo');
    expect(p.files()).toEqual(original);
    expect(p.sh('ls -A')).toBe('a\nb\nempty\nid');
    expect(statSync(join(p.path, 'id')).mode & 0o777).toBe(0o600);
    expect(await p.run('undo')).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing to undo') });
    expect(await p.ok('diff')).toBe('');

    await p.ok('redo');
    expect(p.files()).toEqual(first);
    await p.ok('redo', id);
    expect(p.files()).toEqual(second);
    expect(await p.run('redo')).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing to redo') });
    await p.send(id, 'true');
    expect(p.agt.model.requests.at(-1).raw).toContain('The person took back the file changes');
  });

  test("merge around the person's later edits, and change nothing on a conflict", async () => {
    const p = project('seq 20 > list; echo x > other');
    await p.work("sed -i 's/^2$/agent/' list; echo y > other; echo new > made");
    p.sh("sed -i 's/^18$/person/' list; echo edited >> made");
    const before = p.files();
    const refused = await p.run('undo');
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('conflict in made.') });
    expect(p.files()).toEqual(before);

    p.sh('rm made');
    await p.ok('undo');
    expect(p.files()).toEqual({ list: numbered(20, { 18: 'person' }), other: 'x\n' });
  });

  test('keep ignored files when a run empties .gitignore or renames one', async () => {
    const p = project(
      `printf '.env\\nbuild/\\nkey\\n' > .gitignore; echo secret > .env; echo k > key; mkdir build; echo o > build/o; ${COMMIT}`,
    );
    await letTimePass();
    await p.work(': > .gitignore; echo new > made; mv key moved');
    expect(await p.ok('diff')).not.toContain('secret');
    const { stderr } = await p.run('undo');
    expect(p.files()).toEqual({
      '.gitignore': '.env\nbuild/\nkey\n',
      '.env': 'secret\n',
      'build/o': 'o\n',
      key: 'k\n',
      moved: 'k\n',
    });
    expect(stderr).toMatch(/Left alone.*\n {2}\.env\n {2}build\/o\n/);
    expect(stderr).toMatch(/Left alone.*\n {2}moved\n/);

    await p.work('echo other > .env');
    expect(await p.ok('diff')).toBe('');
  });

  test('keep a file that the run moved in, but not one that it renamed and edited', async () => {
    const p = project('mkdir here; echo out > outside; echo x > here/x; echo a > here/a').below('here');
    await letTimePass();
    await p.work('mv ../outside .; rm x; mv a b; echo more >> b');
    expect(await p.json('undo')).toMatchObject({ files: ['a', 'b', 'x'], skipped: ['outside'] });
    expect(p.read('outside')).toBe('out\n');
  });

  test('cover files that are tracked although ignored, and those that a run ignores', async () => {
    const p = project(
      `echo v > vendor.lock; echo a > a; ${COMMIT}; echo '*.lock' > .git/info/exclude; echo i > i.lock`,
    );
    await p.work('echo w > vendor.lock; echo j > i.lock; echo b > a; echo a > .gitignore');
    await p.ok('undo');
    expect(p.files()).toEqual({ 'vendor.lock': 'v\n', 'i.lock': 'i\n', a: 'a\n' });
  });

  test('refuse to put a file where ignored ones are', async () => {
    const p = project("echo '*.o' > .gitignore; echo file > out");
    await p.work('rm out; mkdir out; echo c > out/main.c; echo o > out/main.o');
    const before = p.files();
    expect(await p.run('undo')).toMatchObject({ code: 1, stderr: expect.stringContaining('conflict in out.') });
    expect(p.files()).toEqual(before);
  });

  test('never write through a directory that has become a symlink', async () => {
    const p = project('mkdir -p here/d outside; echo f > here/d/f').below('here');
    await p.work('rm -r d');
    p.sh('ln -s ../outside d');
    expect((await p.run('undo')).code).toBe(1);
    expect(p.sh('ls ../outside')).toBe('');
  });

  test('name files too big to snapshot, once, and never delete them', async () => {
    const p = project('echo small > grows');
    const id = await p.work('truncate -s 60M big grows; echo a > a');
    await p.send(id, 'true');
    expect((await p.agt.log(id)).filter(({ text }) => /too big.*: big, grows/.test(text))).toHaveLength(1);
    expect((await p.run('diff')).stderr).toMatch(/too big.*\n {2}big\n {2}grows/);
    expect(await p.json('undo')).toMatchObject({ files: ['a'], skipped: ['big', 'grows'] });
    expect(p.sh('stat -c %s big grows')).toBe('62914560\n62914560');
  });

  test('refuse while the run is live', async () => {
    const p = project();
    const id = await p.startUntilHeld('echo slow > slow\nhold live');
    expect(await p.run('undo', id)).toMatchObject({ code: 1, stderr: expect.stringContaining('still running') });
    expect(await p.ok('diff', id)).toContain('+slow');
    await p.ok('stop', id);
  });

  test('restore modes and empty directories', async () => {
    const p = project(
      'mkdir -p data/uploads private; echo a | tee data/a private/x db.yml > plain; chmod 640 db.yml; chmod 700 private; chmod 750 data/uploads',
    );
    const listing = () => p.sh("find . -mindepth 1 -printf '%p %m\\n' | sort");
    const original = listing();
    await p.work('rm -r data private db.yml; chmod 600 plain; mkdir -p -m 711 made/empty');
    const worked = listing();
    await p.ok('undo');
    expect(listing()).toBe(original);
    await p.ok('redo');
    expect(listing()).toBe(worked);
  });

  test('leave alone the files that --except names, until a later --force', async () => {
    const p = project('echo old | tee a > b');
    await p.work('echo new | tee a > b');
    p.sh('echo mine > b');
    expect(await p.json('undo', '--except', 'b')).toMatchObject({ files: ['a'], skipped: ['b'] });
    expect(p.files()).toEqual({ a: 'old\n', b: 'mine\n' });
    p.sh('echo new > b');
    await p.ok('undo', '--force');
    expect(p.files()).toEqual({ a: 'old\n', b: 'old\n' });
  });

  test('bring back a project that the run deleted', async () => {
    const p = project(`mkdir src; echo a > src/a; ${COMMIT}; echo uncommitted > b`);
    const original = p.files();
    const id = await p.work(`rm -rf ${p.path}`);
    await p.agt.ok(['undo', id]);
    expect(p.files()).toEqual(original);
  });

  test('cover a tracked but ignored file in a SHA-256 repository', async () => {
    const p = project("echo '*.gen' > .gitignore; echo 1 > t.gen; git init -q --object-format=sha256; git add -f .");
    await p.work('echo 2 > t.gen; touch a');
    expect((await p.json('undo')).files).toEqual(['a', 't.gen']);
    expect(p.read('t.gen')).toBe('1\n');
  });

  test('leave what the person wrote while the model thought, or between a stop and a resume', async () => {
    const p = project('echo old > notes');
    const id = await p.startUntilHeld('echo 1 > first\nhold thinking\necho 2 > second');
    p.sh('echo mine > notes; echo mine > draft');
    await p.ok('stop', id);
    p.sh('echo mine > between');
    release('thinking');
    await p.ok('resume', id);
    expect(await p.json('undo')).toMatchObject({ files: ['first', 'second'], skipped: [] });
    expect(p.files()).toEqual({ notes: 'mine\n', draft: 'mine\n', between: 'mine\n' });
  });

  test("count a delegate's work as its parent's, and as no overlap", async () => {
    const p = project();
    const parent = steps(call('delegate', { task: 'child' }), bash('echo p > parent'));
    p.agt.model.script = (request) => (request.users[0] === 'child' ? steps(bash('echo c > child')) : parent)(request);
    await p.work('delegate').finally(() => {
      p.agt.model.script = obey;
    });
    expect(await p.json('undo')).toMatchObject({ files: ['child', 'parent'] });
  });
});

describe('snapshots', () => {
  test('are private, as is the place of the copies, while files keep their own modes', async () => {
    const p = project('seq 300 | split -l 1; mkdir d; echo f > d/f');
    const modes = () => p.sh('stat -c %a . d d/f');
    const original = modes();
    await p.work('rm -r d');
    await p.ok('undo');
    await p.ok('rm', await p.work('true'));
    const copy = await p.work('stat -c %a . d d/f', '--copy');
    const { snapshots, workspaces } = p.agt.paths;
    expect(p.sh(`find ${snapshots} -perm /077; find ${workspaces} -maxdepth 0 -perm /077`)).toBe('');
    expect(modes()).toBe(original);
    expect(await p.results(copy)).toEqual([`${original}\n[exit code 0]`]);
  });

  test("are deaf to the person's git config, and leave their repository as it was", async () => {
    const p = project(
      `printf 'a\\r\\nb\\r\\n' > crlf.txt; echo '$Id$' > id.txt; ${COMMIT}; echo s >> id.txt; git stash -q; echo staged > staged; git add staged`,
    );
    p.sh(`echo '* text=auto eol=lf ident filter=spy diff=spy working-tree-encoding=UTF-16' > .gitattributes
      for scope in --global --local; do
        git config $scope filter.spy.clean 'touch ${p.path}.ran; cat'
        git config $scope filter.spy.smudge 'touch ${p.path}.ran; cat'
        git config $scope core.fsmonitor 'touch ${p.path}.ran'
        git config $scope core.autocrlf true
        git config $scope diff.noprefix true
      done`);
    const repository = () => p.sh('find .git -type f | sort | xargs sha1sum');
    const [original, untouched] = [p.files(), repository()];
    try {
      await p.work("printf 'c\\r\\n' >> crlf.txt; rm id.txt staged");
      expect((await p.run('diff')).stdout).toContain(
        '--- a/crlf.txt\n+++ b/crlf.txt\n@@ -1,2 +1,3 @@\n a\r\n b\r\n+c\r\n',
      );
      await p.ok('undo');
    } finally {
      p.sh('rm ~/.gitconfig');
    }
    expect(p.files()).toEqual(original);
    expect(repository()).toBe(untouched);
    expect(existsSync(`${p.path}.ran`)).toBe(false);
  });
});

describe('diff', () => {
  test('gives a patch that git applies, byte for byte, whatever the content and the names', async () => {
    const p = project(
      `seq 30 > list; seq 100 > old; printf '\\0\\1' > bin; printf 'caf\\351\\n' > latin; echo s > run; ${COMMIT}; cp -a . ../pristine`,
    );
    const id = await p.work(
      `mv old new; printf '\\0\\2\\377' > bin; printf 'th\\351\\r\\nno end' >> latin; chmod +x run; ln -s list link; echo odd > $'we ird\\n"\\377\\\\'; : > empty; sed -i 's/^1$/first/' list`,
    );
    p.sh("echo mine > mine; sed -i 's/^15$/mine/' list");
    await p.send(id, "sed -i 's/^30$/last/' list");
    p.sh('agt diff | git -C ../pristine apply --whitespace=nowarn');

    const { mine, ...expected } = p.files();
    expect(p.below('../pristine').files()).toEqual({ ...expected, list: numbered(30, { 1: 'first', 30: 'last' }) });
    expect(await p.ok('diff', '--stat')).toMatch(/old => new[\s\S]*8 files changed/);
    expect((await p.json('diff')).files).toContainEqual({ path: 'list', added: 2, removed: 2 });
  });

  test('is coloured on a terminal, which gets no control character from the files', async () => {
    const p = project();
    await p.work("printf 'title\\033]0;owned\\007\\n' > text; head -c 99 /dev/zero > binary");
    const pty = p.agt.tty(['diff'], { cwd: p.path });
    expect(await pty.exited).toBe(0);
    expect(pty.raw).toContain('\x1b[32m+title^[]0;owned^G');
    expect(pty.text()).toContain('Binary content differs');
  });
});

describe('old snapshots', () => {
  const sizeOf = (p) => Number.parseInt(p.sh(`du -sk ${p.agt.paths.snapshots}`), 10);

  test('are freed by rm, while those of other conversations in the directory still work', async () => {
    const p = project('echo old > f');
    const doomed = await p.work('head -c 3000000 /dev/urandom | split -b 10000 - part');
    p.sh('rm part*');
    const kept = await p.work('echo new > f');
    const before = sizeOf(p);
    await p.ok('rm', doomed);
    expect(before - sizeOf(p)).toBeGreaterThan(2500);
    await p.ok('undo', kept);
    expect(p.files()).toEqual({ f: 'old\n' });
  });

  test('expire after 30 days', async () => {
    const p = project();
    const id = await p.work('head -c 3000000 /dev/urandom > data');
    const before = sizeOf(p);
    await p.ok('daemon', 'stop');
    const database = new Database(p.agt.paths.database);
    database.prepare('UPDATE spans SET started = started - 31 * 86400000 WHERE conversation = ?').run(id);
    database.close();
    await p.ok('daemon', 'start');
    await expect.poll(async () => (await p.run('diff', id)).stderr).toContain('no snapshots');
    await expect.poll(() => before - sizeOf(p)).toBeGreaterThan(2500);
    expect((await p.run('undo', id)).code).toBe(1);
  });

  test.for([2, 5])('grow by what was appended to a file of %i MB, not by its size', async (megabytes) => {
    const p = project(`head -c ${megabytes}M /dev/urandom > data`);
    await p.work('true');
    const before = sizeOf(p);
    await p.work(Array.from({ length: 40 / megabytes }, () => 'echo row >> data').join('\n'));
    await expect.poll(() => sizeOf(p) - before).toBeLessThan(2500);
    await p.ok('undo');
    expect(p.sh('wc -c < data')).toBe(String(megabytes * 2 ** 20));
  });

  test('survive a lock that a killed git left', async () => {
    const p = project();
    const id = await p.work('echo 1 > f');
    p.sh(`for folder in ${p.agt.paths.snapshots}/*/folders/home; do touch $folder/index.lock; done`);
    await p.send(id, 'echo 2 > f');
    await p.ok('undo');
    expect(p.files()).toEqual({ f: '1\n' });
  });

  test.for(['HEAD', 'latest'])("a crash that leaves the index's %s behind hides no change", async (file) => {
    const p = projectOf(await freshAgt(), 'echo 1 > f');
    const id = await p.work('touch g');
    const folder = p.sh(`echo ${p.agt.paths.snapshots}/*/folders/home`);
    p.sh(`cp ${folder}/${file} ../behind; rm g`);
    await p.send(id, 'echo 2 > f');
    // The scan with which a run begins brings the index up to date.
    await p.send(id, 'true');
    await p.agt.crash('daemon');
    p.sh(`cp ../behind ${folder}/${file}`);
    await p.ok('undo');
    expect(p.files()).toEqual({ f: '1\n' });
  });
});
