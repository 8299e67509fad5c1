import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bash, call, steps } from '../support/model.ts';
import { isAlive } from '../support/process.ts';
import { dialects, MODULES, withRealAgents } from './support.ts';

const resultsOf = async (agt) => (await agt.log('c')).filter(({ type }) => type === 'tool_result');

describe.each(Object.entries(dialects))('%s', (name, { run, write, terminal }) => {
  const start = (mode, ...flags) => ['run', '-n', 'c', '-m', `agent/${name}`, '--mode', mode, ...flags, 'first task'];

  test('a command and an edit are approved, logged and undone', async () => {
    const agt = await withRealAgents();
    agt.plan(name, run('echo $((6*7)) | tee made.txt', true), write(join(agt.project, 'b.txt'), 'written\n'));
    await agt.ok(start('ask', '-d'));
    const command = await agt.request();
    expect(command.input.command).toContain('tee made.txt');
    await agt.ok(['approve', command.id]);
    const edit = await agt.request(({ id }) => id !== command.id);
    expect(edit.diff).toContain('+written');
    await agt.ok(['approve', edit.id]);
    await agt.ok(['wait', 'c']);

    expect(await resultsOf(agt)).toMatchObject([
      { text: expect.stringContaining('42'), error: false },
      { diff: expect.stringContaining('+written'), error: false },
    ]);
    expect((await agt.log('c')).at(-1).text).toMatch(/All done\.$/);
    expect((await agt.json(['ls']))[0].usage.output).toBeGreaterThan(0);
    expect((await agt.json(['undo', 'c'])).files).toEqual(['b.txt', 'made.txt']);
  });

  test('a refusal reaches its model, with the reason', async () => {
    const agt = await withRealAgents();
    agt.plan(name, run('rm a.txt', true));
    await agt.ok(start('ask', '-d'));
    await agt.ok(['deny', (await agt.request()).id, 'that one is precious']);
    await agt.ok(['wait', 'c']);
    expect(agt.lastRequest(name)).toContain('that one is precious');
    expect(agt.read('a.txt')).toBe('a\n');
  });

  test('stop ends its command, and its own session is resumed after a crash', async () => {
    const agt = await withRealAgents();
    agt.plan(name, run('echo ran >>count; echo $$ >pid; sleep 600'));
    await agt.ok(start('yolo', '-d'));
    await expect.poll(() => agt.sh('cat pid 2>/dev/null || true')).toMatch(/\d\n/);
    await agt.ok(['stop', 'c']);
    expect(isAlive(Number(agt.read('pid')))).toBe(false);

    agt.plan(name, run('echo ran >>count; echo $$ >second; sleep 600'));
    await agt.ok(['send', 'c', '-d', 'second task']);
    await expect.poll(() => agt.sh('cat second 2>/dev/null || true')).toMatch(/\d\n/);
    await agt.crash('daemon', 'host');
    expect(await agt.ok(['resume', 'c'])).toMatch(/All done\.$/);
    expect(agt.lastRequest(name)).toMatch(/first task.*second task.*interrupted/s);
    expect(agt.lastRequest(name)).not.toContain('<history>');
    expect([agt.read('count'), isAlive(Number(agt.read('second')))]).toEqual(['ran\nran\n', false]);
  });

  test('in auto it works in the sandbox, and goes on there', async () => {
    const agt = await withRealAgents();
    agt.plan(name, run('touch made.txt ~/escaped; true'));
    expect(await agt.ok(start('auto'))).toMatch(/All done\.$/);
    expect([existsSync(join(agt.project, 'made.txt')), existsSync(join(agt.home, 'escaped'))]).toEqual([true, false]);
    const [{ usage }] = await agt.json(['ls']);
    agt.plan(name, run('true'));
    await agt.ok(['send', 'c', 'second task']);
    expect(agt.lastRequest(name)).toMatch(/first task.*second task/s);
    expect(agt.lastRequest(name)).not.toContain('<history>');
    expect((await agt.json(['ls']))[0].usage.cost ?? 0).toBeCloseTo(2 * usage.cost, 6);
  });

  test("with terminals = true its commands run in agt's", async () => {
    const agt = await withRealAgents({ config: `[agents.${name}]\nterminals = true` });
    agt.plan(name, terminal('echo in-$((1+1))'));
    await agt.ok(start('yolo'));
    expect(await resultsOf(agt)).toMatchObject([{ text: 'in-2\n[exit code 0]' }]);
    expect(agt.lastRequest(name)).not.toContain(`"name":"${run('').name}"`);
  });
});

test("two of them race agt's own loop, and the one that passes is picked", async () => {
  const agt = await withRealAgents({ script: steps(bash('echo wrong >a.txt')) });
  agt.plan('claude', dialects.claude.run('echo right >a.txt; seq 9 >more.txt'));
  agt.plan('codex', dialects.codex.run('echo right >a.txt'));
  const models = ['agent/claude', 'agent/codex', 'test/a'].flatMap((model) => ['-m', model]);
  const printed = await agt.ok([
    'race',
    'fix it',
    ...models,
    '--mode',
    'auto',
    '--check',
    'grep right a.txt',
    '--pick',
  ]);
  expect(printed).toMatch(/agent\/claude.*pass/);
  expect(agt.sh('git status --short; cat a.txt')).toBe(' M a.txt\nright\n');
});

test('acpx drives agt acp through an approved edit', async () => {
  const agt = await withRealAgents({
    script: steps(call('read_file', { path: 'a.txt' }), call('edit_file', { path: 'a.txt', old: 'a', new: 'b' })),
  });
  const args = ['--agent', 'agt acp', '--approve-all', '--format', 'json', 'exec', 'go'];
  const { code, stdout } = await agt.run(args, { cli: join(MODULES, '.bin/acpx') });
  expect([code, agt.read('a.txt')]).toEqual([0, 'b\n']);
  expect(stdout).toMatch(/session\/request_permission.*"type":"diff".*"stopReason":"end_turn"/s);
});
