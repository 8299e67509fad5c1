// What a result says of a program that has not ended. The cases that take seconds are in waiting.slow.test.ts.

import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { placeholder } from '../../daemon/core/redact.ts';
import { changedRows, highlightLine } from '../../daemon/terminals/full-screens.ts';
import { strokesOf } from '../../pty-host/pacing.ts';
import { highlightsOf } from '../../pty-host/screen/highlights.ts';
import { showsPrompt } from '../../pty-host/screen/prompts.ts';
import { Screen } from '../../pty-host/screen/screen.ts';
import { ENGINE } from '../support/engine.ts';
import { call } from '../support/model.ts';
import { which } from '../support/process.ts';
import { ok, RUNNING, sharedAgt, startSession, statusOf, UNTIL_GO } from './session.ts';

const agt = sharedAgt();

function screenOf(output) {
  const screen = new Screen({ cols: 60, rows: 12 });
  screen.write(Buffer.from(output.replaceAll('\n', '\r\n')));
  return screen;
}

describe('asking and listening', () => {
  test.each([
    ['Do you want to continue? [Y/n] ', true],
    ['(gdb) ', true],
    ['box1% ', true],
    ['> if (x) {\n... ', true],
    ['? Project name my-app', true],
    ['? Pick one\n  red\n❯ green\n  blue', true],
    ['◆  Pick one\n│  ● red\n│  ○ green\n└\n', true],
    ['\x1b[?2004hλ ', true],
    ['Ok to proceed? (y) y\n', false],
    ['(Reading database ... 45%', false],
    ['Progress: [ 20%]', false],
    ['[=====>    ]', false],
    ['Building (3/10)', false],
    [' ❯ sum.test.js 0/1\n\n Tests 0 passed (1)\n', false],
  ])('%j is a prompt: %s', (output, prompt) => {
    expect(showsPrompt(screenOf(output))).toBe(prompt);
  });

  test('a prompt is certain although its program has a child and a timer', async () => {
    const { bash, type } = await startSession(agt);
    const program = `child_process.spawn("sleep", ["999"]); setInterval(() => {}, 1e4);
      readline.createInterface(process.stdin, process.stdout).question("Name? ", process.exit)`;
    expect(await bash(`node -e '${program}'`)).toMatch(/^Name\?\n\[waiting for input: \w+\]$/);
    expect(await type('half')).toMatch(/^Name\? half\n\[waiting for input: \w+\]$/);
  });

  test('a program that listens for keys until its timer is due does not ask', async () => {
    const { bash } = await startSession(agt);
    const program = `process.stdin.setRawMode(true).resume(); setTimeout(() => process.exit(console.log("over")), 500)`;
    expect(await bash(`node -e '${program}'`)).toBe(ok('over'));
  });

  test.skipIf(!which('script'))('behind a local relay, the program on its pty decides and is named', async () => {
    const { bash } = await startSession(agt);
    expect(await bash(`script -qc 'printf "Compiling: "; sleep 0.6; echo done; cat' /dev/null`)).toBe(
      'Compiling: done\n[waiting for input: cat]',
    );
  });

  test('a timed read waits past a wait that was reported, for the next one', async () => {
    const { bash, read, sh } = await startSession(agt);
    await bash(`(${UNTIL_GO}; echo news) & cat`);
    const began = performance.now();
    expect(await read({ timeout: 0.4 })).toBe('[waiting for input: cat]');
    expect(performance.now() - began).toBeGreaterThanOrEqual(400);
    const next = read({ timeout: 600 });
    sh('touch go');
    expect(await next).toBe('news\n[waiting for input: cat]');
  });

  test("until matches what the running command has on the screen, and not an earlier one's text", async () => {
    const { bash, read } = await startSession(agt);
    await bash('echo stale');
    expect(await bash('echo ready; cat # unprinted')).toMatch(/^ready\n/);
    expect(await read({ until: 'ready', timeout: 600 })).toMatch(/The text appeared\]$/);
    for (const until of ['stale', 'unprinted']) expect(await read({ until, timeout: 0.1 })).not.toContain('appeared');
  });

  test('bash opens a terminal on first use', async () => {
    const { bash, directory } = await startSession(agt);
    await bash('mkdir sub; cd sub');
    expect(await bash('pwd', { terminal: 'client' })).toBe(ok(`${directory}/sub`));
    expect(await bash(':', { terminal: '../up' })).toMatch(/^Error: .*cannot be a name/);
  });
});

