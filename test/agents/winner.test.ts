import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { call, gate } from '../support/model.ts';
import { withAgent } from './support.ts';

const contents = { short: 'ok\n', long: 'ok\nand more\n', wrong: 'no\n' };
const race = (models, ...flags) => [
  'race',
  '-n',
  'r',
  '--mode',
  'yolo',
  '--check',
  'grep -q ok out',
  ...models.flatMap((name) => ['-m', `test/${name}`]),
  ...flags,
  'the task',
];
const contestant = ({ model, step }) =>
  step === 0 ? call('write_file', { path: 'out', content: contents[model] }) : 'Done';
const files = { 'a.txt': 'a' };

/** It likes the long one. */
function judge({ users: [text] }) {
  const solutions = [...text.matchAll(/<solution name="(\w)">(.*?)<\/solution>/gs)].sort(
    (a, b) => b[2].length - a[2].length,
  );
  return JSON.stringify({ ranking: solutions.map(([, solution], at) => ({ solution, verdict: `Place ${at + 1}` })) });
}

test('--pick takes the smallest diff that passes, and nothing if none does', async () => {
  const agt = await useAgt({ script: contestant, files });
  expect(await agt.run(race(['wrong', 'wrong'], '--pick'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Nothing was picked'),
  });
  await agt.ok(['rm', '-f', 'r']);
  expect((await agt.json(race(['wrong', 'long', 'short'], '--pick'))).map(({ role }) => role)).toEqual([
    'copy',
    'copy',
    'picked',
  ]);
  expect(agt.read('out')).toBe(contents.short);
});

test('the judge reads those that pass, unnamed and in any order, is paid for, and has its choice picked', async () => {
  const prices = ['short', 'long', 'wrong', 'judge'].map(
    (name) => `[models."test/${name}"]\ninput_price = ${name === 'judge' ? 1000 : 0}\noutput_price = 0`,
  );
  const agt = await useAgt({
    script: (request) => (request.model === 'judge' ? judge(request) : contestant(request)),
    files,
    config: prices.join('\n'),
  });
  const rows = await agt.json(race(['short', 'wrong', 'long'], '--judge', 'test/judge', '--pick'));
  expect(rows).toMatchObject([
    { rank: 2 },
    { rank: null, verdict: null },
    { rank: 1, verdict: 'Place 1', role: 'picked' },
  ]);
  expect(agt.read('out')).toBe(contents.long);
  expect((await agt.json(['ls']))[0].usage.cost).toBeCloseTo(0.1);
  const [text] = agt.model.requests.at(-1).users;
  expect(text).toContain('the task');
  expect(text).not.toMatch(new RegExp(`\\+no|test/|${rows[0].id}`));

  await agt.ok(['undo', rows[2].id]);
  const daemon = await agt.connect();
  const firsts = new Set();
  while (firsts.size < 2) {
    await daemon.call('workspace.judge', {
      conversation: 'r',
      among: [rows[0].id, rows[2].id],
      model: 'test/judge',
      caller: agt.caller(),
    });
    firsts.add(/"A">.*and more.*"B"/s.test(agt.model.requests.at(-1).users[0]));
  }
  expect(await agt.ok(['compare', 'r', '--judge', 'test/judge'])).toMatch(/RANK.*1\. \w+ Place 1/s);
});

test.each([['I like them all'], [{ status: 400 }]])('a judge that answers %j picks nothing', async (answer) => {
  const agt = await useAgt({ script: (request) => (request.model === 'judge' ? answer : contestant(request)), files });
  expect(await agt.run(race(['short', 'short'], '--judge', 'test/judge', '--pick'))).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('pass'),
  });
  expect(() => agt.read('out')).toThrow('ENOENT');
});

test('a judge that cannot be used is refused before the race', async () => {
  const agt = await useAgt({ files });
  for (const name of ['nobody/x', 'agent/claude'])
    expect((await agt.run(race(['short'], '--judge', name))).code).toBe(2);
  expect(await agt.json(['ls'])).toEqual([]);
});

test('--first stops the others once one passes, and not when one merely ends', async () => {
  const wrongHasEnded = gate();
  const script = (request) =>
    request.model === 'long'
      ? new Promise(() => {})
      : request.model === 'short'
        ? wrongHasEnded.opened.then(() => contestant(request))
        : contestant(request);
  const agt = await useAgt({ script, files });
  const racing = agt.json(race(['wrong', 'long', 'short'], '--first'));
  await expect.poll(async () => (await agt.run(['compare', 'r'])).stdout).toContain('fail (1)');
  wrongHasEnded.open();
  expect((await racing).map(({ status }) => status)).toEqual(['done', 'stopped', 'done']);
});

test('an outside agent races a model, in a copy of its own', async () => {
  const agt = await withAgent({ script: contestant });
  const rows = await agt.json([
    'race',
    '--mode',
    'auto',
    '-m',
    'agent/claude',
    '-m',
    'test/wrong',
    '--check',
    'grep -q ok out',
    '--pick',
    'do run echo ok >out',
  ]);
  expect(rows).toMatchObject([{ model: 'agent/claude', check: 0, role: 'picked', files: 1 }, { check: 1 }]);
  expect(agt.read('out')).toBe('ok\n');
});

test('--atif gives each response a step, with its calls, their results and its delegates', async () => {
  const agt = await useAgt({
    script: ({ users, step }) => (users[0] === 'go' && step === 0 ? call('delegate', { task: 'help' }) : 'Done'),
  });
  await agt.ok(['run', 'go']);
  const trajectory = JSON.parse(await agt.ok(['log', '--atif']));
  const [{ tool_call_id }] = trajectory.steps[1].tool_calls;
  expect(trajectory).toMatchObject({
    schema_version: 'ATIF-v1.8',
    agent: { name: 'agt', model_name: 'test/a' },
    steps: [
      { step_id: 1, source: 'user', message: 'go' },
      {
        step_id: 2,
        source: 'agent',
        metrics: { prompt_tokens: 100 },
        observation: { results: [{ source_call_id: tool_call_id }] },
      },
      { step_id: 3, source: 'agent', message: 'Done' },
    ],
    final_metrics: { total_prompt_tokens: 300 },
    subagent_trajectories: [{ steps: [{ message: 'help' }, { message: 'Done' }] }],
  });
});
