import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { bash, call, gate, steps } from '../support/model.ts';

const delegations = (tasks) => ({ calls: tasks.flatMap((task) => call('delegate', { task }).calls) });
/** One script for each first message; `*` for any other. */
const byTask = (scripts) => (request) => (scripts[request.users[0]] ?? scripts['*'])(request);
const relay = ({ results }) => results.join('|');
/** Delegates `x`, and from then on repeats what it last heard. */
const delegateOnce = ({ users, results }) => (results.length > 0 ? users.at(-1) : delegations(['x']));

test('delegates work at once, in fresh contexts, and only their answers enter the parent', async () => {
  const both = gate();
  const agt = await useAgt({
    script: byTask({
      go: steps(
        {
          calls: [...call('delegate', { task: 'x' }).calls, ...call('delegate', { task: 'y', model: 'test/b' }).calls],
        },
        relay,
      ),
      '*': steps(
        () => both.opened.then(() => bash('echo noise')),
        ({ users, model }) => `${users} on ${model}`,
      ),
    }),
  });
  const answer = agt.ok(['run', '--mode', 'yolo', '-n', 'boss', 'go']);
  await agt.model.requested(() => agt.model.requests.length === 3);
  both.open();
  expect(await answer).toMatch(/^x on a\n\[delegate \w+]\|y on b\n\[delegate \w+]$/);
  expect(agt.model.requests.at(-1).raw).not.toContain('noise');

  const [parent, ...children] = await agt.json(['ls']);
  expect(parent).toMatchObject({ name: 'boss', usage: { input: 600 } });
  expect(children).toMatchObject([{ parent: parent.id, mode: 'yolo' }, { parent: parent.id }]);
  expect(await agt.ok(['ls'])).toContain(`└ ${children[0].id}`);
  expect(await agt.ok(['log'])).toMatch(/^> go/);
  expect(await agt.json(['rm', 'boss'])).toHaveLength(3);
});

test('answers that come out of order are each shown under their own task', async () => {
  const slow = gate();
  const agt = await useAgt({
    script: byTask({ go: steps(delegations(['x', 'y'])), x: () => slow.opened.then(() => 'of x'), y: () => 'of y' }),
  });
  const run = agt.start(['run', 'go']);
  await run.until('of y');
  slow.open();
  const shown = /delegate y\n {2}of y\n.*\ndelegate x\n {2}of x\n/;
  expect((await run.done).stderr).toMatch(shown);
  expect(await agt.ok(['log'])).toMatch(shown);
});

test("a delegate's request reaches whoever follows the parent, and stopping the parent stops it", async () => {
  const agt = await useAgt({ script: byTask({ go: steps(delegations(['x'])), x: steps(bash('touch made')) }) });
  const run = agt.start(['run', '-n', 'boss', 'go']);
  await run.until(/agt approve \w+/);
  expect(await agt.json(['ls'])).toMatchObject([{ status: 'waiting' }, { status: 'waiting' }]);
  await agt.ok(['stop', 'boss']);
  expect(await agt.json(['ls'])).toMatchObject([{ status: 'stopped' }, { status: 'stopped' }]);
  expect(await agt.json(['pending'])).toEqual([]);
});

test.each([
  [['--mode', 'yolo'], /^\[exit code 0]\n\[delegate \w+]$/],
  [['--on-request', 'deny'], /^Error: .*--on-request deny/],
])("%j for the parent settles its delegate's request too", async (flags, result) => {
  const agt = await useAgt({
    script: byTask({ go: steps(delegations(['x']), relay), x: steps(bash('touch made'), relay) }),
  });
  await agt.ok(['run', '-d', 'go']);
  await agt.request();
  expect(await agt.ok(['resume', ...flags])).toMatch(result);
});

test('a restart and `resume --all` take in a delegate that a person carried on alone', async () => {
  const agt = await useAgt({ script: byTask({ go: steps(delegations(['x'])), x: () => 'ok' }) });
  await agt.ok(['run', 'go']);
  const [, { id }] = await agt.json(['ls']);
  agt.model.script = () => new Promise(() => {});
  await agt.ok(['send', '-d', id, 'more']);
  await agt.ok(['daemon', 'restart']);
  expect(await agt.json(['ls'])).toMatchObject([{ status: 'done' }, { status: 'running' }]);
  await agt.crash('daemon');
  expect(await agt.ok(['resume', '--all'])).toBe(id);
});

test("a delegate spends its parent's budget, and may not use a model without a price", async () => {
  const costly = { ...call('clock'), usage: { input: 1_000_000, output: 0 } };
  const agt = await useAgt({
    config: '[models."test/a"]\ninput_price = 1\noutput_price = 0',
    script: byTask({
      go: steps(call('delegate', { task: 'x', model: 'test/b' }), delegations(['x'])),
      x: () => costly,
    }),
  });
  expect((await agt.run(['run', '--budget', '1.5', 'go'])).code).toBe(3);
  expect(agt.model.requests[1].results[0]).toMatch(/^Error: A budget needs a price/);
  expect(agt.model.requests.filter(({ users }) => users[0] === 'x')).toHaveLength(2);
});