describe('output between calls', () => {
  const MEANWHILE = '[meanwhile: printed before this call]';

  test.skipIf(ENGINE)("a background job's follows the next command's own, once, and redacted", async () => {
    const { bash, screen, sh } = await startSession(agt, { env: { MY_TOKEN: 'hush-0123456789-abc' } });
    await bash(`(${UNTIL_GO}; echo "crashed with $MY_TOKEN"; echo bye$((1+1))) &`);
    sh('touch go');
    await expect.poll(screen).toContain('bye2');
    expect(await bash('wait; echo own')).toBe(ok(`own\n${MEANWHILE}\ncrashed with ${placeholder}\nbye2`));
    expect(await bash('echo next')).toBe(ok('next'));
  });

  test('so does the end of a command that nobody read', async () => {
    const { bash, info, sh } = await startSession(agt);
    await bash(`${UNTIL_GO}; echo late; (exit 3)`, { timeout: 0.1 });
    sh('touch go');
    await expect.poll(info).toMatchObject({ state: 'idle' });
    expect(await bash('echo own')).toBe(ok(`own\n${MEANWHILE}\nlate\n[The previous command had ended with code 3.]`));
  });

  test('of a flood, the end is kept', async () => {
    const { bash, type, screen, sh } = await startSession(agt);
    await bash(`(${UNTIL_GO}; seq 100000) &`);
    sh('touch go');
    await expect.poll(screen).toContain('\n100000');
    const result = await type('echo own\n');
    expect(result).toMatch(/^own\n\[meanwhile: the end[^\n]*\n\d{5}\n.*\n100000\n\[exit code 0\]$/s);
    expect(result.length).toBeLessThan(4200);
  });
});

describe('full screens', () => {
  test("a selection is told from a dialog's own background", () => {
    const rows = ['Title', 'one', '\x1b[41mtwo\x1b[47m', 'three', '', '\x1b[7m<Ok>\x1b[27m <Cancel>'];
    const screen = screenOf(`\x1b[44m\x1b[2J${rows.map((row) => ` \x1b[47m ${row} \x1b[44m\n`).join('')}`);
    expect(highlightsOf(screen)).toEqual([
      { row: 3, text: 'two' },
      { row: 6, text: '<Ok>' },
    ]);
  });

  test('a highlighted part of a redacted secret is not quoted', () => {
    expect(highlightLine([{ row: 2, text: 'hush-01' }], 'KEY=[gone]')).toBe('[highlighted: row 2]');
  });

  test('a row that was emptied counts as changed', () => {
    const full = 'some text on a row\n'.repeat(20);
    expect(changedRows(`${full}:prompt`, full.trimEnd())).toMatch(/\]\n21:$/);
  });

  test.skipIf(!which('vim'))('keys give the changed rows, and a read or a scroll gives all', async () => {
    const { bash, type, read, sees } = await startSession(agt);
    await bash("seq -f 'this is line %g' 200 >f; vim -u NONE -N -n f");
    await sees('200L');
    expect(await type('jjx')).toMatch(/^\[changed rows[^\n]*\n3: his is line 3\n\[waiting for input: vim/);
    expect(await type('j')).toMatch(/^\[No text on the screen changed\.\]\n.*row 4,/);
    expect(await read({})).toMatch(/^this is line 1\n.*line 39\n/s);
    expect(await type('G')).toMatch(/^this is line 162\n/);
    expect(await type('v$')).toMatch(/\[highlighted: row 39 "this is line 200"\]\n\[waiting/);
  });
});

describe('paced keys', () => {
  test.each([
    ['\x02cecho hi\r', false, ['\x02', 'c', 'echo hi', '\r']],
    ['\x1b[B\x1bOA\x1b:wq\r', false, ['\x1b[B', '\x1bOA', '\x1b', ':', 'wq', '\r']],
    ['j😀\r', true, ['j', '😀', '\r']],
    ['\x1b[200~a\rb\x1b[201~\r', true, ['\x1b[200~a\rb\x1b[201~', '\r']],
  ])('%j is split into strokes', (keys, spell, strokes) => {
    expect([...strokesOf(keys, spell)]).toEqual(strokes);
  });

  test.skipIf(!which('tmux'))('tmux waits, and takes its prefix from the middle of one write', async () => {
    const { bash, type, sees } = await startSession(agt, { env: { SHELL: '/bin/sh' } });
    expect(statusOf(await bash('tmux -S sock -f /dev/null new'))).toMatch(/^\[waiting for input: tmux/);
    await type('echo one\n\\u0002cecho two\n\\u0002cecho three\n');
    await sees('2:sh');
    await type('tmux kill-server\n');
  });

  test('keys that are left when the program ends never reach the shell', async () => {
    const { bash, type } = await startSession(agt);
    await bash('read line');
    expect(statusOf(await type(`first\n${'touch stray\n'.repeat(100)}`))).toBe('[exit code 0]');
    expect(await bash('ls')).not.toMatch(/^stray/);
  });
});

test.skipIf(ENGINE)('a cut result keeps the error lines of its middle, and says which lines it left out', async () => {
  const { bash } = await startSession(agt);
  const middle = ['a.c:7: error: no x', 'cc -Werror error.c', 'test_failed ... ok', '0 failed', 'KeyError: 3'];
  const result = await bash(`seq 9000; printf '%s\\n' ${middle.map((line) => `'${line}'`).join(' ')}; seq 9006 20000`);
  const shape = /(\d+)\n\[….* in (\S+) \(read lines (\d+)-(\d+) [^\n]*\n(.*)\n\[… the output ends with …\]\n(\d+)\n/s;
  const [, before, file, first, last, errors, after] = shape.exec(result);
  expect(errors).toBe('9001: a.c:7: error: no x\n9005: KeyError: 3');
  expect([first - 1, Number(last) + 1]).toEqual([Number(before), Number(after)]);
  expect(readFileSync(file, 'utf8').split('\n')[9000]).toBe(middle[0]);
  const noisy = await bash("seq -f 'error: number %g is wrong' 30000");
  expect(noisy).toMatch(/\[and at least \d+ more\]/);
  expect(noisy.length).toBeLessThanOrEqual(16_000);
});

describe('a password prompt', () => {
  const ASK = 'read -rsp "Password: " p';

  test('in yolo returns the call at once, and a timed read then waits for the person', async () => {
    const { bash, read } = await startSession(agt);
    expect(await bash(`${ASK}; echo "\${#p}"`)).toMatch(/\[waiting for a secret/);
    const result = read({ timeout: 600 });
    await expect.poll(() => agt.json(['ls'])).toMatchObject([{ activity: expect.stringMatching(/^answer/) }]);
    await agt.ok(['answer', (await agt.request()).id], { input: 'sesame\n' });
    expect(await result).toBe(ok('Password: 6'));
  });

  test('that comes between calls is a request too', async () => {
    const { bash, sh } = await startSession(agt);
    expect(await bash(`${UNTIL_GO}; ${ASK}`, { timeout: 0.1 })).toMatch(RUNNING);
    sh('touch go');
    expect(await agt.request()).toMatchObject({ kind: 'secret', reason: 'Password:' });
  });

  test.skipIf(ENGINE)('outlives the run, and so does the one after a wrong answer', async () => {
    const command = `until ${ASK}; [ "$p" = right ]; do echo no; done; touch let-in`;
    await agt.perform([call('bash', { command })]);
    for (const input of ['wrong\n', 'right\n']) await agt.ok(['answer', (await agt.request()).id], { input });
    await expect.poll(() => agt.sh('ls')).toContain('let-in');
    expect(await agt.json(['pending'])).toEqual([]);
  });
});
