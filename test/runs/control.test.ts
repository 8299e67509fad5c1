import { expect, test } from 'vitest';
import { jsonLines, useAgt } from '../support/agt.ts';
import { bash, call, gate, steps } from '../support/model.ts';
import { isAlive } from '../support/process.ts';

const yolo = ['--mode', 'yolo'];
const never = () => new Promise(() => {});
/** A command that runs until it is ended, and leaves its pid in a file. */
const sleeper = bash("sh -c 'echo $$ > pid.new; mv pid.new pid; exec sleep 1000'");

async function sleeperPid(agt) {
  await expect.poll(() => agt.read('pid')).toMatch(/\d/);
  return Number(agt.read('pid'));
}

test('`stop` ends the run and interrupts its command, and the shell stays', async () => {
  const agt = await useAgt({
    script: steps(bash('kept=yes'), { calls: [...sleeper.calls, ...bash('touch later').calls] }),
  });
  const id = await agt.ok(['run', '-d', ...yolo, 'go']);
  const pid = await sleeperPid(agt);
  await agt.ok(['stop', id]);
  await expect.poll(() => isAlive(pid)).toBe(false);
  const waited = await agt.run(['wait', id, '--json']);
  expect(waited.code).toBe(1);
  expect(JSON.parse(waited.stdout)).toMatchObject([{ status: 'stopped', reason: 'stopped by a person' }]);

  agt.model.script = ({ results }) => (results.length === 3 ? bash('echo $kept; ls later') : results.at(-1));
  expect(await agt.ok(['send', id, 'still there?'])).toMatch(/^yes\n.*No such file/);
});

test('a message that arrives while a run is being stopped starts the next one', async () => {
  const deaf = bash(`trap '' INT; ${sleeper.calls[0].args.command}`);
  const agt = await useAgt({ script: ({ users }) => (users.length === 1 ? deaf : 'heard') });
  const conversation = await agt.ok(['run', '-d', ...yolo, 'go']);
  await sleeperPid(agt);
  const daemon = await agt.connect();
  await Promise.all([
    daemon.call('conversation.stop', { conversation }),
    daemon.call('conversation.send', { conversation, text: 'this instead', caller: agt.caller() }),
  ]);
  expect(await agt.json(['wait', conversation])).toMatchObject([{ status: 'done', activity: 'heard' }]);
});

test.each(['SIGINT', 'SIGTERM'])('%s while following stops the run', async (signal) => {
  const agt = await useAgt({ script: never });
  const run = agt.start(['run', 'go']);
  await agt.model.requested();
  run.kill(signal);
  expect(await run.done).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('stopped') });
  expect(await agt.json(['ls'])).toMatchObject([{ status: 'stopped' }]);
});

test('Ctrl+C at a question stops the run, with no advice on a request that has lapsed', async () => {
  const agt = await useAgt({ script: steps(bash('touch made')) });
  const run = agt.tty(['run', 'go']);
  await run.until('Allow?');
  run.type('\x03');
  expect(await run.exited).toBe(1);
  expect(run.screen()).toContain('Run stopped by a person');
  expect(run.screen()).not.toContain('agt approve');
});

