import { describe, expect, test } from 'vitest';
import { ENGINE } from '../support/engine.ts';
import { which } from '../support/process.ts';
import { release, shareAgt } from './support.ts';

const project = shareAgt({ config: 'mode = "yolo"\n[models."test/a"]\ninput_price = 10\noutput_price = 100' });
const BOTH = ['-m', 'test/a', '-m', 'test/b'];
const CHECK = 'echo litter > litter; echo more >> f; grep -q right f || { echo "expected right"; exit 7; }';

describe('race', () => {
  test('compares the contestants, and keeps what the check leaves behind out of the diff', async () => {
    const p = project('echo wrong > f');
    const rows = await p.json('race', ...BOTH, '-n', 'fix', '--check', CHECK, 'do a> echo right > f\nb> seq 3 > g');
    expect(rows).toMatchObject([
      {
        model: 'test/a',
        status: 'done',
        files: 1,
        added: 1,
        removed: 1,
        check: 0,
        usage: { input: 200, output: 20, cost: 0.004 },
      },
      { model: 'test/b', status: 'done', files: 1, added: 3, removed: 0, check: 7, usage: { cost: null } },
    ]);
    expect(rows[0].seconds).toBeGreaterThan(0);
    expect(p.files()).toEqual({ f: 'wrong\n' });

    const table = await p.ok('compare');
    expect(table).toMatch(/test\/a +done +pass .* \$0\.0040 +1 file \+1 -1/);
    expect(table).toMatch(/failed the check with exit code 7:\n {2}│ expected right/);
    expect(table).toContain(`agt pick ${rows[0].id}`);
    await p.ok('pick', rows[0].id);
    expect(p.files()).toEqual({ f: 'right\n' });
    expect(await p.ok('diff', 'fix')).toContain('+right');
    expect(await p.ok('compare', 'fix')).toMatch(/\(picked\) +test\/a +done +pass/);
  });

  test('goes on when one fails, and exits 1 only if none finishes and passes', async () => {
    const p = project();
    const one = await p.run('race', ...BOTH, 'do a> fail\nb> echo b > f');
    expect(one).toMatchObject({ code: 0, stdout: expect.stringMatching(/\(test\/a\) failed: .*scripted failure/) });
    expect(one.stderr).toMatch(/test\/b .* done/);
    expect((await p.run('race', ...BOTH, '--check', 'test ! -e f', 'do a> fail\nb> echo b > f')).code).toBe(1);
  });

  test('with -d prints only its id, and keeps its check for compare', async () => {
    const p = project();
    const id = await p.ok('race', '-d', ...BOTH, '--check', 'test -e f', 'do hold detached\na> touch f');
    expect((await p.json('compare', id)).map(({ status, check }) => [status, check])).toEqual([
      ['running', null],
      ['running', null],
    ]);
    release('detached');
    await p.ok('wait', id);
    expect((await p.json('compare', id)).map(({ check }) => check)).toEqual([0, 1]);
  });

  test('shows a live line each, and on Ctrl+C stops them and compares', async () => {
    const p = project();
    const pty = p.agt.tty(['race', ...BOTH, 'do a> echo a > f\nb> sleep 600'], { cwd: p.path });
    await pty.until(/test\/a .*done.*\n.*test\/b .*\$ sleep 600/);
    pty.type('\x03');
    expect(await pty.exited).toBe(0);
    expect(pty.text()).toMatch(/test\/a +done .*\n.*test\/b +stopped/);
  });

  test("says how to answer a contestant's request", async () => {
    const p = project();
    const race = p.agt.start(['race', ...BOTH, '--mode', 'ask', '--json', 'do a> touch f'], { cwd: p.path });
    const [, request] = await race.until(/agt approve (\w+)/);
    await p.ok('approve', request);
    expect(JSON.parse((await race.done).stdout).map(({ files }) => files)).toEqual([1, 0]);
  });

  test('refuses bad usage before it makes anything', async () => {
    const p = project();
    for (const args of [
      [],
      ['-m', 'test/a', '-m', 'nowhere/x'],
      [...BOTH, '--check', ' '],
      [...BOTH, '--budget', '1'],
      [...BOTH, '--term', 't'],
    ]) {
      expect((await p.run('race', '-n', 'never', ...args, 'do true')).code, args.join(' ')).toBe(2);
    }
    expect((await p.run('compare', 'never')).code).toBe(2);
  });
});

describe('compare', () => {
  test('measures the original from the fork on', async () => {
    const p = project();
    const id = await p.work('seq 5 > earlier');
    await p.send(id, 'a> echo a > f\nb> seq 2 > f');
    const [fork] = await p.fork('-m', 'test/b');
    expect(await p.json('compare', fork, '--check', 'grep -q a f')).toMatchObject([
      { id, role: 'original', files: 1, added: 1, check: 0, usage: { input: 200 } },
      { id: fork, role: 'copy', files: 1, added: 2, check: 1, usage: { input: 200 } },
    ]);
  });

  test('gives a check no keys, and ends it at its timeout with all that it started', async () => {
    const p = project();
    const id = await p.work('true', '--copy');
    expect(await p.json('compare', id, '--check', 'echo "key=$TEST_KEY."')).toMatchObject([
      { check_output: 'key=.\n' },
    ]);
    const nap = `sleep 6000.${process.pid}`;
    expect(await p.json('compare', id, '--check-timeout', '1', '--check', `${nap} & wait`)).toMatchObject([
      { check: 124, check_output: 'The check was ended after 1 s.' },
    ]);
    await expect.poll(() => p.sh(`ps -eo args | grep -cx "${nap}" || true`)).toBe('0');
  });

  test.skipIf(ENGINE || !which('bwrap'))("runs a check in the contestant's sandbox", async () => {
    const p = project();
    const id = await p.work('true', '--copy', '--mode', 'auto');
    const [row] = await p.json(
      'compare',
      id,
      '--check',
      `touch ~/escaped; touch ${p.path}/here && test "$PWD" = ${p.path}`,
    );
    expect(row.check).toBe(0);
    expect(p.sh('ls -A ~ . | grep -c "escaped\\|here" || true')).toBe('0');
  });
});
