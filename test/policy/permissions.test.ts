import { expect, test } from 'vitest';
import { answering } from '../sandbox/internet.ts';
import { useAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';

const UNATTENDED = ['--mode', 'ask', '--on-request', 'deny'];

test('--always suggests a test runner with any arguments, and never a bare interpreter', async () => {
  const agt = await useAgt();
  const asked = await answering(agt, () => ['deny']);
  const runners = [
    'node --test',
    'python -m pytest',
    '.venv/bin/pytest',
    '.venv/bin/python3.12 -m pytest',
    'npx vitest',
    'uv run pytest',
    'go test',
  ];
  const others = ['node script.js', 'python -m http.server', 'go testx a', 'uv run a.py', 'node'];
  await agt.perform(
    [...runners.map((runner) => bash(`${runner} a`)), ...others.map((other) => bash(other))],
    ['--mode', 'ask'],
  );
  expect(asked.map(({ always }) => always?.split(', in ')[0])).toEqual([
    ...runners.map((runner) => `\`${runner}\` with any arguments`),
    ...others.slice(0, -1).map((other) => `exactly \`${other}\``),
    undefined,
  ]);
});

test("--rule saves the person's own prefixes, which must cover the command", async () => {
  const agt = await useAgt({ script: steps(bash('touch -c a && mkdir -p b')) });
  const id = await agt.ok(['run', '-d', 'go']);
  const approve = async (...rules) =>
    agt.run(['approve', (await agt.request()).id, '--always', ...rules.flatMap((rule) => ['--rule', rule])]);
  expect(await approve('tou', 'mkdir')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"tou" does not cover'),
  });
  expect(await approve('touch')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No rule covers `mkdir -p b`'),
  });
  expect(await approve('touch -c', 'mkdir')).toMatchObject({ code: 0 });
  await agt.ok(['wait', id]);
  const { results } = await agt.perform([bash('mkdir c; touch -c d'), bash('touch e')], UNATTENDED);
  expect(results).toEqual(['[exit code 0]', expect.stringContaining('needs approval')]);
});

test('at a prompt, the rule can be edited before it is saved', async () => {
  const agt = await useAgt({ script: steps(bash('touch a')) });
  const tty = agt.tty(['run', 'go']);
  await tty.until('[e]dit the rule');
  tty.type('e');
  await tty.until('begin: touch a');
  tty.type('\x7f\x7f\r');
  await tty.exited;
  expect(await agt.json(['rules', 'ls'])).toMatchObject([{ rule: 'touch', exact: false }]);
});

test('a deny rule catches other spellings of its options', async () => {
  const agt = await useAgt({ config: '[rules]\ndeny = ["rm -rf", "git push --force"]' });
  const verdicts = (...commands) =>
    Promise.all(commands.map(async (each) => (await agt.json(['rules', 'check', each])).verdict));
  expect(new Set(await verdicts('rm -Rf x', 'rm --recursive --force x', 'rm -R x --for', 'git push -f'))).toEqual(
    new Set(['deny']),
  );
  expect(new Set(await verdicts('rm -R x', 'rm --force x', 'git push --follow-tags'))).toEqual(new Set(['ask']));
});

test('--allow and --add-dir hold for the conversation, its delegates and its forks, and for no other', async () => {
  const agt = await useAgt({ files: { '../home/lib/f': 'text', '../home/lib/.env': 'A=1' } });
  const work = [bash('touch a'), bash('cat ~/lib/f'), bash('cat ~/lib/.env'), call('read_file', { path: '~/lib/f' })];
  const allowed = async (id) =>
    (await agt.log(id))
      .filter(({ type }) => type === 'tool_result')
      .slice(-4)
      .map(({ error }) => !error);
  agt.model.script = (request) =>
    (request.users.at(-1).endsWith('delegate') ? steps(call('delegate', { task: 'work' })) : steps(...work))(request);
  await agt.ok(['run', '-n', 'top', ...UNATTENDED, '--allow', 'touch', '--add-dir', '~/lib', 'delegate']);
  await agt.ok(['send', 'top', '--on-request', 'deny', 'work']);
  await agt.ok(['fork', 'top', '--on-request', 'deny', '-p', 'work']);
  const family = await agt.json(['ls', '--all']);
  expect(family).toHaveLength(3);
  for (const { id } of family) expect(await allowed(id)).toEqual([true, true, false, true]);
  await agt.ok(['run', '-n', 'other', ...UNATTENDED, 'work']);
  expect(await allowed('other')).toEqual([false, false, false, false]);
});

test('an agent cannot start a run with more than it has', async () => {
  const agt = await useAgt();
  const flags = ['--allow rm', '--allow-host a.test', '--add-dir /usr'];
  const { results } = await agt.perform(
    flags.map((flag) => bash(`agt run -d ${flag} go`)),
    [...UNATTENDED, '--allow', 'agt run'],
  );
  for (const result of results) expect(result).toMatch(/than the agent has is refused/);
});

test.each([
  [['--allow', 'a && b'], 'first words of one command'],
  [['--allow-host', 'https://a.test/'], 'without http://'],
  [['--add-dir', 'missing'], 'is not one'],
])('%j is refused', async (flags, cause) => {
  const agt = await useAgt();
  expect(await agt.run(['run', ...flags, 'go'])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test('plan mode changes nothing, whatever is allowed, and tells the model to plan', async () => {
  const agt = await useAgt();
  const { results } = await agt.perform(
    [bash('touch a'), call('write_file', { path: 'b', content: '' }), bash('ls')],
    ['--mode', 'plan', '--allow', 'touch'],
  );
  expect(results).toEqual([
    expect.stringContaining('Denied by plan mode'),
    expect.stringContaining('Denied by plan mode'),
    '[exit code 0]',
  ]);
  expect(JSON.stringify(agt.model.requests[0].body)).toContain('answer with a plan');
});
