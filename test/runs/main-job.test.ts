import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines, KEY, useAgt } from '../support/agt.ts';
import { bash, gate, steps } from '../support/model.ts';

const yolo = ['--mode', 'yolo'];

test('a person starts a fix, approves from another shell, closes the window and finds the answer later', async () => {
  const windowClosed = gate();
  const agt = await useAgt({
    files: {
      'sum.sh': 'echo $((2 - 3))\n',
      'test.sh': '[ "$(sh sum.sh)" = 5 ] && echo PASS || { echo FAIL; exit 1; }\n',
    },
    config: '[rules]\nallow = ["sh test.sh"]',
    script: steps(
      bash('sh test.sh'),
      bash("sed -i 's/ - / + /' sum.sh"),
      () => windowClosed.opened.then(() => bash('sh test.sh')),
      ({ results }) => `The test says ${results.at(-1).split('\n')[0]}.`,
    ),
  });
  const window = agt.tty(['run', 'fix the failing test']);
  await window.until("sed -i 's/ - / + /' sum.sh");
  await agt.request();
  expect(window.screen()).toMatch(/\$ sh test.sh\n {2}FAIL\n {2}\[exit code 1\]/);

  const [request] = await agt.json(['pending']);
  expect(request).toMatchObject({ kind: 'approval', tool: 'bash', cwd: agt.project });
  expect(await agt.json(['ls'])).toMatchObject([{ id: request.conversation, status: 'waiting' }]);
  await agt.ok(['approve', request.id]);

  await agt.model.requested(({ step }) => step === 2);
  window.kill('SIGHUP');
  await window.exited;
  windowClosed.open();

  expect(await agt.json(['wait', request.conversation])).toMatchObject([
    {
      status: 'done',
      reason: null,
      model: 'test/a',
      mode: 'ask',
      workspace: agt.project,
      parent: null,
      usage: { input: 400, output: 40, cost: null },
    },
  ]);
  expect(await agt.ok(['log'])).toMatch(/The test says PASS\.$/);
  expect(agt.read('sum.sh')).toBe('echo $((2 + 3))\n');
});

test('a conversation goes on after `daemon stop --all`, in its directory and with its exports', async () => {
  const agt = await useAgt();
  const { id } = await agt.perform([bash('mkdir sub; cd sub; export COLOUR=red')]);
  await agt.ok(['daemon', 'stop', '--all']);
  expect(await agt.json(['daemon', 'status'])).toMatchObject({ running: false, pid: null });

  agt.model.script = steps(bash('echo "$COLOUR ${PWD##*/}"'), ({ results }) => results.at(-1));
  expect(await agt.ok(['send', id, 'where are you?'])).toContain('red sub\n[exit code 0]');
  expect(agt.model.requests.at(-1).users[0]).toBe('go');
});

test('text is streamed to stderr before the response ends, and only the answer reaches stdout', async () => {
  const rest = gate();
  const agt = await useAgt({
    script: steps({ text: 'Looking now.', hold: rest.opened, ...bash('echo hi; false') }, 'The answer.'),
  });
  const run = agt.start(['run', ...yolo, 'go']);
  await run.until('Looking now.');
  rest.open();
  const { code, stdout, stderr } = await run.done;
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'The answer.\n' });
  expect(stderr).toMatch(
    /^Looking now\.\n\$ echo hi; false\n {2}hi\n {2}\[exit code 1\]\n.*\ndone · .* · 200 tokens in, 20 out · cost unknown/,
  );
  expect(stderr).not.toContain('\x1b');
});

test('on a tty there is a spinner with the elapsed time, and the answer is shown once', async () => {
  const reply = gate();
  const agt = await useAgt({ script: () => reply.opened.then(() => 'The answer.') });
  const run = agt.tty(['run', 'go']);
  await run.until(/[⠀-⣿] \d[\d.]*s · thinking/);
  reply.open();
  expect(await run.exited).toBe(0);
  expect(run.screen()).toMatch(/^The answer\.\ndone · [^\n]*$/);
});

test('several calls in one response run in order, each shown above its own result', async () => {
  const calls = [...bash('echo one').calls, { name: 'nope' }, ...bash('echo two').calls];
  const agt = await useAgt({ script: steps({ calls }) });
  const { stderr } = await agt.run(['run', ...yolo, 'go']);
  expect(stderr).toMatch(/\$ echo one\n {2}one\n.*\nnope\n {2}Error: There is no tool "nope".*\n\$ echo two\n {2}two/);
  expect(agt.model.requests[1].results).toEqual([
    'one\n[exit code 0]',
    expect.stringMatching(/^Error:/),
    'two\n[exit code 0]',
  ]);
});

