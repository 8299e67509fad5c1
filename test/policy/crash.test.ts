import { afterAll, expect, test } from 'vitest';
import { createAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { begin } from './runs.ts';

const agt = await createAgt({ files: { 'a.txt': 'one\n' } });
afterAll(() => agt.close());

test("an approval outlives a reboot, and answering it resumes the run with the caller's keys", async () => {
  const run = await begin(agt, [bash('echo ran >> count')]);
  const request = await run.request();
  await agt.crash('daemon', 'host');
  expect(await agt.json(['pending'])).toEqual([request]);

  const keyless = await agt.run(['approve', request.id], { env: { TEST_KEY: undefined } });
  expect(keyless.stderr).toContain('TEST_KEY');
  await agt.ok(['approve', request.id], { env: { TEST_KEY: 'a-newer-key-0123456789' } });
  await run.results();
  expect(agt.read('count')).toBe('ran\n');
  expect(agt.model.requests.at(-1).headers.authorization).toBe('Bearer a-newer-key-0123456789');
});

test('a resumed run waits on the same request, and a file that changed meanwhile is left alone', async () => {
  const run = await begin(agt, [call('edit_file', { path: 'a.txt', old: 'one', new: 'two' })]);
  const { id } = await run.request();
  await agt.ok(['daemon', 'restart']);
  expect(await agt.json(['pending'])).toMatchObject([{ id }]);
  await agt.crash('daemon');
  agt.write({ 'a.txt': 'one\nmine\n' });
  await agt.ok(['approve', id]);
  expect(await run.results()).toEqual([expect.stringMatching(/^Error: .*changed/)]);
  expect(agt.read('a.txt')).toBe('one\nmine\n');
});

test("denying a delegate's request resumes its parent too", async () => {
  const [parent, child] = [
    steps(call('delegate', { task: 'subtask' })),
    steps(bash('touch x'), ({ results }) => results[0]),
  ];
  agt.model.script = (request) => (request.users[0].includes('subtask') ? child : parent)(request);
  const id = await agt.ok(['run', '-d', 'go']);
  const request = await agt.request();
  await agt.crash('daemon');
  await agt.ok(['deny', request.id, 'not after a crash']);
  await agt.ok(['wait', id]);
  expect((await agt.log(id)).find(({ type }) => type === 'tool_result').text).toContain('not after a crash');
});

test('requests for keystrokes and secrets lapse', async () => {
  const typing = await begin(agt, [call('write_terminal', { input: 'ls\n' })]);
  const keys = await typing.request();
  const asking = await begin(agt, [bash('read -rsp "Password: "')]);
  await agt.ok(['approve', (await asking.request()).id]);
  await asking.request();
  await agt.crash('daemon');
  expect(await agt.json(['pending'])).toEqual([]);
  expect((await agt.run(['approve', keys.id])).stderr).toContain('has lapsed');
});
