import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { findPaths } from '../../system/paths.ts';
import { dial } from '../../system/socket.ts';
import { CHECKOUT } from '../support/agt.ts';
import { bash } from '../support/model.ts';
import { start, which } from '../support/process.ts';
import { at, COMMIT, filesOf, freshAgt, projectOf, reached } from './support.ts';

const warningsOf = async (agt, id) =>
  (await agt.log(id)).filter(({ level }) => level === 'warning').map(({ text }) => text);

/** A PATH with every program but one. */
function pathWithout(agt, program) {
  const bin = join(agt.root, 'without');
  mkdirSync(bin);
  for (const name of readdirSync('/usr/bin'))
    if (name !== program) symlinkSync(join('/usr/bin', name), join(bin, name));
  return bin;
}

describe('a daemon killed half-way', () => {
  test('rolls back a pick or an undo when it next starts, from every point', async () => {
    const agt = await freshAgt();
    const preload = fileURLToPath(new URL('crash-at-rename.cjs', import.meta.url));
    const env = { ...agt.env, CRASH_FILE: join(agt.root, 'crash') };
    const startDaemon = async () => {
      start([process.execPath, '--require', preload, join(CHECKOUT, 'dist/daemon.js')], { env });
      await expect.poll(() => dial(agt.paths.daemon.socket).then((socket) => socket.destroy())).toBeDefined();
    };
    await startDaemon();
    const p = projectOf(agt, 'mkdir dir; echo old | tee a mode > dir/f');
    const killAfter = async (moves, args) => {
      agt.write({ '../crash': String(moves) });
      expect((await p.run(...args)).code).toBe(1);
    };
    const listing = () => [p.files(), p.sh('find . | sort')];
    const original = listing();
    const id = await p.work(
      'echo new > a; chmod +x mode; rm -r dir; echo new > dir; mkdir -p x/y; echo new > x/y/z',
      '--copy',
    );
    for (let moves = 1; moves <= 7; moves++) {
      await killAfter(moves, ['pick', id]);
      expect(p.files()).not.toEqual(original[0]);
      await startDaemon();
      expect(listing(), `after ${moves} moves`).toEqual(original);
    }

    await p.ok('pick', id);
    const picked = p.files();
    await killAfter(5, ['undo', id]);
    p.sh('echo mine > a');
    await p.ok('daemon', 'start');
    expect(p.files()).toEqual({ ...picked, a: 'mine\n', 'a.orig': 'new\n' });
  });

  test("closes the run's record as it next starts, so that later edits are the person's", async () => {
    const p = projectOf(await freshAgt());
    const id = await p.start('echo a > by-agent\nhold crash');
    await reached('crash');
    await p.agt.crash('daemon');
    expect(await p.ok('diff', id)).toContain('by-agent');
    p.sh('echo p > by-person');
    await p.ok('undo', id);
    expect(p.files()).toEqual({ 'by-person': 'p\n' });
  });

  test('shows the progress of a slow copy, serves others meanwhile, and sweeps it away', async () => {
    const agt = await freshAgt();
    // It outlives the daemon, and the test knows its own processes by their HOME.
    const hang = `HOME=${agt.home} exec sleep 6000`;
    agt.sh(`printf '#!/bin/sh\\n${which('cp')} "$@"; ${hang}\\n' > ../bin/cp; chmod +x ../bin/cp`);
    const p = projectOf(agt, 'echo f > f');
    const race = agt.start(['race', '-m', 'test/a', 'do true'], { cwd: p.path });
    await race.until(`Copying ${p.path}`);
    await p.work('echo g > g');
    expect((await p.json('undo')).files).toEqual(['g']);
    await agt.crash('daemon');
    expect(await p.json('ls')).toHaveLength(1);
    await expect.poll(() => readdirSync(agt.paths.workspaces)).toEqual([]);
  });
});

test('rm does not wait for a large copy to be deleted', async () => {
  const agt = await freshAgt();
  agt.sh(
    `mkfifo ../slow; printf '#!/bin/sh\\ncase $2 in *.discarded) read x < ${agt.root}/slow; esac; ${which('rm')} "$@"\\n' > ../bin/rm; chmod +x ../bin/rm`,
  );
  const p = projectOf(agt, 'echo f > f');
  await p.ok('rm', await p.work('true', '--copy'));
  expect(await p.json('ls')).toEqual([]);
  p.sh('echo > ../../slow');
  await expect.poll(() => readdirSync(agt.paths.workspaces)).toEqual([]);
});

