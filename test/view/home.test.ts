import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { bash, call, gate } from '../support/model.ts';
import { answer, gone, keys, open, WIDE, wakeUps } from './support.ts';

const GIT = 'git init -qb trunk; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm first';
const forever = gate().opened;
const write = (path) => call('write_file', { path, content: 'one\ntwo\n' });

/** The model does what the latest message names. */
const script = ({ users, step }) => {
  const task = users.at(-1);
  if (task.includes('think')) return { text: 'Pondering', hold: forever };
  if (task.includes('write') && step === 0) return write('made.txt');
  if (task.includes('password') && step === 0) return bash('read -rsp "Password: " p; echo ${#p} >length');
  return `Answer to ${task.split('\n').at(-1)}`;
};

async function twoProjects() {
  const agt = await useAgt({
    script,
    files: { 'shop/a': 'a', 'blog/a': 'a', '../home/.gitconfig': '[user]\nname=t\nemail=t@example.com' },
  });
  for (const cwd of ['shop', 'blog']) agt.sh(GIT, { cwd });
  const run = (cwd, name, ...rest) => agt.ok(['run', '-n', name, ...rest], { cwd });
  return Object.assign(agt, { in: run });
}

const info = async (agt, name) => (await agt.json(['ls', '--all'])).find((each) => each.name === name);
const selects = (view, name) => view.until(new RegExp(`│ ❯ . (└ )?${name}`));

test('it lists by project, those that need a person first, with branch, changes, forks and terminals', async () => {
  const agt = await twoProjects();
  await agt.in('blog', 'asks', '-d', 'write');
  await agt.request();
  await agt.in('shop', 'wrote', '--mode', 'yolo', 'write');
  await agt.ok(['fork', 'wrote', '-d', '-m', 'test/b', '-p', 'think']);
  await agt.ok(['term', 'new', 'mine']);
  const view = open(agt, ['home'], WIDE);
  await view.until(
    /1 needs you.*blog.*❯ ◆ asks +write_file made.txt +trunk.*shop.*✓ wrote +Answer to write +trunk +\+2 -0.*└ test\/b.*terminals.*mine/s,
  );
  await view.until(/Allow this change\?.*made\.txt/s);

  await answer(view, 'y');
  await view.until(/asks +Answer to write +trunk +\+2 -0/);
  view.type('and then\r');
  await view.until(/asks +Answer to and then/);
  view.type(`${keys.down}${keys.down}`);
  await view.until('Pondering');
  view.type('/stop\r');
  await view.until(/■ └ test\/b/);
});

test('Enter opens, Left comes back, and other views say how many need the person', async () => {
  const agt = await twoProjects();
  await agt.in('shop', 'first', 'hello');
  const view = open(agt, ['attach', 'first']);
  await view.until(/✓ done.*trunk/);
  expect(view.screen()).not.toContain('you');
  await agt.in('blog', 'asks', '-d', 'write');
  await view.until('◆ 1 needs you');
  view.type(`x${keys.left}`);
  await view.until('❯ x');
  view.type(`${keys.ctrl('k')}${keys.left}`);
  await selects(view, 'first');
  view.type('\t\r');
  await view.until((screen) => screen.includes('Allow this change?') && !screen.includes('first'));
  view.type('/home\r');
  await selects(view, 'asks');
  view.type(keys.ctrl('d'));
  expect(await view.exited).toBe(0);
});

test('a password that is typed in the preview goes to the program', async () => {
  const agt = await twoProjects();
  await agt.in('shop', 'login', '-d', '--mode', 'yolo', 'password');
  const view = open(agt, ['home']);
  await view.until('It stays hidden');
  view.type('hunter22\r');
  await expect.poll(() => agt.sh('cat shop/length 2>/dev/null || true')).toBe('8\n');
  expect(view.raw + JSON.stringify(agt.model.requests)).not.toContain('hunter22');
});