test('`send` steers a run at its next step, and cuts a wait short without killing the command', async () => {
  const agt = await useAgt({ script: steps(sleeper, ({ users }) => `heard: ${users.at(-1)}`) });
  const id = await agt.ok(['run', '-d', ...yolo, 'go']);
  const pid = await sleeperPid(agt);
  expect(await agt.run(['send', id, 'change of plan'])).toMatchObject({
    code: 0,
    stdout: 'heard: change of plan\n',
    stderr: expect.stringMatching(/^\$ sh -c .*\n {2}\[still running/),
  });
  expect(agt.model.requests[1].results[0]).toContain('[still running');
  expect(isAlive(pid)).toBe(true);
});

test('a message that arrives during the last response is answered too', async () => {
  const first = gate();
  const agt = await useAgt({ script: ({ users }) => (users.length === 1 ? first.opened.then(() => 'one') : 'two') });
  const run = agt.start(['run', '-n', 'job', 'go']);
  await agt.model.requested();
  await agt.ok(['send', '-d', 'job', 'and this', '--model', 'test/b'], { env: { TEST_KEY: undefined } });
  first.open();
  expect((await run.done).stdout).toBe('two\n');
  expect(agt.model.requests.map(({ model }) => model)).toEqual(['a', 'b']);
});

const busy = { status: 429, headers: { 'retry-after': '500' } };

test.each([
  [['send', 'job', 'try this'], 'a: try this'],
  [['send', 'job', '-m', 'test/b', 'try this'], 'b: try this'],
  [['resume', 'job', '-m', 'test/b'], 'b: go'],
])('%j ends the wait for a retry', async (command, answer) => {
  const agt = await useAgt({ script: () => busy });
  const run = agt.start(['run', '-n', 'job', 'go']);
  await run.until('Retrying in');
  agt.model.script = ({ model, users }) => `${model}: ${users.at(-1).split('\n').at(-1)}`;
  await agt.ok([...command, '-d']);
  expect(await run.done).toMatchObject({ code: 0, stdout: `${answer}\n` });
});

test('`stop` ends the wait for a retry', async () => {
  const agt = await useAgt({ script: () => busy });
  const run = agt.start(['run', '-n', 'job', 'go']);
  await run.until('Retrying in');
  expect(await agt.json(['ls'])).toMatchObject([{ activity: 'waiting to retry' }]);
  await agt.ok(['stop', 'job']);
  expect(await run.done).toMatchObject({ code: 1, stderr: expect.stringContaining('stopped by a person') });
  expect(agt.model.requests).toHaveLength(1);
});

test('the failure of a model that has just been replaced does not end the run', async () => {
  const first = gate();
  const agt = await useAgt({
    script: ({ model }) => (model === 'a' ? first.opened.then(() => ({ status: 402 })) : 'ok'),
  });
  const run = agt.start(['run', '-n', 'job', 'go']);
  await agt.model.requested();
  await agt.ok(['send', '-d', 'job', '-m', 'test/b', 'you, then']);
  first.open();
  expect(await run.done).toMatchObject({ code: 0, stdout: 'ok\n' });
});

test('`wait` exits with the highest code, or 124 at its timeout, and notes open requests', async () => {
  const agt = await useAgt({ script: ({ users }) => (users[0] === 'quick' ? 'ok' : bash('touch x')) });
  await agt.ok(['run', '-n', 'quick', 'quick']);
  await agt.run(['run', '-n', 'limited', ...yolo, '--max-steps', '1', 'go']);
  expect((await agt.run(['wait', 'quick', 'limited'])).code).toBe(3);

  await agt.ok(['run', '-d', '-n', 'asking', 'go']);
  const { id } = await agt.request();
  await agt.start(['wait', 'asking']).until(`agt approve ${id}`);
  const { code, stdout } = await agt.run(['wait', 'quick', 'asking', '--timeout', '0', '--json']);
  expect(code).toBe(124);
  expect(JSON.parse(stdout).map(({ status }) => status)).toEqual(['done', 'waiting']);
  expect((await agt.json(['ls']))[0].name).toBe('asking');
});

test('`rm` refuses a running conversation unless forced, and then ends its processes', async () => {
  const agt = await useAgt({ script: steps(sleeper) });
  const id = await agt.ok(['run', '-d', ...yolo, 'go']);
  const pid = await sleeperPid(agt);
  expect(await agt.run(['rm', id])).toMatchObject({ code: 1, stderr: expect.stringContaining('--force') });
  expect((await agt.run(['rm', '--force', id, 'nobody'])).code).toBe(2);
  expect(isAlive(pid)).toBe(true);
  await agt.ok(['rm', '--force', id]);
  expect(isAlive(pid)).toBe(false);
  expect(await agt.json(['ls', '--all'])).toEqual([]);
  expect(await agt.json(['search', 'sleep'])).toEqual([]);
});

test('--max-steps ends a run with code 3, and `resume` goes on', async () => {
  const agt = await useAgt({ script: steps(bash('echo 1 >> n'), bash('echo 2 >> n'), bash('echo 3 >> n')) });
  const { code, stdout } = await agt.run(['run', '--json', ...yolo, '--max-steps', '2', 'go']);
  expect(code).toBe(3);
  expect(jsonLines(stdout).at(-1)).toMatchObject({ status: 'stopped', reason: expect.stringContaining('--max-steps') });
  expect(agt.model.requests).toHaveLength(2);
  expect(await agt.ok(['resume', '--max-steps', '5'])).toBe('done');
  expect(agt.read('n')).toBe('1\n2\n3\n');
});

test('--timeout ends a run with code 3, and is not held against the resumed one', async () => {
  const agt = await useAgt({ script: never });
  expect(await agt.run(['run', '--timeout', '0.2', 'go'])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('timeout'),
  });
  agt.model.script = steps(call('clock', { sleep: 0.4 }));
  expect(await agt.ok(['resume'])).toBe('done');
});

