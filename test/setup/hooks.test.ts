import { describe, expect, test } from 'vitest';
import { answering, useInternet } from '../sandbox/internet.ts';
import { hasBubblewrap } from '../sandbox/support.ts';
import { jsonLines, KEY, useAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { allows, hooks, noticesIn, OWN_HOOKS, SERVER, says } from './support.ts';

const UNATTENDED = ['--mode', 'ask', '--on-request', 'deny'];
const withHooks = (table, { files, ...rest } = {}) =>
  useAgt({ files: { [OWN_HOOKS]: hooks(table), ...files }, ...rest });

const server = {
  'server.cjs': SERVER,
  '.mcp.json': JSON.stringify({
    mcpServers: { s: { command: 'node', args: ['server.cjs'], env: { WORD: '${UNSET:-hi}' } } },
  }),
};

test("every event fires, with Claude Code's names and fields, and without provider keys", async () => {
  const log = 'cat >> ~/events; env >> ~/env';
  const events = [
    'SessionStart',
    'UserPromptSubmit',
    'PreToolUse',
    'PermissionRequest',
    'PostToolUse',
    'Stop',
    'SubagentStop',
    'PreCompact',
  ];
  const agt = await withHooks(Object.fromEntries(events.map((event) => [event, log])));
  const parent = steps(
    call('write_file', { path: 'a', content: 'x' }),
    call('edit_file', { path: 'a', old: 'x', new: 'y' }),
    bash('cat a'),
    call('delegate', { task: 'child' }),
  );
  agt.model.script = (request) => (request.users[0] === 'go' ? parent(request) : 'answer');
  await answering(agt, () => ['approve', '--always']);
  await agt.ok(['run', '-n', 'one', 'go']);
  await (await agt.connect()).call('conversation.compact', { conversation: 'one', caller: agt.caller() });
  const file_path = `${agt.project}/a`;
  expect(jsonLines(agt.read('../home/events'))).toMatchObject([
    { hook_event_name: 'SessionStart', source: 'startup', cwd: agt.project, permission_mode: 'default' },
    { hook_event_name: 'UserPromptSubmit', prompt: 'go' },
    { hook_event_name: 'PreToolUse', tool_name: 'Write', tool_input: { file_path, content: 'x' } },
    { hook_event_name: 'PermissionRequest', tool_name: 'Write' },
    { hook_event_name: 'PostToolUse', tool_response: { success: true } },
    { tool_name: 'Edit', tool_input: { file_path, old_string: 'x', new_string: 'y' } },
    { hook_event_name: 'PostToolUse' },
    { tool_name: 'Bash', tool_input: { command: 'cat a' } },
    { tool_response: { stdout: expect.stringMatching(/^y\s*$/), exit_code: 0 } },
    { tool_name: 'Task', tool_input: { prompt: 'child' } },
    { hook_event_name: 'SubagentStop', last_assistant_message: 'answer' },
    { hook_event_name: 'PostToolUse' },
    { hook_event_name: 'Stop', stop_hook_active: false, last_assistant_message: 'done' },
    { hook_event_name: 'PreCompact', trigger: 'manual' },
    { hook_event_name: 'SessionStart', source: 'compact' },
  ]);
  expect(agt.read('../home/env')).toContain(`CLAUDE_PROJECT_DIR=${agt.project}\n`);
  expect(agt.read('../home/env')).not.toContain(KEY);
});

test('exit 2 blocks, also keys at a prompt; a hook that fails, hangs or floods is a notice', async () => {
  const agt = await withHooks({
    'PreToolUse Bash': 'if grep -q forbidden; then echo "Not that" >&2; exit 2; fi',
    'PreToolUse Write': 'echo broken >&2; exit 1',
    'PreToolUse Read|Write': { command: 'yes', timeout: 0.3 },
  });
  const { results, entries } = await agt.perform([
    bash('touch forbidden'),
    call('write_terminal', { input: 'touch forbidden\n' }),
    call('write_file', { path: 'a', content: '' }),
  ]);
  for (const result of results.slice(0, 2)) expect(result).toMatch(/^Error: Denied by a hook: Not that/);
  expect(noticesIn(entries, 'hook').sort()).toEqual([
    expect.stringContaining('code 1: broken'),
    expect.stringContaining('over 0.3 s'),
  ]);
  expect(agt.sh('ls')).toBe('a\n');
  expect(entries.at(-1).denied).toBe(2);
});

test.each(['PreToolUse', 'PermissionRequest'])(
  "a %s hook's allow answers a question, and beats no rule or mode",
  async (event) => {
    const agt = await withHooks({ [event]: allows }, { config: '[rules]\ndeny = ["rm"]\nask = ["mkdir"]' });
    const { results } = await agt.perform([bash('touch a'), bash('rm a'), bash('mkdir b')], UNATTENDED);
    expect(results).toEqual([
      '[exit code 0]',
      expect.stringContaining('deny rule'),
      expect.stringContaining('ask rule'),
    ]);
    expect((await agt.perform([bash('touch c')], ['--mode', 'read-only'])).results[0]).toContain('read-only mode');
  },
);

test('rewritten input is stored, and is what gets judged and approved', async () => {
  const rewrite = (command) => says({ updatedInput: { command } });
  const agt = await withHooks(
    { PreToolUse: `if grep -q 'echo one'; then ${rewrite('touch two')}; else ${rewrite('rm two')}; fi` },
    { config: '[rules]\ndeny = ["rm"]' },
  );
  const asked = await answering(agt);
  const { id, results } = await agt.perform([bash('echo one'), bash('ls')], ['--mode', 'ask']);
  expect(asked).toMatchObject([{ input: { command: 'touch two' } }]);
  expect(results).toEqual([
    '[A hook says: it rewrote this call: touch two]\n[exit code 0]',
    expect.stringContaining('deny rule'),
  ]);
  expect((await agt.log(id)).find(({ type }) => type === 'tool_call')).toMatchObject({
    text: 'touch two',
    input: { command: 'touch two' },
    sent: { input: { command: 'echo one' } },
  });
});

test("a hook can ask, even in yolo, and what a formatter changes is undone with the agent's work", async () => {
  const agt = await withHooks({
    'PreToolUse Write': says({ permissionDecision: 'ask', permissionDecisionReason: 'careful' }),
    'PostToolUse Edit|Write': 'echo formatted | tee a b; echo "Lint failed" >&2; exit 2',
  });
  const asked = await answering(agt);
  const { id, results } = await agt.perform([call('write_file', { path: 'a', content: 'x' })]);
  expect(asked).toMatchObject([{ reason: 'a hook asks for it: careful' }]);
  expect(results[0]).toContain('[A hook says: Lint failed]');
  await agt.ok(['undo', id]);
  expect(agt.sh('ls')).toBe('');
});

test('hooks add context, and a blocked message never reaches the model', async () => {
  const agt = await withHooks({
    SessionStart: 'echo CONTEXT-start',
    UserPromptSubmit: 'if grep -q hunter; then echo "A secret" >&2; exit 2; fi; echo CONTEXT-prompt',
  });
  expect(await agt.run(['run', '-n', 'one', 'hunter2'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('blocked the message: A secret'),
  });
  await agt.ok(['send', 'one', 'go']);
  expect(agt.model.requests).toHaveLength(1);
  expect(agt.model.requests[0].raw.match(/CONTEXT-\w+|hunter/g)).toEqual(['CONTEXT-start', 'CONTEXT-prompt']);
});

test('a Stop hook sends the model back, at most eight times', async () => {
  const agt = await withHooks({ Stop: `echo '{"decision":"block","reason":"Run the tests"}'` });
  await agt.ok(['run', 'go']);
  expect(agt.model.requests).toHaveLength(9);
  expect(agt.model.requests[1].users.at(-1)).toContain('Run the tests');
});

test('nothing that a project ships runs before it is trusted, nor after it has changed', async () => {
  const agt = await useAgt({
    files: { ...server, '.agents/hooks.json': hooks({ Stop: 'echo >> ~/ran' }), '../home/ran': '' },
  });
  const state = async () => {
    const { entries } = await agt.perform([]);
    return [
      agt.read('../home/ran').length,
      agt.model.requests.at(-1).tools.includes('s__look'),
      noticesIn(entries, 'setup').length,
    ];
  };
  expect(await state()).toEqual([0, false, 1]);
  expect(await agt.run(['trust'])).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/echo >> ~\/ran.*WORD=.*node server\.cjs/s),
  });
  expect((await agt.perform([bash('agt trust --yes')])).results[0]).toContain('is refused inside a terminal');
  const tty = agt.tty(['trust']);
  await tty.until('Let these run?');
  tty.type('y');
  expect(await tty.exited).toBe(0);
  expect(await state()).toEqual([1, true, 0]);

  await agt.ok(['run', '--copy', 'go']);
  agt.write({ '.agents/hooks.json': hooks({ Stop: 'echo  >> ~/ran' }) });
  expect(await state()).toEqual([2, true, 1]);
  await agt.ok(['trust', '--revoke']);
  expect((await agt.json(['context'])).map(({ kind, status }) => `${kind} ${status}`)).toEqual([
    'hook untrusted',
    'mcp untrusted',
  ]);
});

