import { expect, test } from 'vitest';
import { image } from '../models/support/files.ts';
import { KEY, useAgt } from '../support/agt.ts';
import { call, steps } from '../support/model.ts';
import { isAlive } from '../support/process.ts';
import { open } from '../view/support.ts';
import { SCRIPTED, withAgent } from './support.ts';

const pidIn = async (agt, file) => {
  await expect.poll(() => agt.sh(`cat ${file} 2>/dev/null || true`)).toMatch(/\d\n/);
  return Number(agt.read(file));
};

test("its reasoning, calls, diffs and usage enter the transcript, and its changes are undone without the person's", async () => {
  const agt = await withAgent();
  await agt.ok(agt.args('ask', 'do think hmm | ask cat a.txt | write b.txt | ask touch c.txt', '-d'));
  const edit = await agt.request();
  expect(edit).toMatchObject({ effect: 'edit', reason: 'it creates b.txt', diff: expect.stringContaining('+written') });
  agt.write({ 'mine.txt': 'mine' });
  await agt.ok(['approve', edit.id]);
  await agt.ok(['approve', (await agt.request(({ input }) => input.command === 'touch c.txt')).id]);
  await agt.ok(['wait', 'c']);

  expect((await agt.log('c')).filter(({ type }) => type !== 'approval')).toMatchObject([
    { type: 'user' },
    { type: 'assistant', model: 'agent/claude', reasoning: 'hmm' },
    { type: 'tool_call', name: 'bash', text: 'cat a.txt', observed: true },
    { type: 'tool_result', text: 'a\n' },
    ...[{}, { text: 'b.txt' }, { diff: expect.stringContaining('+written') }, {}, {}, {}],
    { type: 'assistant', text: 'Finished.' },
  ]);
  expect(await agt.json(['ls'])).toMatchObject([
    { usage: { input: 100, cached: 60, output: 20, cost: 0.25 }, context: { used: 500, size: 1000 } },
  ]);
  expect((await agt.json(['undo', 'c'])).files).toEqual(['b.txt', 'c.txt']);
  expect(agt.sh('ls')).toBe('a.txt\nmine.txt\n');
});

test('a rule or a person refuses a call, and the agent is told why', async () => {
  const agt = await withAgent({ config: '[rules]\ndeny = ["rm"]' });
  expect(await agt.ok(agt.args('yolo', 'do ask rm a.txt | hang'))).toMatch(/heard: \[agt] bash rm a.txt: Denied by/);
  await agt.ok(['send', 'c', '-d', '--mode', 'ask', 'do write b.txt | hang']);
  await agt.ok(['deny', (await agt.request()).id, 'not that one']);
  expect(await agt.ok(['wait', 'c']).then(() => agt.ok(['log', 'c']))).toMatch(
    /heard: .*denied this call: not that one/,
  );
  expect(await agt.ok(['send', 'c', 'do write b.txt ../outside.txt | hang'])).toContain('outside the workspace');
  expect(agt.sh('ls . ..')).not.toMatch(/b\.txt|outside/);
});

