import { expect, test } from 'vitest';
import { readAnswer } from '../../daemon/hooks/answer.ts';
import { answering } from '../sandbox/internet.ts';
import { jsonLines, useAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { hooks, noticesIn, OWN_HOOKS, SERVER } from './support.ts';

const [OWN, SHARED, LOCAL] = ['../home/.claude/settings.json', '.claude/settings.json', '.claude/settings.local.json'];
const settings = ({ hooks: table = {}, ...rest }) => JSON.stringify({ ...JSON.parse(hooks(table)), ...rest });
/** Every command runs unasked, but for what a guard says. */
const UNATTENDED = ['--mode', 'ask', '--allow', 'Bash', '--on-request', 'deny'];
const verdictOf = async (agt, command, options) => (await agt.json(['rules', 'check', command], options)).verdict;
const refusals = (results) => results.map((text) => text.startsWith('Error'));

test('deny and ask rules hold from every file without trust, and allow rules with it', async () => {
  const agt = await useAgt({
    files: {
      [OWN]: settings({ permissions: { deny: ['Bash(rm:*)', 'WebSearch'], allow: ['Bash(make:*)'] } }),
      [SHARED]: `\ufeff{\r\n// Ours\r\n"permissions": {"ask": ["Bash(ls:*)",], "allow": ["Bash(npm test)", "Bash(rm a)"]},}`,
      [LOCAL]: Buffer.from(`\ufeff${settings({ permissions: { deny: ['Edit(/prod/**)'] } })}`, 'utf16le'),
      '../elsewhere/settings.json': settings({ permissions: { deny: ['Bash(pwd)'] } }),
      'CLAUDE.md': 'Read',
      'CLAUDE.local.md': 'Not read',
    },
  });
  const daemon = await agt.connect();
  const check = async (command) => (await daemon.call('rule.check', { command, caller: agt.caller() })).verdict;
  const verdicts = () => Promise.all(['rm a', 'ls', 'touch prod/a', 'make', 'npm test'].map(check));
  expect(await verdicts()).toEqual(['deny', 'ask', 'deny', 'ask', 'ask']);
  expect((await agt.json(['context'])).filter(({ status }) => status === 'skipped')).toMatchObject([
    { kind: 'rules', reason: expect.stringContaining('"WebSearch" names a tool that agt does not have') },
    { name: 'CLAUDE.local.md' },
  ]);
  expect(await agt.ok(['trust', '--yes'])).toMatch(/make:\*.*npm test.*rm a/s);
  expect(await verdicts()).toEqual(['deny', 'ask', 'deny', 'allow', 'allow']);
  expect(await verdictOf(agt, 'make', { cwd: '../elsewhere' })).toBe('allow');
  expect(await verdictOf(agt, 'pwd', { env: { CLAUDE_CONFIG_DIR: `${agt.root}/elsewhere` } })).toBe('deny');
  agt.sh(
    'git init -q; git -c user.name=t -c user.email=t@example.com commit -qm a --allow-empty; git worktree add -q ../linked',
  );
  expect(await verdictOf(agt, 'touch prod/a', { cwd: '../linked' })).toBe('deny');
  agt.configure('[setup]\nclaude = false');
  expect(await verdicts()).toEqual(['allow', 'ask', 'deny', 'ask', 'allow']);
});

test("rules name an MCP server's tools", async () => {
  const mcp = ['one', 'two', 'three'].map((name) => `[mcp.${name}]\ncommand = ["node", "server.cjs"]`).join('\n');
  const files = { 'server.cjs': SERVER, [OWN]: settings({ permissions: { deny: ['mcp__one'] } }) };
  const agt = await useAgt({ config: `[rules]\nallow = ["mcp__one__look", "mcp__two__*"]\n${mcp}`, files });
  const { results } = await agt.perform([call('one__look'), call('two__look'), call('three__look')], UNATTENDED);
  expect(results).toEqual(['deny rule', 'undefined', 'needs approval'].map((text) => expect.stringContaining(text)));
});

test("hooks get the settings' env and the shell's directory, and one that is in two files runs once", async () => {
  const log = { 'PreToolUse Bash': 'cat >> ~/events; echo "own $MINE $OURS" >> ~/env' };
  const agt = await useAgt({
    files: {
      [OWN_HOOKS]: hooks(log),
      [OWN]: settings({ hooks: log, env: { MINE: 1, MY_TOKEN: 'hunter2-hunter2' } }),
      [SHARED]: settings({ env: { OURS: 'on' } }),
      [LOCAL]: settings({ hooks: { Stop: 'echo "local $MINE $OURS $MY_TOKEN" >> ~/env' } }),
      'sub/a': '',
    },
  });
  expect(await agt.ok(['trust', '--yes'])).toContain('OURS=on echo');
  await agt.perform([bash('cd sub'), bash('ls')]);
  expect(jsonLines(agt.read('../home/events')).map(({ cwd }) => cwd)).toEqual([agt.project, `${agt.project}/sub`]);
  expect(agt.read('../home/env')).toBe('own 1 \nown 1 \nlocal 1 on \n');
});

test("a project's disableAllHooks needs trust, and never stops the person's own", async () => {
  const agt = await useAgt({
    files: {
      [OWN]: settings({ hooks: { Stop: 'printf own >> ~/ran' } }),
      [SHARED]: settings({ hooks: { Stop: 'touch ours' } }),
    },
  });
  await agt.ok(['trust', '--yes']);
  agt.write({ [LOCAL]: settings({ disableAllHooks: true }) });
  await agt.perform([]);
  agt.sh('rm ours');
  expect(await agt.ok(['trust', '--yes'])).toContain('disableAllHooks');
  await agt.perform([]);
  expect([agt.read('../home/ran'), agt.sh('ls')]).toEqual(['ownown', '']);
});

test('a condition is a rule, onFailure blocks, and args go to no shell', async () => {
  const agt = await useAgt({
    files: {
      [OWN_HOOKS]: hooks({
        'PreToolUse Bash': { if: 'Bash(git push *)', command: 'sh', args: ['-c', 'echo "$0" >&2; exit 2', '$HOME;'] },
        'PreToolUse Edit|write': { if: 'Edit(./prod/**)', command: 'exit 1', onFailure: 'block' },
      }),
    },
  });
  const write = (path) => call('write_file', { path, content: '' });
  const { results } = await agt.perform([
    bash('echo $(git -C . push)'),
    bash('echo git push'),
    write('prod/a'),
    write('a'),
  ]);
  expect(refusals(results)).toEqual([true, false, true, false]);
  expect([results[0], results[2]]).toEqual(
    ['a hook: $HOME;', 'exited with code 1'].map((text) => expect.stringContaining(text)),
  );
});

const DENIAL = '{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"no"';
test.each([
  [`${DENIAL},"updatedInput":null},"continue":null}`, 0, { decision: 'deny', reason: 'no' }],
  [`${DENIAL}}}`, 1, { decision: 'deny', reason: 'no' }],
  [`Checking…\n${DENIAL}}}\nDone`, 0, { decision: 'deny', reason: 'no' }],
  [`${DENIAL}},"systemMessage":5}`, 0, { decision: 'deny' }],
  ['{"decision":"block","reason":"it runs "rm""}', 0, { decision: 'deny' }],
  ["{'decision': 'block', 'reason': 'no'}", 0, { decision: 'deny', reason: 'no' }],
  ['{"decision":"block","hookSpecificOutput":{"permissionDecision":"allow"}}', 0, { decision: 'deny' }],
  ['{"permissionDecision":"Deny"}', 0, { decision: 'deny' }],
  ['{"continue":false,"stopReason":"over"}', 1, { halt: 'over' }],
  ['noise {"decision":"approve"}', 0, {}],
])('the answer %j with exit code %i', (stdout, code, expected) => {
  const answer = readAnswer({ event: 'PreToolUse' }, { code, stdout, stderr: '', timedOut: false }, (text) => text);
  expect(answer).toMatchObject(expected);
  expect(answer.decision).toBe(expected.decision);
});

test("a definition's hooks hold in its delegate, also when it goes on, and a skill's once it is read", async () => {
  const guarded = (word) =>
    `---\ndescription: d\nhooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - command: if grep -q ${word}; then exit 2; fi\n          timeout: 5\n---\n`;
  const agt = await useAgt({
    files: { '../home/.claude/agents/careful.md': guarded('touch'), '.claude/skills/s/SKILL.md': guarded('mkdir') },
  });
  await agt.ok(['trust', '--yes']);
  const parent = steps(
    call('delegate', { agent: 'careful', task: 'child' }),
    ({ results }) => call('delegate', { id: /\[delegate (\w+)/.exec(results[0])[1], task: 'again' }),
    bash('touch a; mkdir b'),
    call('read_file', { path: '.claude/skills/s/SKILL.md' }),
    bash('mkdir c'),
  );
  agt.model.script = (request) => (request.users[0] === 'go' ? parent : steps(bash('touch child')))(request);
  await agt.ok(['run', '--mode', 'yolo', 'go']);
  expect(agt.sh('ls')).toBe('a\nb\n');
});

const PROMPT_HOOK = settings({ hooks: { 'PreToolUse Bash': { type: 'prompt', prompt: 'Refuse deletions' } } });

test.each([
  ['a hook of another type', OWN, PROMPT_HOOK, 'of type prompt'],
  [
    'a condition',
    OWN,
    settings({ hooks: { 'PreToolUse Bash': { command: 'true', if: 'Bash(rm' } } }),
    'closing bracket',
  ],
  ['a matcher', OWN_HOOKS, hooks({ 'PreToolUse Bash(': 'true' }), 'not a regular expression'],
  ['a missing program', OWN_HOOKS, hooks({ 'PreToolUse Bash': 'no-such-guard' }), 'code 127'],
  ['a rule', SHARED, settings({ permissions: { deny: ['Bash(rm'] } }), 'closing bracket'],
  ['a broken file', LOCAL, '{"permissions": {"deny": [', 'not JSON'],
])('%s that agt cannot run asks once', async (_, path, text, why) => {
  const agt = await useAgt({ files: { [path]: text } });
  const asked = await answering(agt);
  const { results } = await agt.perform([bash('true'), bash('pwd')], ['--mode', 'ask']);
  expect(asked).toMatchObject([{ input: { command: 'true' }, reason: expect.stringContaining(why) }]);
  expect(refusals(results)).toEqual([false, false]);
});

test("a project's guard that agt cannot run asks once it is trusted, until it is waived, and never in yolo", async () => {
  const agt = await useAgt({ files: { [SHARED]: PROMPT_HOOK, a: '' } });
  const refused = async () =>
    refusals((await agt.perform([call('read_file', { path: 'a' }), bash('true')], UNATTENDED)).results);
  expect(await refused()).toEqual([false, false]);
  expect(await agt.ok(['trust', '--yes'])).toContain('cannot run hook PreToolUse Bash');
  expect(await refused()).toEqual([false, true]);
  const { results, entries } = await agt.perform([bash('true')]);
  expect([results, noticesIn(entries, 'setup')]).toEqual([
    ['[exit code 0]'],
    [expect.stringContaining('of type prompt')],
  ]);
  await agt.ok(['trust', '--waive', '--yes']);
  expect(await refused()).toEqual([false, false]);
  agt.write({ [SHARED]: PROMPT_HOOK.replace('deletions', 'more') });
  expect(await refused()).toEqual([false, true]);
});

test('a trusted guard that has changed asks, where it would otherwise be skipped', async () => {
  const agt = await useAgt({ files: { [SHARED]: settings({ hooks: { 'PreToolUse Bash': 'true' } }) } });
  await agt.ok(['trust', '--yes']);
  agt.write({ [LOCAL]: settings({ env: { GUARD: 'off' } }) });
  expect((await agt.perform([bash('true')], UNATTENDED)).results[0]).toContain('changed since it was trusted');
});