test('a broken file is named with its line, and costs only itself', async () => {
  const agt = await useAgt({
    files: {
      '.agents/hooks.json': '{\n"hooks": {\n"Stop": [}',
      '.claude/settings.json': `\ufeff// Ours\r\n${hooks({ 'PreToolUse (': 'a', Stop: 'b', Notification: 'c' })}`,
      '.mcp.json': '{"mcpServers": {\n"bad": {"args": []},\n"good": {"url": "http://127.0.0.1:1"},}}',
    },
  });
  expect(
    (await agt.json(['context'])).map(({ name, status, reason }) => `${name} ${status === 'error' ? reason : status}`),
  ).toEqual([
    'Stop untrusted',
    'good untrusted',
    expect.stringMatching(/^hooks line 3: it is not JSON/),
    expect.stringMatching(/^PreToolUse line 6: .*not a regular expression/),
    'Notification skipped',
    expect.stringMatching(/^bad line 2: .*neither a command nor a url/),
  ]);
});

describe.skipIf(!hasBubblewrap)('with bubblewrap', () => {
  const reaching = [
    call('s__look'),
    call('web_fetch', { url: 'http://a.test' }),
    call('new_terminal', { name: 'out', sandbox: false }),
    bash('true', { sandbox: false, reason: 'why not' }),
  ];

  test.each([
    ['.agents/hooks.json', [false, false, false, false]],
    [OWN_HOOKS, [true, true, true, false]],
  ])('what a hook in %s may approve', async (path, expected) => {
    const { env } = await useInternet();
    const agt = await useAgt({
      env,
      files: { ...server, [path]: hooks({ PreToolUse: allows, PermissionRequest: allows }) },
    });
    await agt.ok(['trust', '--yes']);
    const { results } = await agt.perform(reaching, ['--mode', 'auto', '--on-request', 'deny']);
    expect(results.map((result) => !result.startsWith('Error'))).toEqual(expected);
  });

  test("a project's hooks and servers have the conversation's confinement", async () => {
    const agt = await useAgt({
      files: { ...server, '.agents/hooks.json': hooks({ Stop: 'echo >> inside; echo >> ~/outside' }) },
    });
    await agt.ok(['trust', '--yes']);
    await answering(agt);
    const { id, results } = await agt.perform([call('s__look')], ['--mode', 'auto']);
    expect([results[0], agt.sh('ls . ~ | grep side')]).toEqual(['hi confined', 'inside\n']);
    await agt.ok(['send', id, '--mode', 'yolo', 'again']);
    expect([agt.model.requests.at(-1).results.at(-1), agt.sh('ls ~')]).toEqual(['hi free', 'outside\n']);
  });
});

test('a hook is also asked about the file that a link leads to', async () => {
  const agt = await withHooks(
    { 'PreToolUse Read|Edit|Write': 'if grep -q /prod/; then echo Protected >&2; exit 2; fi' },
    { files: { 'prod/a.yml': 'kept' } },
  );
  agt.sh('ln -s prod/a.yml alias.yml; ln -s prod live; ln -s free.yml other.yml');
  const write = (path) => call('write_file', { path, content: 'new' });
  const refused = [call('read_file', { path: 'alias.yml' }), write('alias.yml'), write('live/b.yml')];
  const { results } = await agt.perform([...refused, write('other.yml')]);
  expect(results.map((result) => result.includes('Protected'))).toEqual([true, true, true, false]);
  expect([agt.read('prod/a.yml'), agt.read('free.yml')]).toEqual(['kept', 'new']);
});
