import { afterAll, expect, test } from 'vitest';
import { bash, call, steps } from '../support/model.ts';
import { createProject } from './project.ts';
import { begin } from './runs.ts';

const agt = await createProject();
afterAll(() => agt.close());

async function always(command) {
  const run = await begin(agt, [bash(command)]);
  const printed = await agt.ok(['approve', (await run.request()).id, '--always']);
  await run.results();
  return { printed, id: run.id };
}

test('a task is saved as a prefix and anything else exactly, for this project, until it is removed', async () => {
  const { printed } = await always('cd src && git add a.ts | tail -1; touch "a b"; echo x >> log');
  expect(printed).toContain("`git add` with any arguments and exactly `touch 'a b'` and exactly `echo x >>log`");
  expect(await agt.misjudged('allow', ['git add .', 'touch a\\ b', 'echo x >> log'])).toEqual([]);
  expect(
    await agt.misjudged('ask', ['git reset', 'touch a b', "touch 'a b' c", 'echo x > log', 'git add . > x']),
  ).toEqual([]);
  expect(await agt.misjudged('ask', ['git add .'], agt.home)).toEqual([]);
  expect(await agt.runAll(['git add .'])).toEqual([expect.stringMatching(/^Error: Denied by read-only/)]);

  const saved = await agt.json(['rules', 'ls']);
  expect(saved.map(({ rule }) => rule)).toEqual(['git add', "touch 'a b'", 'echo x >>log']);
  expect(await agt.json(['rules', 'ls'], { cwd: agt.home })).toEqual([]);
  expect(await agt.ok(['rules', 'ls', '--all'], { cwd: agt.home })).toMatch(/git add +any/);
  expect((await agt.run(['rules', 'rm', 'git add', 'nosuch'])).code).toBe(2);
  await agt.ok(['rules', 'rm', 'git add', String(saved[1].id), String(saved[2].id)]);
  expect(await agt.misjudged('ask', ['git add .', 'touch a\\ b'])).toEqual([]);
});

test('no rule is saved for a bare interpreter, a wrapper, or a command that is not known in full', async () => {
  const commands = [
    'echo true | bash',
    'node - </dev/null',
    'ls | xargs true',
    'A=1 /usr/bin/env true',
    'true $RANDOM',
  ];
  for (const command of commands) expect((await always(command)).printed, command).toContain('Nothing was saved');
  expect(await agt.json(['rules', 'ls'])).toEqual([]);
});

test('a saved rule holds in a fork, and the transcript names it', async () => {
  const { id } = await always('touch forked');
  agt.model.script = steps(bash('touch forked'));
  const fork = await agt.ok(['fork', id, '--model', 'test/b', '-p', 'again', '--on-request', 'deny']);
  await agt.ok(['wait', fork]);
  const decision = (await agt.log(fork)).findLast(({ type }) => type === 'approval');
  expect(decision).toMatchObject({ decision: 'allow', by: 'the saved rule "touch forked"' });
});

test('a saved rule settles the other open requests that it covers', async () => {
  const first = await begin(agt, [bash('touch both')]);
  const { id } = await first.request();
  const second = await begin(agt, [bash('touch both')]);
  await second.request();
  await agt.ok(['approve', id, '--always']);
  expect([await first.results(), await second.results()]).toEqual([['[exit code 0]'], ['[exit code 0]']]);
});

test("for a file change it covers that conversation's further changes, and no more", async () => {
  const write = (path) => call('write_file', { path, content: 'new\n' });
  const run = await begin(agt, [write('one'), write('two'), write('../three'), bash('touch four')]);
  const first = await run.request();
  expect(first.diff).toContain('+new');
  expect(await agt.ok(['approve', first.id, '--always'])).toContain('file changes');
  const next = await run.request();
  expect(next.tool).toBe('bash');
  await agt.ok(['deny', next.id]);
  expect((await run.results()).map((text) => text.startsWith('Error:'))).toEqual([false, false, true, true]);
  expect((await agt.perform([write('five')], ['--on-request', 'deny'])).results[0]).toMatch(/^Error:/);
});

test('for keystrokes it covers that program until it exits', async () => {
  const type = (input) => call('write_terminal', { input });
  const run = await begin(agt, [
    bash('echo ready; cat'),
    type('one\n'),
    type('two\n'),
    type('\\u0004'),
    bash('cat'),
    type('three\n'),
  ]);
  const first = await run.request();
  expect(first).toMatchObject({ program: expect.stringContaining('cat'), screen: expect.stringContaining('ready') });
  expect(await agt.ok(['pending'])).toMatch(/ready[\s\S]*one⏎[\s\S]*program +cat/);
  expect(await agt.ok(['approve', first.id, '--always'])).toContain('until it exits');
  expect((await run.request()).input.input).toBe('three\n');
  await agt.ok(['stop', run.id]);
});
