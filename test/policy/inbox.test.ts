import { existsSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { createAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { begin } from './runs.ts';

const agt = await createAgt({ files: { 'a.txt': 'old\n' } });
afterAll(() => agt.close());

const asking = /Allow\? .*: ?$/;
const exists = (path) => existsSync(`${agt.project}/${path}`);

test('pending -f puts requests one by one, and moves on when one is answered elsewhere', async () => {
  const inbox = agt.tty(['pending', '-f'], { rows: 80 });
  const asked = (text) => inbox.until((screen) => screen.includes(text) && asking.test(screen.split(text).at(-1)));
  const run = await begin(agt, [
    call('edit_file', { path: 'a.txt', old: 'old', new: 'new' }),
    bash('touch elsewhere'),
    bash('touch refused'),
    bash('read -rsp "Password: " pw; echo "got ${#pw}"'),
  ]);
  await asked('+new');
  expect(inbox.raw).toContain('\x1b[32m+new');
  inbox.type('y');
  await asked('touch elsewhere');
  await agt.ok(['approve', (await run.request()).id]);
  await asked('touch refused');
  inbox.type('n');
  await inbox.until('Reason');
  inbox.type('not that\r');
  await asked('read -rsp');
  inbox.type('y');
  await inbox.until('Secret (hidden');
  inbox.type('sesame\r');

  const results = await run.results();
  expect(results.slice(2)).toEqual([expect.stringContaining('not that'), expect.stringContaining('got 6')]);
  expect([agt.read('a.txt'), exists('elsewhere'), exists('refused')]).toEqual(['new\n', true, false]);
  expect(inbox.raw).not.toContain('sesame');
  inbox.type('\x03');
  await inbox.exited;
});

test('approve without an id shows the oldest request and asks', async () => {
  const run = await begin(agt, [bash('touch oldest')]);
  await run.request();
  const tty = agt.tty(['approve']);
  expect(await tty.until(asking)).toContain('touch oldest');
  tty.type('a');
  expect(await tty.exited).toBe(0);
  expect(tty.text()).toContain('From now on');
  await run.results();
});

test('a followed run asks inline; keys typed ahead answer nothing, and Ctrl+C stops the run', async () => {
  agt.model.script = steps(bash('touch ahead'));
  const tty = agt.tty(['run', 'go']);
  tty.type('y');
  await tty.until(asking);
  tty.type('\x03');
  expect(await tty.exited).toBe(1);
  expect(exists('ahead')).toBe(false);
  expect(await agt.json(['pending'])).toEqual([]);
});
