// A kill spares the page cache. These tests lose it, as a power cut does.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { users } from '../support/agt.ts';
import { call } from '../support/model.ts';
import { kill, processesOf, which } from '../support/process.ts';
import { at, COMMIT, setUpAgt } from '../workspaces/support.ts';

const canMount = users.includes('root') && which('mkfs.ext4') && spawnSync('losetup', ['--find']).status === 0;

/** Puts a new ext4 file system at `path`. Returns a function that drops all that has not reached its disk. */
function diskAt(path, image) {
  const mount = () => execFileSync('mount', ['-o', 'loop,commit=600', image, path]);
  const unmount = () => execFileSync('umount', ['--lazy', path]);
  execFileSync(which('mkfs.ext4'), ['-q', '-b', '4096', '-E', 'lazy_itable_init=0', image, '128M']);
  mount();
  onTestFinished(unmount);
  return () => {
    // Unmounting writes the cache out, so the disk is copied first.
    execFileSync('cp', ['--sparse=always', image, `${image}.cut`]);
    unmount();
    execFileSync('mv', [`${image}.cut`, image]);
    mount();
  };
}

/** The project is on another disk than agt's state, so that no commit to the database syncs it by the way. */
async function onDisks() {
  const agt = await setUpAgt();
  onTestFinished(() => agt.close());
  const disks = [agt.paths.state, agt.project].map((path, number) => diskAt(path, join(agt.root, `disk${number}`)));
  agt.configure('mode = "yolo"');
  agt.sh(`mkdir p; cd p; echo old | tee a b >c; ${COMMIT}; sync -f . ${agt.paths.state}`);
  async function cutPower() {
    await agt.crash('daemon', 'host');
    for (const pid of processesOf(agt.home)) kill(pid);
    for (const cut of disks) cut();
  }
  return { agt, p: at(agt, join(agt.project, 'p')), cutPower };
}

const OLD = { a: 'old\n', b: 'old\n', c: 'old\n' };

describe.skipIf(!canMount)('a power cut on an ext4 loop device', () => {
  test("right after a project's first run leaves its snapshots whole", async () => {
    const { p, cutPower } = await onDisks();
    const id = await p.work('echo new >a; sync a');
    await cutPower();
    expect(await p.ok('diff', id)).toContain('-old\n+new');
    await p.ok('undo', id);
    expect(p.files()).toEqual(OLD);
  });

  test('right after a copy is made, or its run ends, leaves it whole, so that a pick empties no file', async () => {
    const { p, cutPower } = await onDisks();
    const id = await p.work('true', '--copy');
    await cutPower();
    await p.send(id, 'git status -s; git log --format=%s; echo new >d');
    await cutPower();
    expect((await p.results(id)).at(-1)).toBe('first\n[exit code 0]');
    await p.ok('pick', id);
    expect(p.files()).toEqual({ ...OLD, d: 'new\n' });
  });

  test('right after a pick or an undo leaves it done', async () => {
    const { p, cutPower } = await onDisks();
    const id = await p.work('echo new >a; rm b; mkdir d; echo new >d/e', '--copy');
    await p.ok('pick', id);
    await cutPower();
    expect(p.files()).toEqual({ a: 'new\n', c: 'old\n', 'd/e': 'new\n' });
    expect(readdirSync(p.path).sort()).toEqual(['.git', 'a', 'c', 'd']);
    await p.ok('undo', id);
    await cutPower();
    expect(p.files()).toEqual(OLD);
  });

  test('right after a file tool has written, or a key was stored, leaves them', async () => {
    const { agt, p, cutPower } = await onDisks();
    await agt.perform([call('write_file', { path: 'd/e', content: 'new\n' })], [], { cwd: p.path });
    await agt.ok(['login', 'test'], { input: 'stored-key-0123456789\n' });
    await cutPower();
    expect(p.files()).toEqual({ ...OLD, 'd/e': 'new\n' });
    expect(existsSync(agt.paths.keys)).toBe(true);
  });
});