test('a new conversation starts in any known project, in a copy where a run is at work, and ends in a branch', async () => {
  const agt = await twoProjects();
  await agt.in('blog', 'busy', '-d', 'think');
  await agt.in('shop', 'over', 'hello');
  const view = open(agt, ['home'], WIDE);
  await selects(view, 'busy');
  view.type(keys.ctrl('n'));
  await view.until(/blog +in a copy.*shop/s);
  view.type('shop\r');
  await selects(view, 'new');
  view.type(keys.up);
  await gone(view, '○ new');
  await expect.poll(async () => (await agt.json(['ls'])).length).toBe(2);

  view.type(`${keys.ctrl('n')}blog`);
  await view.until(/⌕ blog/);
  view.type('\r');
  await selects(view, 'new');
  view.type('write\r');
  await view.until('Allow this change?');
  await answer(view, 'y');
  await view.until(/write +Answer to write +trunk +\+2 -0/);
  expect(() => agt.read('blog/made.txt')).toThrow('ENOENT');
  view.type('/rename notes\r');
  await selects(view, 'notes');
  view.type('/diff\r');
  await view.until(/made\.txt \+2 -0.*Esc close/s);
  view.type('q/branch from-home\r');
  await view.until('Made the branch from-home');
  expect(agt.sh('git show from-home:made.txt', { cwd: 'blog' })).toBe('one\ntwo\n');
  view.type('/pick\r');
  await view.until('Picked');
  expect(agt.read('blog/made.txt')).toBe('one\ntwo\n');
});

test('older ones fold away, the filter finds them, and deleting asks first', async () => {
  const agt = await twoProjects();
  for (const name of ['ant', 'bee', 'cat', 'dog', 'eel']) await agt.in('shop', name, 'hello');
  const view = open(agt, ['home']);
  expect(await view.until('… 2 older')).not.toContain(' ant ');
  view.type(`${keys.down.repeat(3)}\r`);
  await view.until(/❯ ✓ bee.*✓ ant/s);
  view.type(`${keys.ctrl('f')}shop ANT\r`);
  expect(await selects(view, 'ant')).not.toContain('eel');
  view.type(`${keys.ctrl('x')}\r`);
  await view.until('Esc show all');
  view.type(keys.ctrl('x'));
  await view.until('Delete ant?');
  view.type(`${keys.down}\r`);
  await view.until('Nothing fits');
  view.type(keys.escape);
  await view.until('eel');
  expect(await agt.json(['ls'])).toHaveLength(4);
});

test('an answer is unread until it has been shown, and not while the window is out of focus', async () => {
  const agt = await twoProjects();
  await agt.in('shop', 'seen', 'hello');
  const view = open(agt, ['attach', 'seen']);
  await view.until('✓ done');
  view.type('\x1b[Oaway\r');
  await view.until('Answer to away');
  await agt.in('shop', 'unseen', '-d', 'hello');
  await view.until('1 needs you');
  expect((await agt.json(['ls', '--status', 'unread'])).map(({ name }) => name).sort()).toEqual(['seen', 'unseen']);
  view.type('\x1b[I');
  await expect.poll(async () => (await info(agt, 'seen')).unread).toBe(false);
  view.type(keys.left);
  await view.until('● unseen');
  view.type('\t');
  await view.until('✓ unseen');
  expect(await info(agt, 'unseen')).toMatchObject({ unread: false, branch: 'trunk', machine: null });
});

test.each([
  [{ TERM_PROGRAM: 'iTerm.app' }, '\x1b]9;agt: other: done. Answer to a; b\x1b\\'],
  [{ TERM: 'xterm-kitty' }, '\x1b]99;;agt: other: done. Answer to a; b\x1b\\'],
  [{ TERM_PROGRAM: 'ghostty' }, '\x1b]777;notify;agt;other: done. Answer to a, b\x1b\\'],
])('with %j, the end of any run is a notification', async (env, sequence) => {
  const agt = await twoProjects();
  const view = open(agt, ['home'], { env, name: env.TERM ?? 'xterm' });
  await view.until('No conversations');
  await agt.in('shop', 'other', '-d', 'a; b');
  await view.until(() => view.raw.includes(sequence));
});

