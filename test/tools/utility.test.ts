import { expect, test } from 'vitest';
import { describeTime, zoneNamed } from '../../daemon/tools/utility/clock.ts';
import { KEY } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { sharedAgt } from './support.ts';

const agt = sharedAgt();

test('the calculator answers, refuses, and answers again', async () => {
  const expressions = ['2^100', '9^9^9', 42];
  const { results } = await agt.perform(expressions.map((expression) => call('calculator', { expression })));
  expect(results).toEqual(['1267650600228229401496703205376', expect.stringMatching(/^Error: .*too large/), '42']);
});

test.each([
  ['UTC', '2026-07-01T23:30:00+00:00 (Wednesday, UTC)'],
  ['Asia/Kolkata', '2026-07-02T05:00:00+05:30 (Thursday, Asia/Kolkata)'],
  ['new york', '2026-07-01T19:30:00-04:00 (Wednesday, America/New_York)'],
  ['UTC-3:30', '2026-07-01T20:00:00-03:30 (Wednesday, UTC-3:30)'],
])('the time in %s', (zone, expected) => {
  expect(describeTime(Date.UTC(2026, 6, 1, 23, 30), zoneNamed(zone))).toBe(expected);
});

test("the clock keeps the caller's zone, sleeps, and corrects a wrong one", async () => {
  const calls = [{}, { sleep: '1' }, { timezone: 'Europe/Pariss', sleep: 3600 }, { sleep: -1 }];
  const { results } = await agt.perform(
    calls.map((args) => call('clock', args)),
    [],
    { env: { TZ: 'Asia/Tokyo' } },
  );
  const [before, after] = results.map((text) => Date.parse(text.split(' ')[0]));
  expect(results[0]).toMatch(/\+09:00 \(\w+, Asia\/Tokyo\)$/);
  expect(after - before).toBeGreaterThanOrEqual(1000);
  expect(results.slice(2)).toEqual([
    expect.stringMatching(/^Error: .*Europe\/Paris,/),
    expect.stringMatching(/^Error: /),
  ]);
});

test.each([
  ['a stop', (id) => ['stop', id], /^Error: The run was stopped/],
  ['a message', (id) => ['send', id, 'wake up'], /\[woken by a message after \d+ of 3600 s]$/],
])('%s ends a sleep', async (_, command, expected) => {
  agt.model.script = steps(call('clock', { sleep: 3600 }));
  const run = agt.start(['run', '--json', 'go']);
  await run.until('"tool_call"');
  const [{ id }] = (await agt.json(['ls'])).filter(({ status }) => status === 'running');
  await agt.run(command(id));
  await run.done;
  expect((await agt.log(id)).find(({ type }) => type === 'tool_result').text).toMatch(expected);
});

test('show tells viewers of a terminal, or of a file that may be read', async () => {
  agt.write({ 'plan.md': `# Plan\r\n${KEY}\r\n`, '../home/diary': 'private' });
  const daemon = await agt.connect();
  const shown = [];
  daemon.on('show', (event) => shown.push(event));
  const watch = async () => {
    await daemon.call('conversation.watch', { conversation: 'showing' });
    return bash('pwd');
  };
  const wanted = [
    { path: 'plan.md' },
    { terminal: 'main' },
    { path: '~/diary' },
    { path: 'none' },
    { terminal: 'mian' },
  ];
  const { id, results } = await agt.perform(
    [watch, ...wanted.map((args) => call('show', args))],
    ['-n', 'showing', '--on-request', 'deny'],
  );
  await daemon.call('daemon.status', {});
  expect(shown).toEqual([
    { conversation: id, path: 'plan.md', text: '# Plan\n[agt:redacted]\n' },
    { conversation: id, terminal: 'main' },
  ]);
  expect(results.slice(3)).toEqual(
    ['approval', 'not exist', 'main'].map((text) => expect.stringMatching(`^Error: .*${text}`)),
  );
});

test('the file and utility tools cost little in each request', async () => {
  await agt.perform([], ['--tools', 'read_file,write_file,edit_file,calculator,clock,show']);
  const { tools } = agt.model.requests.at(-1).body;
  expect(tools).toHaveLength(6);
  expect(JSON.stringify(tools).length).toBeLessThan(1900);
  expect(JSON.stringify(tools)).not.toMatch(/sandbox/i);
});
