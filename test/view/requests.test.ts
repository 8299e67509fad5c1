import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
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

test('a change with no lines says so, and the input says how to steer past a request', async () => {
  const view = await asked([write('empty.txt', '')]);
  expect(view.screen()).toMatch(/No line changes.*empty\.txt.*starting with a space/s);
});

test('a grants the later changes too', async () => {
  const view = await asked([write('one.txt'), write('two.txt')]);
  await answer(view, 'a');
  await view.until(/From now on this is allowed.*✓ done/s);
  expect(exists('two.txt')).toBe(true);
});

test('n asks for a reason, which the model gets; Esc goes back', async () => {
  const view = await asked([write('no.txt')]);
  await answer(view, 'n');
  await view.until('Tell the model why not');
  view.type(keys.escape);
  await view.until('y approve');
  await answer(view, 'n');
  await view.until('Tell the model why not');
  view.type('wrong folder\r');
  await view.until('✓ done');
  expect(agt.model.requests.at(-1).results[0]).toContain('wrong folder');
  expect(exists('no.txt')).toBe(false);
});

test('pasted text, a burst of keys and a half-written message never answer', async () => {
  const view = await asked([write('never.txt')]);
  for (const typed of [keys.paste('y'), 'yes', `x\x7fy`]) {
    await answer(view, typed);
    await view.until('│ ❯ y');
    view.type(keys.ctrl('u'));
    await view.until('Type to steer');
  }
  view.type('wh');
  await view.until('clear the input to answer');
  await answer(view, 'y');
  expect(await view.until('❯ why')).toContain('Allow this change?');
  expect(exists('never.txt')).toBe(false);
});

test('a y typed before the request is drawn is only a letter', async () => {
  const thinking = gate();
  const view = await fresh(agt, [{ hold: thinking.opened, ...write('early.txt') }]);
  view.type('go\r');
  await answer(view, 'y');
  await view.until('│ ❯ y');
  thinking.open();
  await view.until('clear the input to answer');
  expect(exists('early.txt')).toBe(false);
});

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
