import { existsSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { createAgt } from '../support/agt.ts';
import { bash, call } from '../support/model.ts';
import { begin } from './runs.ts';

const agt = await createAgt({ env: { USER: 'tester' }, files: { 'a.txt': 'one\ntwo\n' } });
afterAll(() => agt.close());

const exists = (path) => existsSync(`${agt.project}/${path}`);

test('a request is listed whole, with controls made visible, and runs once approved', async () => {
  const command = `touch whole # \x1b[2K\r\u202e\n${'echo padding\n'.repeat(200)}echo last`;
  const run = await begin(agt, [bash(command)]);
  const { id } = await run.request();
  expect(await agt.json(['pending'])).toMatchObject([
    {
      id,
      conversation: run.id,
      kind: 'approval',
      tool: 'bash',
      input: { command },
      cwd: agt.project,
      reason: expect.any(String),
    },
  ]);
  const shown = await agt.ok(['pending']);
  for (const part of ['touch whole # ^[[2K^M\\u202e', 'echo last', agt.project, `agt approve ${id}`])
    expect(shown).toContain(part);
  expect(exists('whole')).toBe(false);

  await agt.ok(['approve', id.slice(0, 5)]);
  await run.results();
  expect(exists('whole')).toBe(true);
  expect(await run.entries('approval')).toMatchObject([{ decision: 'allow', by: 'a person (tester)', request: id }]);
  expect(await agt.json(['pending'])).toEqual([]);
});

test('the model gets the reason for a denial, and goes on', async () => {
  const run = await begin(agt, [bash('touch denied'), bash('echo next')]);
  await agt.ok(['deny', (await run.request()).id, 'use', 'the other folder']);
  expect(await run.results()).toEqual([expect.stringMatching(/^Error: .*use the other folder/), 'next\n[exit code 0]']);
  expect(exists('denied')).toBe(false);
});

test('of several answers at once the first wins, and the others are told', async () => {
  const run = await begin(agt, [bash('echo ran >> once')]);
  const { id } = await run.request();
  const answers = await Promise.all([1, 2, 3].map(() => agt.run(['approve', id])));
  expect(answers.map(({ code }) => code).sort()).toEqual([0, 1, 1]);
  expect((await agt.run(['deny', id])).stderr).toContain('already approved by a person (tester)');
  await run.results();
  expect(agt.read('once')).toBe('ran\n');
});

test('bad answers say what to do', async () => {
  const run = await begin(agt, [bash('touch never')]);
  const { id } = await run.request();
  for (const args of [['approve'], ['approve', 'nosuch'], ['answer', id]]) {
    expect(await agt.run(args, { input: 'y\n' })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/agt (pending|approve)/),
    });
  }
  await agt.ok(['stop', run.id]);
  expect(await agt.run(['approve', id])).toMatchObject({ code: 1, stderr: expect.stringContaining('has lapsed') });
  expect(exists('never')).toBe(false);
});

test('an approval does not cover a file, directory or screen that has changed since', async () => {
  const run = await begin(agt, [
    call('edit_file', { path: 'a.txt', old: 'one', new: '1' }),
    bash('touch where'),
    call('write_terminal', { input: 'touch typed\n' }),
  ]);
  const edit = await run.request();
  agt.write({ 'a.txt': 'one\nmine\n', 'sub/x': '' });
  await agt.ok(['approve', edit.id]);
  for (const directory of ['sub', '..']) {
    const request = await run.request();
    await agt.ok(['term', 'send', run.id, `cd ${directory}; echo in-$PWD.\n`]);
    await expect
      .poll(() => agt.ok(['term', 'read', run.id]))
      .toContain(`in-${agt.project}${directory === 'sub' ? '/sub' : ''}.`);
    await agt.ok(['approve', request.id]);
  }
  expect(await run.results()).toEqual(Array(3).fill(expect.stringMatching(/^Error: .*changed/)));
  expect([agt.read('a.txt'), ...['where', 'sub/where', 'typed', 'sub/typed'].filter(exists)]).toEqual(['one\nmine\n']);
});

test('a change of mode settles an open request', async () => {
  const run = await begin(agt, [bash('touch loosened')]);
  await run.request();
  await agt.ok(['send', '-d', '--mode', 'yolo', run.id, 'go ahead']);
  await run.results();
  expect(exists('loosened')).toBe(true);
});

test('a secret reaches the program, and no file of agt or request to the model', async () => {
  const run = await begin(agt, [bash('read -rsp "Password: " pw; echo "got ${#pw}"')]);
  await agt.ok(['approve', (await run.request()).id]);
  const request = await run.request();
  expect(request).toMatchObject({ kind: 'secret', reason: expect.stringContaining('Password:') });
  expect((await agt.run(['approve', request.id])).stderr).toContain('agt answer');
  await agt.ok(['answer', request.id], { input: 'open-sesame\n' });
  expect((await run.results())[0]).toContain('got 11');
  expect(agt.sh(`grep -rlD skip open-sesame ${agt.paths.state} || true`)).toBe('');
  expect(agt.model.requests.filter(({ raw }) => raw.includes('open-sesame'))).toEqual([]);
});

test("an agent's terminal cannot answer requests or start a looser run", async () => {
  const waiting = await begin(agt, [bash('touch by-agent')]);
  const { id } = await waiting.request();
  const commands = [`approve ${id}`, `deny ${id}`, `answer ${id} </dev/null`].map((args) => bash(`agt ${args}`));
  const { results } = await agt.perform(commands);
  expect(results).toEqual(Array(3).fill(expect.stringMatching(/refused inside a terminal[\s\S]*code 1\]$/)));

  const run = await begin(agt, [bash('TEST_KEY=any agt run -d --mode yolo hello')]);
  await agt.ok(['approve', (await run.request()).id]);
  expect((await run.results())[0]).toMatch(/looser than ask/);
  expect(await agt.json(['pending'])).toMatchObject([{ id }]);
  await agt.ok(['stop', waiting.id]);
});

test('notify gets one argument, and no shell reads it', async ({ onTestFinished }) => {
  agt.configure(`notify = ["sh", "-c", 'echo "$# $1" >> ${agt.root}/notified', "sh"]`);
  onTestFinished(() => agt.configure(''));
  agt.write({ '../notified': '' });
  const run = await begin(agt, [bash(`echo $(touch ${agt.project}/by-notify)`)]);
  const { id } = await run.request();
  await expect.poll(() => agt.read('../notified')).toMatch(new RegExp(`^1 .*${id}.*\\$\\(touch`));
  await agt.ok(['deny', id]);
  await expect.poll(() => agt.read('../notified')).toContain(`1 ${run.id} done`);
  expect(exists('by-notify')).toBe(false);
});

test('a request to read names the file, and why it asks', async () => {
  const run = await begin(agt, [call('read_file', { path: '.env' })]);
  await run.request();
  expect(await agt.ok(['pending'])).toMatch(
    /asks to use read_file\n +path +\.env\n.*\n +why +\.env may hold secrets\n/,
  );
  await agt.ok(['stop', run.id]);
});