test('elsewhere a request rings the bell, and the view reports its own state', async () => {
  const agt = await twoProjects();
  const view = open(agt, [], { cwd: 'shop' });
  const [states, bells] = [[], []];
  view.terminal.parser.registerOscHandler(7501, (body) => states.push(body.replace(/:msg=.*/, '')) > 0);
  view.terminal.onBell(() => bells.push(1));
  await view.until('What should the agent do?');
  view.type('write\r');
  await view.until(() => bells.length === 1 && states.at(-1) === 'state=blocked:app=agt:kind=permission');
  await answer(view, 'y');
  await view.until(() => states.at(-1) === 'state=done:app=agt');
  view.type('think\r');
  await view.until(() => states.at(-1) === 'state=working:app=agt');
  view.type(keys.ctrl('d'));
  await view.exited;
  expect(states.at(-1)).toBe('state=clear');
});

test("a program's own report shows, once it has been told that reports are understood", async () => {
  const report = (body) => String.raw`printf '\033]7501;%s\033\\' '${body}'; read -r`;
  const program = [
    String.raw`printf '\033]7501;?\033\\'; read -rs -d '\'`,
    report('state=working:app=coder'),
    report(`state=blocked:app=coder:kind=permission:msg=${btoa('May I?')}`),
    report('state=done:app=coder'),
  ];
  const agt = await useAgt({ files: { 'coder.sh': program.join('\n') } });
  await agt.ok(['term', 'new', 'mine', '--', 'bash', 'coder.sh']);
  const view = open(agt, ['home']);
  await view.until(/mine +coder working/);
  await agt.ok(['term', 'send', 'mine', '\n']);
  await view.until(/1 needs you.*◆ mine +coder blocked: May I\?/s);
  view.type('\r');
  await view.until('Ctrl+] home');
  view.type(`\r${keys.terminal}`);
  await view.until(/✓ mine +coder done/);
  view.type(`${keys.ctrl('s')}echo new$((1+1))\r`);
  await view.until(/new2.* t1 /s);
  view.type(`${keys.terminal}${keys.ctrl('x')}${keys.down}\r`);
  await expect.poll(async () => (await agt.json(['term', 'ls'])).map(({ name }) => name)).toEqual(['t1']);
});

test('while nothing runs it neither writes nor wakes, and it outlives a restart of the daemon', async () => {
  const agt = await twoProjects();
  await agt.in('shop', 'asks', '-d', 'write');
  await agt.ok(['term', 'new', 'mine']);
  const view = open(agt, ['home']);
  await view.until('Allow this change?');
  const idle = async () => {
    const before = [view.raw.length, wakeUps(view.pid)];
    await sleep(1200);
    return [view.raw.length - before[0], wakeUps(view.pid) - before[1]];
  };
  await expect.poll(idle).toEqual([0, 0]);
  await agt.ok(['daemon', 'restart']);
  await agt.in('blog', 'later', 'hello');
  await view.until(/Answer to hello.*Allow this change/s);
});

test("a race's columns show each check and what each changed", async () => {
  const agt = await useAgt({
    script: ({ model, step }) => (model === 'a' && step === 0 ? write('made.txt') : 'Done'),
    files: { a: 'a' },
  });
  await agt.ok([
    'race',
    '-d',
    '-n',
    'derby',
    '-m',
    'test/a',
    '-m',
    'test/b',
    '--mode',
    'yolo',
    '--check',
    'test -e made.txt',
    'go',
  ]);
  await open(agt, ['attach', 'derby'], WIDE).until(/check passed · \+2 -0.*check failed · no changes/);
});
