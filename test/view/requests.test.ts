import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hasBubblewrap, serve, startServer } from '../sandbox/support.ts';
import { bash, call, gate } from '../support/model.ts';
import { answer, fresh, gone, keys, open, sharedAgt } from './support.ts';

const agt = sharedAgt();
const write = (path, content = 'hello\n') => call('write_file', { path, content });
const exists = (path) => existsSync(join(agt.project, path));

async function asked(replies, title = 'Allow this change?') {
  const view = await fresh(agt, replies);
  view.type('go\r');
  await view.until(title);
  return view;
}

test('a request shows its diff, rings, marks the title, and takes y', async () => {
  const view = await fresh(agt, [write('yes.txt')]);
  const signals = { bells: 0, title: '' };
  view.terminal.onBell(() => signals.bells++);
  view.terminal.onTitleChange((title) => Object.assign(signals, { title }));
  view.type('go\r');
  expect(await view.until('y approve')).toMatch(/1 \+ hello.*path +yes\.txt/s);
  await expect.poll(() => signals).toEqual({ bells: 1, title: expect.stringContaining('waiting') });
  await answer(view, 'y');
  await view.until('✓ done');
  expect(agt.read('yes.txt')).toBe('hello\n');
  await expect.poll(() => signals.title).toBe(`${view.name} · agt`);
});

test('a change with no lines says so, and the input says how to answer', async () => {
  const view = await asked([write('empty.txt', '')]);
  expect(view.screen()).toMatch(/No line changes.*empty\.txt.*A letter and Enter/s);
});

test('a grants the later changes too', async () => {
  const view = await asked([write('one.txt'), write('two.txt')]);
  await answer(view, 'a');
  await view.until(/From now on this is allowed.*✓ done/s);
  expect(exists('two.txt')).toBe(true);
});

test('n denies, and any other message denies with that reason, whatever letter it begins with', async () => {
  const view = await asked([write('no.txt'), write('nor.txt')]);
  await answer(view, 'n');
  await view.until(/path +nor\.txt/);
  view.type('a');
  await view.until('│ ❯ a');
  view.type('ctually, stop\r');
  await view.until('✓ done');
  expect(agt.model.requests.at(-1).results).toEqual([
    expect.stringContaining('denied'),
    expect.stringContaining('actually, stop'),
  ]);
  expect(exists('no.txt') || exists('nor.txt')).toBe(false);
});

test('a y that was begun before the request came answers nothing', async () => {
  const thinking = gate();
  const view = await fresh(agt, [{ hold: thinking.opened, ...write('early.txt') }]);
  view.type('go\r');
  await view.until('Type to steer');
  view.type('y');
  await view.until('│ ❯ y');
  thinking.open();
  await view.until('Allow this change?');
  view.type(keys.enter);
  await view.until('This has only just come');
  expect(exists('early.txt')).toBe(false);
});

test('e puts the rule in the input, to be edited and saved', async () => {
  const view = await asked([bash('mkdir one'), bash('mkdir two')], 'Run this command?');
  await answer(view, 'e');
  await view.until('❯ /always mkdir one');
  view.type('\x7f\x7f\x7f\x7f\r');
  await view.until(/`mkdir` with any arguments.*✓ done/s);
  expect(exists('two')).toBe(true);
});

test('a plan can be edited, and carried out in another mode', async () => {
  agt.write({ '../home/editor': '#!/bin/sh\necho " And test it." >> "$1"' });
  const reply = ({ users }) => (users.join().includes('Carry out') ? write('planned.txt') : '1. Write it.');
  const view = await fresh(agt, [reply], { env: { VISUAL: `sh ${agt.home}/editor` } });
  view.type('/plan the work\r');
  await view.until('The plan is ready');
  await answer(view, 'e');
  await view.until('Your edited plan is ready');
  await answer(view, 'y');
  await view.until('Allow this change?');
  expect(agt.model.requests.at(-1).users.join()).toMatch(/Carry out the plan.*1\. Write it\. And test it\./s);
});

test.skipIf(!hasBubblewrap)(
  'with bubblewrap: a server in the sandbox is shown, and /forward brings it here',
  async () => {
    const free = await serve();
    await free.close();
    const view = await fresh(agt, [bash(startServer(free.port, 'inside'))], { flags: ['--mode', 'auto'] });
    view.type('go\r');
    await view.until(`The sandbox listens on ${free.port}`);
    view.type('/forward\r');
    await gone(view, 'The sandbox listens');
    expect(await (await fetch(`http://127.0.0.1:${free.port}`)).text()).toBe('inside');
  },
);

test('a long command can be read to its end, with control characters spelled out', async () => {
  const command = `${Array.from({ length: 40 }, (_, line) => `touch file${line}`).join('\n')}\necho \x1b[8mlast`;
  const view = await asked([bash(command)], 'Run this command?');
  expect(await view.until('↓ more')).toMatch(/\$ touch file0.*why /s);
  view.type(keys.pageDown.repeat(10));
  expect(await view.until('> echo ^[[8mlast')).not.toContain('↓ more');
});

test('a request vanishes from every view when it is answered elsewhere', async () => {
  const view = await asked([write('elsewhere.txt')]);
  const watcher = open(agt, ['attach', view.name, '--read-only']);
  const [, id] = /agt approve (\w+)/.exec(await watcher.until(/agt approve \w+/));
  await answer(watcher, 'y');
  await watcher.until('This view is read-only');
  await agt.ok(['deny', id]);
  await Promise.all([view, watcher].map((each) => gone(each, 'Allow this change?')));
  expect(exists('elsewhere.txt')).toBe(false);
});

test("a delegate's request is answered in its parent's view", async () => {
  const reply = ({ users }) => (users[0] === 'go' ? call('delegate', { task: 'write it' }) : write('child.txt'));
  const view = await asked([reply], /Allow this change\? ─+ delegate/);
  await answer(view, 'y');
  await view.until('✓ done');
  expect(exists('child.txt')).toBe(true);
});

test('a password is typed hidden, and reaches only the program', async () => {
  const view = await fresh(agt, [bash('read -rsp "Password: " p; echo "length ${#p}"')], { flags: [] });
  view.type('go\r');
  await view.until('Run this command?');
  await answer(view, 'y');
  await view.until('asks for a secret');
  view.type(`hunt${keys.paste('er22')}\x7f`);
  await view.until('••••');
  view.type(keys.enter);
  await view.until(/length 7.*✓ done/s);
  expect(view.raw + JSON.stringify(await agt.log(view.name))).not.toContain('hunt');
});

test('the rest of a password is dropped if its request closes meanwhile', async () => {
  const view = await asked([bash('read -rsp "Password: " p')], 'Run this command?');
  await answer(view, 'y');
  await view.until('asks for a secret');
  view.type('hun');
  await view.until('••••');
  const daemon = await agt.connect();
  await daemon.call('conversation.stop', { conversation: view.name });
  await gone(view, '••••');
  view.type('ter2\rnext');
  await view.until('│ ❯ next');
  expect(view.raw).not.toContain('ter2');
});