test('--budget holds across restarts, and needs a price', async () => {
  const step = { ...call('clock'), usage: { input: 1_000_000, output: 0 } };
  const agt = await useAgt({
    config: '[models."test/a"]\ninput_price = 1\noutput_price = 0',
    script: steps(step, step, step),
  });
  expect((await agt.run(['run', '-n', 'job', '--budget', '1.5', 'go'])).code).toBe(3);
  expect(await agt.json(['ls'])).toMatchObject([{ usage: { cost: 2 } }]);
  await agt.ok(['daemon', 'restart']);
  expect((await agt.run(['resume', 'job'])).code).toBe(3);
  expect(agt.model.requests).toHaveLength(2);
  expect(await agt.ok(['resume', 'job', '--budget', '10'])).toBe('done');
  expect(await agt.run(['run', '-m', 'test/b', '--budget', '1', 'go'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('input_price'),
  });
});

test('--budget holds by estimate on a server that counts no tokens, and the cost stays unknown', async () => {
  const agt = await useAgt({
    config: '[models."test/a"]\ninput_price = 1000\noutput_price = 1000',
    script: () => ({ ...call('clock'), usage: { input: 0, output: 0 } }),
  });
  const { code, stdout } = await agt.run(['run', '--json', '--budget', '5', '--max-steps', '20', 'go']);
  expect([code, jsonLines(stdout).at(-1)]).toMatchObject([3, { limit: 'budget', usage: { cost: null } }]);
  expect(agt.model.requests.length).toBeGreaterThan(1);
  expect((await agt.run(['resume'])).stderr).toContain('tokens and cost unknown');
});

test.each([
  [
    { input: 10.4, output: '7' },
    { input: 10, output: 7 },
  ],
  [
    { input: 'many', output: 'few' },
    { input: 0, output: 0 },
  ],
  [
    { input: 1e30, output: -1 },
    { input: 0, output: 0 },
  ],
])('token counts of %j do not cost the answer', async (usage, stored) => {
  const agt = await useAgt({ script: () => ({ text: 'kept', usage }) });
  expect(await agt.ok(['run', 'go'])).toBe('kept');
  expect(await agt.json(['ls'])).toMatchObject([{ usage: stored }]);
});

test('a model that repeats a failing call is told so, then stopped', async () => {
  const agt = await useAgt({ script: () => bash('false') });
  expect(await agt.run(['run', ...yolo, 'go'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('repeated the same failing call 5'),
  });
  expect(agt.model.requests.map(({ raw }) => raw.includes('You have repeated'))).toEqual([
    false,
    false,
    false,
    true,
    true,
  ]);
});

test('a failing call between other work is no repetition', async () => {
  const agt = await useAgt();
  const { entries } = await agt.perform(Array.from({ length: 12 }, (_, at) => bash(at % 2 ? 'true' : 'false')));
  expect(entries.filter(({ text }) => text?.includes('repeated'))).toEqual([]);
});

test('calls that are cut off or broken never run, and do not poison later requests', async () => {
  const agt = await useAgt();
  const raw = (json) => ({ calls: [{ name: 'bash', json }] });
  const { results } = await agt.perform([
    { ...bash('touch cut'), finish: 'length' },
    raw('{"command": "touch bro'),
    raw('[1]'),
    bash('ls'),
  ]);
  expect(results).toEqual([
    expect.stringMatching(/^Error: .*length limit/),
    expect.stringMatching(/^Error: .*not a valid JSON object/),
    expect.stringMatching(/^Error: .*not a valid JSON object/),
    '[exit code 0]',
  ]);
  const sent = agt.model.requests.at(-1).body.messages.flatMap(({ tool_calls = [] }) => tool_calls);
  expect(sent.map((each) => JSON.parse(each.function.arguments))).toEqual([
    { command: 'touch cut' },
    {},
    {},
    { command: 'ls' },
  ]);
});

test('arguments are taken as models really send them', async () => {
  const agt = await useAgt();
  const { results } = await agt.perform([
    bash('echo a', { timeout: '30', terminal: null, description: 'extra' }),
    { calls: [{ name: 'bash', json: JSON.stringify('{"command": "echo b", "terminal": ""}') }] },
    bash('echo c', { timeout: 'soon' }),
  ]);
  expect(results).toEqual(['a\n[exit code 0]', 'b\n[exit code 0]', expect.stringMatching(/^Error: .*`timeout`/)]);
});