test('--json prints the entries as `log` does, then the end', async () => {
  const agt = await useAgt();
  const { id, entries } = await agt.perform([bash('echo hi')]);
  expect(entries.at(-1)).toMatchObject({
    type: 'end',
    conversation: id,
    status: 'done',
    reason: null,
    usage: { input: 200, output: 20 },
  });
  expect(entries.slice(0, -1)).toEqual(await agt.log(id));
  expect(entries.find(({ type }) => type === 'tool_call')).toMatchObject({
    name: 'bash',
    input: { command: 'echo hi' },
  });
});

test('conversations run at once, each with the environment of its own client and no key', async () => {
  const everyone = gate();
  const agt = await useAgt({
    script: steps(
      () => everyone.opened.then(() => bash('echo "$WHO:$DAEMON_ONLY:$TEST_KEY:$OPENAI_API_KEY"')),
      ({ results }) => results[0].split('\n')[0],
    ),
  });
  await agt.ok(['daemon', 'start'], { env: { DAEMON_ONLY: 'leak' } });
  const names = ['a', 'b', 'c', 'd'];
  const runs = names.map((WHO) =>
    agt.ok(['run', ...yolo, WHO], { env: { WHO, OPENAI_API_KEY: 'sk-other-0123456789' } }),
  );
  await agt.model.requested(() => agt.model.requests.length === names.length);
  everyone.open();
  expect(await Promise.all(runs)).toEqual(names.map((name) => `${name}:::`));
  expect(agt.model.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
});

test('a failing model call leaves a failed run with its cause, which can be inspected and resumed', async () => {
  const agt = await useAgt({ script: () => ({ status: 400, body: { error: { message: 'the moon is in the way' } } }) });
  const { code, stdout } = await agt.run(['run', '--json', '-n', 'moon', 'go']);
  expect(code).toBe(1);
  expect(jsonLines(stdout).at(-1)).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('the moon is in the way'),
  });

  const exchange = await agt.ok(['inspect', '--json']);
  expect(Object.keys(JSON.parse(exchange))).toEqual(['request', 'response']);
  expect(exchange).toContain('the moon is in the way');
  expect(exchange).not.toContain(KEY);
  await agt.ok(['daemon', 'restart']);
  expect(await agt.ok(['inspect', '--json'])).toBe(exchange);

  agt.model.script = steps('better');
  expect(await agt.ok(['resume', 'moon'])).toBe('better');
  expect(await agt.run(['resume', 'moon'])).toMatchObject({ code: 2, stderr: expect.stringContaining('agt send') });
});

test('-C, --tools and AGENTS.md shape the request', async () => {
  const agt = await useAgt({ files: { 'app/AGENTS.md': '\ufeffUse tabs.\r\nAlways.\r\n' } });
  await agt.ok(['run', '-C', 'app', '--tools', 'bash', 'go']);
  const [{ system, tools }] = agt.model.requests;
  expect(tools).toEqual(['bash']);
  expect(system).toContain(join(agt.project, 'app'));
  expect(system).toContain('\n\nUse tabs.\nAlways.');
});

test('an AGENTS.md that links to a private file is not sent', async () => {
  const agt = await useAgt({ files: { '../home/notes.md': 'private words' } });
  agt.sh('ln -s ../home/notes.md AGENTS.md');
  await agt.ok(['run', 'go']);
  expect(agt.model.requests[0].raw).not.toContain('private words');
});

test('a conversation is found by name, by prefix, and as the latest in this directory', async () => {
  const agt = await useAgt({ script: ({ users }) => `re ${users.at(-1)}` });
  mkdirSync(join(agt.project, 'deep'));
  const id = await agt.ok(['run', '-d', '-n', 'first', 'one']);
  await agt.ok(['wait', 'first']);
  await agt.ok(['run', 'two'], { cwd: agt.home });
  expect(await agt.log(id.slice(0, 6))).toEqual(await agt.log('first'));
  expect(await agt.ok(['log'], { cwd: 'deep' })).toBe('> one\n\nre one');
  expect(await agt.run(['log'], { cwd: agt.root })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No conversation works in'),
  });
  expect(await agt.run(['run', '-n', 'first', 'again'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is taken'),
  });
  expect(await agt.json(['ls'])).toHaveLength(2);
});
