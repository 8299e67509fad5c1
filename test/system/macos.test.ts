// What can be tried on Linux of how agt acts on a Mac.
import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { sharedOptions } from '../../daemon/policy/programs/bsd.ts';
import { namesOf, programs } from '../../daemon/policy/programs/index.ts';
import { optionTable } from '../../daemon/policy/programs/options.ts';
import { openDatabase } from '../../storage/database.ts';
import { parseListing } from '../../system/processes/ps.ts';
import { CHECKOUT } from '../support/agt.ts';
import { bash, call } from '../support/model.ts';
import { isAlive, which } from '../support/process.ts';
import { ok, RUNNING, sharedAgt, startSession, statusOf, WAITING } from '../terminals/session.ts';

const agt = sharedAgt({
  env: { AGT_PLATFORM: 'darwin' },
  state: 'Application Support',
  files: { 'a.txt': 'a\n', '.env': 'secret\n' },
});

describe('with ps in place of /proc', () => {
  test('ends, prompts and passwords are still told', async () => {
    const { bash, type } = await startSession(agt);
    expect(await bash('echo working; sleep 0.8; echo done')).toBe(ok('working\ndone'));
    expect(await bash("read -p 'Go on? ' a; echo $a")).toBe('Go on?\n[waiting for input: bash, judging by its quiet]');
    expect(await type('yes\n')).toBe(ok('Go on? yes\nyes'));
    expect(await bash("read -sp 'Key ' a")).toMatch(/\[waiting for a secret/);
    expect(statusOf(await type('\\u0003'))).toBe('[exit code 130]');
  });

  test('a program that reads without a prompt only seems to run', async () => {
    const { bash, tool } = await startSession(agt);
    expect(await bash('cat', { timeout: 0.6 })).toMatch(RUNNING);
    expect(await bash('echo')).toMatch(/^Error: cat is in the foreground/);
    await tool('close_terminal', {});
    expect(await bash('echo new')).toBe(ok('new'));
  });

  test.skipIf(!which('vim'))('a full-screen program waits', async () => {
    const { bash, type } = await startSession(agt);
    expect(await bash('vim -u NONE')).toMatch(WAITING);
    await type(':q\n');
  });

  test('a terminal knows its program and its jobs, and closing it ends even one that left its session', async () => {
    const { bash, tool, info, file } = await startSession(agt);
    await bash(
      `python3 -c "import os, time; os.fork() and exit(); os.setsid(); open('pid', 'w').write(str(os.getpid())); time.sleep(600)"`,
    );
    await bash('until [ -s pid ]; do sleep .05; done; true && sleep 600', { timeout: 1 });
    await expect.poll(async () => (await info()).foreground).toBe('sleep');
    await tool('close_terminal', {});
    expect(isAlive(Number(file('pid')))).toBe(false);
  });

  test('an agent is known by its ancestors, also without its marker', async () => {
    const { bash } = await startSession(agt);
    expect(await bash('env -u _AGT_TERMINAL agt trust --yes')).toContain('refused');
  });

  test('the ps of macOS is read, which has no sessions and its own states', () => {
    const listing = `    1     0     1    0 ??       Ss    12:03.45 Mon Dec  7 09:00:00 2026     /sbin/launchd
  500     1   500  510 ttys003  Ss     0:00.02 Thu Dec 31 10:00:00 2026     -bash
  510   500   510  510 ttys003  I+     0:01.50 Thu Dec 31 10:00:05 2026     /Applications/My Tool.app/Contents/MacOS/My Tool
  511   510   510  510 ttys003  Z+     0:00.00 Thu Dec 31 10:00:06 2026     (sh)
  600     1   600    0 ??       Us     0:00.00 Thu Dec 31 10:00:07 2026     /usr/bin/daemon
  601   600   600    0 ??       R      0:00.00 Thu Dec 31 10:00:07 2026     /usr/bin/worker`;
    expect(parseListing(listing)).toMatchObject([
      { pid: 1, ticks: 72_345 },
      { name: 'bash', session: 500, foreground: 510 },
      { name: 'My Tool', state: 'S', session: 500, group: 510, ticks: 150 },
      { state: 'D', session: 600, tty: 0 },
      { session: 600 },
    ]);
  });
});

test("the prover asks where BSD's programs would read their arguments otherwise", async () => {
  const verdicts = {
    allow: ['ls -la', 'head -n 1 a.txt', 'grep -n a a.txt | wc -l', 'cat $(ls a.txt)'],
    ask: ['ls -w ..', 'ls -I ..', 'head a.txt -n .env', 'date -d 1', 'stat -c %s a.txt'],
  };
  for (const [verdict, commands] of Object.entries(verdicts)) {
    for (const command of commands)
      expect((await agt.run(['rules', 'check', command])).stdout, command).toMatch(new RegExp(`^${verdict}`));
  }
});

test.each(Object.entries(sharedOptions))('%s has no option there that it lacks here', (name, options) => {
  const gnu = optionTable(programs.find((program) => namesOf(program).includes(name)).options);
  expect([...optionTable(options)].filter(([option, arity]) => gnu.get(option) !== arity)).toEqual([]);
});

test('guards hold in another case', async () => {
  agt.write({ '.GIT/config': 'x', '../APPLICATION SUPPORT/KEYS.JSON': 'x', '../home/Library/Keychains/login': 'x' });
  const read = (path) => call('read_file', { path });
  const { results } = await agt.perform([
    read('../APPLICATION SUPPORT/KEYS.JSON'),
    read('../APPLICATION SUPPORT/agt.db'),
  ]);
  expect(results).toEqual(Array(2).fill(expect.stringContaining("agt's own files")));
  const calls = [
    call('write_file', { path: '.GIT/config', content: '' }),
    read('.ENV'),
    read('home/library/KEYCHAINS/login'),
  ];
  const asked = await agt.perform(calls, ['--mode', 'ask', '--on-request', 'deny']);
  expect(asked.results).toEqual(
    [/part of .git/, /may hold secrets/, /may hold secrets/].map((each) => expect.stringMatching(each)),
  );
});

test('auto names --on as its sandbox, and undo works without a watcher', async () => {
  expect(await agt.run(['run', '--mode', 'auto', 'go'])).toMatchObject({
    stderr: expect.stringContaining('add --on NAME'),
  });
  const { id } = await agt.perform([bash('echo b >a.txt; touch é')]);
  expect((await agt.json(['undo', id])).files).toEqual(['a.txt', 'é']);
});

test("the database's syncs are full ones", () => {
  const database = openDatabase(`${agt.root}/other.db`);
  expect(database.pragma('fullfsync', { simple: true })).toBe(1);
  database.close();
});

test.skipIf(!which('actionlint'))('the workflow that runs the suite there passes actionlint', () => {
  expect(spawnSync('actionlint', ['.github/workflows/test.yml'], { cwd: CHECKOUT, encoding: 'utf8' })).toMatchObject({
    status: 0,
    stdout: '',
  });
});