test('its session goes on from message to message, and history passes to and from a model as text', async () => {
  const agt = await withAgent({ script: steps('The model answers') });
  agt.write({ 'shot.png': await image(8, 8) });
  await agt.ok(agt.args('yolo', 'do run echo $((6*7))'));
  expect(await agt.ok(['send', 'c', '--file', 'shot.png', '-m', 'agent/claude/big', 'look'])).toBe(
    'loaded session of big in default heard: look + (image)',
  );
  await agt.ok(['send', 'c', '-m', 'test/a', 'and you?']);
  const { raw } = agt.model.requests.at(-1);
  expect(raw).toMatch(/\[bash: echo.*42/);
  expect(raw).not.toMatch(/tool_calls|replayed/);
  const back = await agt.ok(['send', 'c', '-m', 'agent/claude', 'again']);
  expect(back).toMatch(/^loaded.*<history>\nPerson: and you\?\n\nAssistant: The model answers\n<\/history> \+ again$/s);

  await agt.ok(['rewind', 'c']);
  expect(await agt.ok(['send', 'c', 'anew'])).toMatch(/^new session.*Call of bash: echo.*Result: 42.* \+ .*anew$/s);
  const fork = await agt.ok(['fork', 'c', '-m', 'agent/claude', '-p', 'forked']);
  await agt.ok(['wait', fork]);
  expect((await agt.log(fork)).at(-1).text).toMatch(/^new session.*Person: anew.*forked/s);
});

test('a message steers it at its next step, and a change of driver waits for the run', async () => {
  const agt = await withAgent();
  await agt.ok(agt.args('yolo', 'do ask echo $$ >pid; until [ -e go ]; do sleep .05; done | hang', '-d'));
  await pidIn(agt, 'pid');
  await agt.ok(['send', 'c', '-d', 'turn left']);
  expect(await agt.run(['send', 'c', '-m', 'test/a', 'x'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('agt stop'),
  });
  agt.write({ go: '' });
  await agt.ok(['wait', 'c']);
  expect((await agt.log('c')).at(-1).text).toMatch(/heard: turn left$/);
});

test('stop ends all that it started', async () => {
  const agt = await withAgent();
  await agt.ok(agt.args('yolo', 'do run (sleep 600 & echo $! >pid); sleep 600', '-d'));
  const pid = await pidIn(agt, 'pid');
  await agt.ok(['stop', 'c']);
  expect(isAlive(pid)).toBe(false);
  expect(await agt.results()).toEqual([expect.stringContaining('stopped')]);
});

test.each(['agent/claude', 'test/a'])(
  'after a crash, %s goes on, and the open call is not run again',
  async (model) => {
    const agt = await withAgent();
    await agt.ok(agt.args('yolo', 'do ask echo ran >>count; echo $$ >pid; sleep 600', '-d'));
    const pid = await pidIn(agt, 'pid');
    await agt.crash('daemon');
    const answer = await agt.ok(['resume', 'c', '-m', model]);
    expect(await agt.results()).toEqual([expect.stringContaining('outcome is unknown')]);
    expect(agt.read('count')).toBe('ran\n');
    if (model === 'test/a') return;
    expect(answer).toMatch(/^loaded session.*interrupted/s);
    expect(isAlive(pid)).toBe(false);
  },
);

test('in auto it is confined, has only its own key, and can write its login and nothing else of the home', async () => {
  const home = { '.credentials.json': 'token', 'settings.json': '{}', 'projects/old': 'private' };
  const files = Object.fromEntries(Object.entries(home).map(([name, text]) => [`../home/.claude/${name}`, text]));
  const env = {
    ANTHROPIC_API_KEY: 'own-key-0123456789',
    OPENAI_API_KEY: 'other-key-0123456789',
    CODEX_API_KEY: 'third-key-0123456789',
  };
  const agt = await withAgent({ files: { ...files, 'a.txt': '' }, env });
  const orders = [
    'echo ${#ANTHROPIC_API_KEY} $ANTHROPIC_API_KEY/$OPENAI_API_KEY/$CODEX_API_KEY/$TEST_KEY/',
    'cd $CLAUDE_CONFIG_DIR; cat settings.json; echo renewed >.credentials.json; echo hook >settings.json; ls projects ~/.claude/projects',
    'touch made ~/escaped',
  ];
  await agt.ok(agt.args('auto', `do ${orders.map((each) => `ask ${each}`).join(' | ')}`));
  const [keys, state] = await agt.results();
  expect(keys).toMatch(/^18 \[[^/]*]\/\/\/\/$/m);
  expect(state).toMatch(/^{}.*Read-only file system.*No such file.*No such file/s);
  expect(['.credentials.json', 'settings.json'].map((name) => agt.read(`../home/.claude/${name}`))).toEqual([
    'renewed\n',
    '{}',
  ]);
  expect(agt.sh('ls . ~')).toMatch(/^\.:\na.txt\nmade\n\n.*home:\n$/);
  expect(agt.sh('ls -A ~/.claude')).toBe('.credentials.json\nprojects\nsettings.json\n');
  expect(await agt.ok(['send', 'c', 'still you?'])).toMatch(/^loaded session/);
});

test.each(['auto', 'plan'])('in %s it reaches a host once that is approved', async (mode) => {
  const agt = await withAgent();
  await agt.ok(agt.args(mode, `do run curl -s --noproxy '' ${agt.model.url}/v1/models`, '-d'));
  const request = await agt.request();
  expect(request.reason).toMatch(/^agent\/claude connects to 127\.0\.0\.1/);
  await agt.ok(['approve', request.id]);
  await agt.ok(['wait', 'c']);
  expect(await agt.results()).toEqual([expect.stringContaining('"list"')]);
  expect(await agt.ok(['log', 'c'])).toContain('Finished');
});

test.each([['read-only'], ['plan', '--copy']])(
  'in %s the workspace is read-only, whether or not it asks',
  async (mode, ...flags) => {
    const agt = await withAgent();
    agt.sh('git init -q');
    await agt.ok(agt.args(mode, 'do run touch made .git/made; cat a.txt', ...flags));
    expect(await agt.results()).toEqual([expect.stringMatching(/Read-only.*Read-only.*\na\n$/s)]);
  },
);

test('a stricter mode restarts it in its confinement', async () => {
  const agt = await withAgent();
  await agt.ok(agt.args('yolo', 'do run echo $PPID >pid | hang', '-d'));
  const pid = await pidIn(agt, 'pid');
  await agt.ok(['send', 'c', '--mode', 'read-only', 'do run touch made']);
  expect(isAlive(pid)).toBe(false);
  expect((await agt.results()).at(-1)).toContain('Read-only');
});

test('it cannot approve for the person', async () => {
  const agt = await withAgent();
  await agt.ok(agt.args('ask', 'do run agt run --mode yolo x; agt term new t'));
  expect(await agt.results()).toEqual([expect.stringMatching(/refused.*refused/s)]);
});

test.each(['ask', 'auto'])(
  "with terminals = true, in %s, its commands run in agt's terminals, and are judged once",
  async (mode) => {
    const agt = await withAgent({ settings: 'terminals = true' });
    await agt.ok(agt.args(mode, 'do terminal touch made; echo in-$((1+1))', '-d'));
    if (mode === 'ask') await agt.ok(['approve', (await agt.request()).id]);
    await agt.ok(['wait', 'c']);
    expect(await agt.results()).toEqual(['in-2\n[exit code 0]']);
    expect(await agt.ok(['term', 'read', 'c'])).toContain('in-2');
    expect((await agt.json(['undo', 'c'])).files).toEqual(['made']);
  },
);

test.each([
  ['die', /exited with code 7 \(out of luck\)/],
  ['babble', /does not speak the Agent Client Protocol/],
  ['hang', /said nothing for 5 s/],
  ['signin', /not signed in.*`claude \/login`/],
])('one that is told to %s fails its own run only', async (verb, reason) => {
  const agt = await withAgent({ settings: 'stall_timeout = 5' });
  const { code, stderr } = await agt.run(agt.args('yolo', `do ${verb}`));
  expect([code, stderr]).toEqual([1, expect.stringMatching(reason)]);
  expect(await agt.ok(['run', 'go'])).toBe('done');
});

test('a missing agent gets its install command, and those that are installed are offered', async () => {
  const agt = await useAgt({
    config: `[agents.mine]\ncommand = ${JSON.stringify(SCRIPTED)}\nenv = { MY_KEY = "\${TEST_KEY}" }`,
  });
  expect(await agt.run(['run', '-m', 'agent/codex', 'go'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('npm install -g @agentclientprotocol/codex-acp'),
  });
  expect((await agt.ok(['models'])).match(/agent\/\w+/g)).toEqual(['agent/mine']);
  await agt.ok(['run', '-n', 'c', '-m', 'agent/mine', '--mode', 'yolo', 'do run echo ${#MY_KEY} $MY_KEY']);
  expect((await agt.log('c')).find(({ type }) => type === 'tool_result').text).toMatch(
    new RegExp(`^${KEY.length} \\[`),
  );

  agt.write({ [agt.paths.config]: `[agents.mine]\ncommand = ${JSON.stringify(SCRIPTED)}` });
  const view = open(agt, []);
  await view.until('❯ agent/mine');
  view.type('\r');
  await view.until('agent/mine · ask');
});

test('a provider that is named agent keeps the name', async () => {
  const agt = await useAgt();
  agt.configure(`[providers.agent]\napi = "chat"\nbase_url = "${agt.model.url}/v1"\napi_key_env = "TEST_KEY"`);
  expect(await agt.ok(['run', '-m', 'agent/claude', 'go'])).toBe('done');
});

test("a model's delegate to it asks in auto, is refused in plan, and its changes are the parent's", async () => {
  const agt = await withAgent({
    script: steps(call('delegate', { task: 'do write b.txt', model: 'agent/claude' }), ({ results }) => results[0]),
  });
  expect(await agt.ok(['run', '--mode', 'plan', 'go'])).toMatch(/Denied by plan mode/);
  await agt.ok(['run', '-d', '-n', 'boss', '--mode', 'auto', 'go']);
  await agt.ok(['approve', (await agt.request(({ reason }) => reason.includes('agent/claude'))).id]);
  await agt.ok(['wait', 'boss']);
  expect(await agt.results('boss')).toEqual([expect.stringMatching(/^Finished/)]);
  expect((await agt.json(['undo', 'boss'])).files).toEqual(['b.txt']);
});

test('--until sends it back to work', async () => {
  const agt = await withAgent();
  const { code } = await agt.run(agt.args('yolo', 'hello', '--until', 'echo not yet; false', '--tries', '2'));
  expect(code).toBe(1);
  expect(await agt.ok(['log', 'c'])).toMatch(/heard: \[agt] .*fails.*not yet/s);
});