describe('limits', () => {
  test('in a home directory and in /, a run says once that it has no snapshots, and fork says why', async () => {
    const agt = await freshAgt();
    for (const [path, why] of [
      [agt.home, 'home directory'],
      ['/', 'root directory'],
    ]) {
      const p = at(agt, path);
      const id = await p.work('true');
      await p.send(id, 'true');
      expect(await warningsOf(agt, id)).toEqual([expect.stringContaining(why)]);
      expect(await p.run('fork', id)).toMatchObject({ code: 1, stderr: expect.stringContaining(why) });
      for (const command of ['undo', 'diff']) {
        expect(await p.run(command, id)).toMatchObject({ code: 1, stderr: expect.stringContaining('no snapshots') });
      }
    }
    agt.sh('git init -q ~; mkdir ~/notes');
    const notes = at(agt, join(agt.home, 'notes'));
    await notes.work('echo n > n');
    expect((await notes.json('undo')).files).toEqual(['n']);
  });

  test('so too past 200,000 files that are not ignored, and past 2 GB', async () => {
    const agt = await freshAgt();
    // Hard links make many names quickly.
    const many = projectOf(
      agt,
      'mkdir -p all/0; (cd all/0; seq 2001 | xargs touch); for n in $(seq 99); do cp -al all/0 all/$n; done',
    );
    const large = projectOf(agt, 'seq 50 | xargs truncate -s 45M');
    for (const [p, why] of [
      [many, 'over 200,000 files'],
      [large, '2.2 GB'],
    ]) {
      expect(await warningsOf(agt, await p.work('true'))).toEqual([expect.stringContaining(why)]);
      expect(await p.run('race', '-m', 'test/a', 'do true')).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(why),
      });
    }
  });

  test('a run that passes a limit can be undone once the excess is gone', async () => {
    const p = projectOf(await freshAgt(), 'echo work > a');
    await p.work('echo broken > a; mkdir data; truncate -s 49M data/{1..45}');
    expect(await p.run('undo', '--force')).toMatchObject({ code: 1, stderr: expect.stringContaining('excess') });
    p.sh('rm -r data');
    await p.ok('undo', '--force');
    expect(p.files()).toEqual({ a: 'work\n' });
  });

  test('a run of 1,000 steps is undone whole, and evicts no earlier run', { timeout: 300_000 }, async () => {
    const script = ({ users, step }) => {
      if (users.at(-1).includes('first')) return step === 0 ? bash('echo first > first') : 'done';
      return step < 1000 ? bash(`echo ${step} >> log; echo ${step} > f${step % 7}`) : 'done';
    };
    const p = projectOf(await freshAgt({ script, keepRequests: false }), 'echo old > log');
    const id = await p.work('first');
    await p.ok('send', '--max-steps', '2000', id, 'long');
    expect(p.sh('wc -l < log')).toBe('1001');
    await p.ok('undo');
    expect(p.files()).toEqual({ first: 'first\n', log: 'old\n' });
    await p.ok('undo');
    expect(p.files()).toEqual({ log: 'old\n' });
  });

  test('without git, a run goes ahead at the cost of one notice', async () => {
    const agt = await freshAgt();
    agt.env.PATH = pathWithout(agt, 'git');
    const p = projectOf(agt);
    const id = await p.work('echo a > a');
    await p.send(id, 'echo b > b');
    expect(await warningsOf(agt, id)).toEqual([expect.stringContaining('git is not installed')]);
    expect(Object.keys(p.files())).toEqual(['a', 'b']);
  });

  test('without bubblewrap, the model is told its new path and the person is warned', async () => {
    const agt = await freshAgt();
    agt.env.PATH = pathWithout(agt, 'bwrap');
    const p = projectOf(agt, 'mkdir sub');
    const id = await p.work('cd sub');
    const { stdout, stderr } = await p.run('fork', '-p', 'do echo f > f');
    const fork = stdout.trim();
    await p.ok('wait', fork);
    const { workspace } = await p.info(fork);
    expect(stderr).toMatch(`It is at ${workspace}`);
    expect(agt.model.requests.at(-1).raw).toContain(`It is at ${workspace}`);
    expect(p.files()).toEqual({});
    await p.ok('pick', fork);
    await p.send(fork, 'echo g > g');
    expect(p.files()).toEqual({ 'sub/f': 'f\n', 'sub/g': 'g\n' });
    await p.ok('rm', id);
  });

  test('without bubblewrap, no filter runs a script that a sandbox could have written', async () => {
    const agt = await freshAgt();
    agt.env.PATH = pathWithout(agt, 'bwrap');
    const p = projectOf(
      agt,
      `echo "touch $PWD/ran; cat" > scrub; echo '*.ini filter=scrub' > .gitattributes; ${COMMIT}
      git config filter.scrub.clean 'sh scrub'`,
    );
    const id = await p.work('echo 1 > a.ini', '--copy');
    await p.ok('pick', id, '--branch', 'trusted');
    p.sh('rm ran');
    const places = [{ directory: p.path, since: 0, exposed: {}, suspect: [] }];
    writeFileSync(findPaths(agt.env).sandboxedPlaces, JSON.stringify(places));
    expect(await p.run('pick', id, '--branch', 'work')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('a filter runs scrub'),
    });
    expect(p.files()).not.toHaveProperty('ran');
  });

  test("agt's own directory inside the project is neither snapshotted nor copied", async () => {
    const agt = await freshAgt({ state: 'project/.local/my agt', files: { f: 'f\n', '.local/kept': 'k\n' } });
    const p = at(agt, agt.project);
    await p.work('echo g > g');
    const [fork] = await p.fork();
    expect(Object.keys(filesOf((await p.info(fork)).workspace))).toEqual(['.local/kept', 'f', 'g']);
    expect((await p.json('undo')).files).toEqual(['g']);
  });

  test('an ordinary user keeps files that agt cannot read, and a failing undo changes nothing', async () => {
    const agt = await freshAgt({ user: 'ordinary' });
    const p = projectOf(agt, 'mkdir locked z; echo s | tee secret locked/f a > z/f; chmod 0 secret locked');
    await p.work('chmod 700 secret locked; echo new | tee a > z/f; chmod 555 z');
    expect(await p.run('undo')).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing was changed') });
    expect(p.sh('cat a z/f; chmod 755 z')).toBe('new\nnew');
    await p.ok('undo');
    expect(p.sh('cat secret locked/f a z/f')).toBe('s\ns\ns\ns');
  });
});