test('a delegate that the budget stops goes on with a higher one, and is not started again', async () => {
  const costly = { ...bash('echo once >> n'), usage: { input: 2_000_000, output: 0 } };
  const agt = await useAgt({
    config: '[models."test/a"]\ninput_price = 1\noutput_price = 0',
    script: byTask({ go: delegateOnce, x: steps(costly, '42') }),
  });
  expect((await agt.run(['run', '--mode', 'yolo', '--budget', '1', 'go'])).code).toBe(3);
  expect((await agt.run(['resume'])).code).toBe(3);
  expect(await agt.ok(['resume', '--budget', '5'])).toMatch(/From the delegate .*\n42$/);
  expect(await agt.json(['ls'])).toMatchObject([{ status: 'done' }, { status: 'done' }]);
  expect(agt.read('n')).toBe('once\n');
});

test("so does one that its parent's timeout stops", async () => {
  const held = gate();
  const agt = await useAgt({ script: byTask({ go: delegateOnce, x: () => held.opened.then(() => '42') }) });
  await agt.ok(['run', '-d', 'go']);
  await agt.model.requested(({ users }) => users[0] === 'x');
  expect((await agt.run(['resume', '--timeout', '0.01'])).code).toBe(3);
  expect(await agt.json(['ls'])).toMatchObject([{ status: 'stopped' }, { status: 'stopped' }]);
  held.open();
  expect(await agt.ok(['resume'])).toMatch(/From the delegate .*\n42$/);
  expect(await agt.json(['ls'])).toMatchObject([{ status: 'done' }, { status: 'done' }]);
});

test('delegates nest 3 deep', async () => {
  const agt = await useAgt({ script: steps(delegations(['deeper']), relay) });
  expect(await agt.ok(['run', 'go'])).toMatch(/^Error: Delegates nest at most 3 deep/);
  expect(await agt.json(['ls'])).toHaveLength(4);
});

test('at most 8 work at once', async () => {
  const agt = await useAgt({ script: byTask({ go: steps(delegations([...'123456789']), relay), '*': () => 'ok' }) });
  const results = (await agt.ok(['run', 'go'])).split('|');
  expect(results).toEqual([
    ...Array(8).fill(expect.stringMatching(/^ok\n\[delegate \w+]$/)),
    expect.stringMatching(/^Error: At most 8/),
  ]);
});

test('those that a restart carried on still count', async () => {
  const tasks = [...'12345678'];
  const parent = steps(delegations(tasks), delegations(['9']), ({ results }) => results.at(-1));
  const agt = await useAgt({ script: byTask({ go: parent, '*': () => new Promise(() => {}) }) });
  await agt.ok(['run', '-d', '-n', 'boss', 'go']);
  await agt.model.requested(() => agt.model.requests.length === 9);
  await agt.ok(['daemon', 'restart']);
  await agt.model.requested(() => agt.model.requests.length === 17);
  await agt.ok(['send', '-d', 'boss', 'one more']);
  const { results } = await agt.model.requested(({ step }) => step === 2);
  expect(results.at(-1)).toMatch(/^Error: At most 8/);
});

test('with `fork` the model starts a contestant, once a person agrees', async () => {
  const agt = await useAgt({
    files: { 'a.txt': 'a' },
    script: ({ model, users, step }) =>
      model === 'b'
        ? `rival of ${users[0]}`
        : step === 0
          ? call('delegate', { task: 'try', model: 'test/b', fork: true })
          : 'mine',
  });
  const answer = agt.ok(['run', 'go']);
  await agt.ok(['approve', (await agt.request()).id]);
  expect(await answer).toBe('mine');
  const [, fork] = await agt.json(['ls']);
  expect(fork.workspace).not.toBe(agt.project);
  await agt.ok(['wait', fork.id]);
  expect((await agt.log(fork.id)).at(-1).text).toBe('rival of go');
});

test('a restart carries a delegate on, and does not start another', async () => {
  const restarted = gate();
  const agt = await useAgt({
    script: byTask({ go: steps(delegations(['x']), relay), x: () => restarted.opened.then(() => 'child') }),
  });
  const run = agt.start(['run', 'go']);
  // Only a client that is already watching hears that the daemon will be back.
  await run.until('delegate x');
  await agt.model.requested(({ users }) => users[0] === 'x');
  await agt.ok(['daemon', 'restart']);
  restarted.open();
  expect(await run.done).toMatchObject({ code: 0, stdout: expect.stringMatching(/^child\n\[delegate \w+]\n$/) });
  expect(await agt.json(['ls'])).toHaveLength(2);
});
