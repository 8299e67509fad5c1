import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createAgt, useAgt } from '../support/agt.ts';
import { bash, steps } from '../support/model.ts';
import { which } from '../support/process.ts';
import { inPty } from '../support/pty.ts';

const agt = await createAgt({ config: '[models."test/qwen:7b"]\ncontext = 8000' });
beforeAll(async () => {
  agt.write({ '../home/.ssh/config': 'Host workbox *.wild\n  User me\n', 'subfolder/file': '' });
  await agt.perform([bash('true')], ['--mode', 'yolo', '-n', 'zebra']);
  await agt.ok(['term', 'new', 'yak', '--', 'cat']);
  agt.model.script = steps(bash('touch x'));
  await agt.ok(['run', '-d', '$(touch planted) \x1b[31m']);
});
afterAll(() => agt.close());

const offered = async (line, on = agt) =>
  (await on.ok(['__complete', ...line.split(' ')]))
    .split('\n')
    .filter(Boolean)
    .map((row) => row.split('\t')[0]);

test.each([
  ['a', ['acp', 'answer', 'approve', 'attach']],
  ['--json l', ['log', 'login', 'logout', 'ls']],
  ['daemon st', ['start', 'status', 'stop']],
  ['run --mo', ['--mode', '--model']],
  ['--mo', ['--mode', '--model']],
  ['run --mode ', ['ask', 'auto', 'plan', 'read-only', 'yolo']],
  ['run --mode=y', ['--mode=yolo']],
  ['fork --model test/q', ['test/qwen:7b']],
  ['run -d -m test/q', ['test/qwen:7b']],
  ['run --term ', ['yak']],
  ['send --mode auto zeb', ['zebra']],
  ['send zebra zeb', []],
  ['rm other zeb', ['zebra']],
  ['term read zebra:', ['zebra:main']],
  ['attach yak', ['yak']],
  ['login anth', ['anthropic']],
  ['completion ', ['bash', 'fish', 'zsh']],
  ['ls --host ', ['workbox']],
  ['--host workbox stop zeb', []],
  ['term new x -- --', []],
])('agt %s', async (line, expected) => {
  expect((await offered(line)).toSorted()).toEqual(expected);
});

test('offers a request to the commands that can answer it', async () => {
  const request = await agt.request();
  expect(await offered('approve ')).toEqual([request.id]);
  expect(await offered('deny ')).toEqual([request.id]);
  expect(await offered('answer ')).toEqual([]);
  expect(await agt.ok(['__complete', 'stop', ''])).not.toContain('\x1b');
});

test('never starts the daemon', async () => {
  const idle = await useAgt();
  expect(await offered('sto', idle)).toEqual(['stop']);
  for (const line of ['stop ', 'approve ', 'run -m ', 'attach ']) expect(await offered(line, idle)).toEqual([]);
  expect(await idle.json(['daemon', 'status'])).toMatchObject({ running: false });
});

test('takes the shell from $SHELL, and says so if it cannot', async () => {
  expect(await agt.ok(['completion'], { env: { SHELL: '/bin/zsh' } })).toMatch(/^#compdef agt/);
  expect(await agt.run(['completion'], { env: { SHELL: '/bin/ksh' } })).toMatchObject({ code: 2, stdout: '' });
});

const zshOptions = 'autoload -U compinit; PS1="rea""dy> "';
describe.each([
  ['bash', 'bash', ['--norc'], 'source <(agt completion bash); PS1="rea""dy> "'],
  ['zsh', 'zsh', ['-f'], `${zshOptions}; compinit -u -D; source <(agt completion zsh)`],
  ['zsh, from $fpath', 'zsh', ['-f'], `${zshOptions}; agt completion zsh >~/_agt; fpath+=~; compinit -u -D`],
  [
    'fish',
    'fish',
    ['--no-config'],
    'agt completion fish | source; set fish_autosuggestion_enabled 0; function fish_prompt; echo -n "rea""dy> "; end',
  ],
])('in %s', (_, shell, flags, setUp) => {
  test.skipIf(!which(shell))('Tab completes', async () => {
    const request = await agt.request();
    // Without it, fish starts reading every man page in the background.
    mkdirSync(join(agt.home, '.local/share/fish/generated_completions'), { recursive: true });
    const pty = inPty([shell, ...flags], { cwd: agt.project, env: agt.env, cols: 200 });
    const line = (text) => (screen) => screen.split('\n').at(-1).trimEnd() === `ready> ${text}`.trimEnd();
    try {
      pty.type(`${setUp}\r`);
      await pty.until(line(''));
      for (const [typed, completed] of [
        ['agt appr', 'agt approve'],
        ['agt approve ', `agt approve ${request.id}`],
        ['agt send --max-s', 'agt send --max-steps'],
        ['agt log zeb', 'agt log zebra'],
        ['agt term read zebra:m', 'agt term read zebra:main'],
        ['agt run "two words" --model=test/qwen:', 'agt run "two words" --model=test/qwen:7b'],
        ['agt run -C subf', 'agt run -C subfolder/'],
      ]) {
        pty.type(`${typed}\t`);
        expect(await pty.until(line(completed))).toContain(completed);
        pty.type('\x15');
        await pty.until(line(''));
      }
    } finally {
      pty.kill();
    }
  });
});