const canMountTmpfs = (() => {
  try {
    return execFileSync('unshare', ['-Urm', 'sh', '-c', 'mount -t tmpfs none /tmp && echo yes']).includes('yes');
  } catch {
    return false;
  }
})();

describe.skipIf(!canMountTmpfs)('a full disk', () => {
  /** Runs a script, and so a daemon, in a mount namespace where `directory` is a disk of this size. */
  function onSmallDisk(agt, directory, size, script) {
    agt.write({
      '../script': `mkdir -p ${directory}; mount -t tmpfs -o size=${size} none ${directory}; cd "$PWD"\ntrap 'agt daemon stop --all' EXIT\n${script}`,
    });
    return start(['unshare', '-Urm', 'bash', '../script'], { cwd: agt.project, env: agt.env }).done;
  }

  test('stops an undo before it changes anything', async () => {
    const agt = await freshAgt();
    const { stdout, stderr } = await onSmallDisk(
      agt,
      agt.project,
      '4m',
      `
      echo filler > .gitignore; echo old > a; head -c 2M /dev/urandom > data
      agt run 'do echo new > a; rm data' > /dev/null
      cat /dev/zero > filler
      agt undo || echo refused; cat a; ls -A | xargs
      rm filler; agt undo > /dev/null; cat a; wc -c < data`,
    );
    expect(stderr).toMatch(/Nothing was changed/);
    expect(stdout).toMatch(/^refused\nnew\n.gitignore a filler\nold\n2097152\n/);
  });

  test('in the middle of a run costs undo only its certainty', async () => {
    const agt = await freshAgt();
    const { snapshots } = agt.paths;
    const { stdout, stderr } = await onSmallDisk(
      agt,
      snapshots,
      '64m',
      `
      echo work > a
      agt run 'do echo broken > a
cat /dev/zero > ${snapshots}/filler; seq 100000 > b
rm ${snapshots}/filler; touch c' > /dev/null
      agt undo > /dev/null; cat a; agt undo --force > /dev/null; ls -A`,
    );
    expect(stderr).toMatch(/A checkpoint of .* failed[\s\S]*Left alone/);
    expect(stdout).toMatch(/^work\na\n/);
  });

  test('is found out before copying', async () => {
    const agt = await freshAgt();
    agt.sh('echo data > .gitignore; head -c 6M /dev/zero > data');
    const { stdout, stderr } = await onSmallDisk(
      agt,
      agt.paths.workspaces,
      '40m',
      `
      agt race -m test/a -m test/b 'do true' || echo refused; ls -A ${agt.paths.workspaces}; agt ls --json`,
    );
    expect(stderr).toMatch(/it needs 12 MB, and .* has 8 MB of room/);
    expect(stdout).toMatch(/^refused\n\[\]\n/);
  });
});
