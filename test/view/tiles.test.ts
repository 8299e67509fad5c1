import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { bash, gate } from '../support/model.ts';
import { find, fresh, gone, keys, open, sharedAgt, WIDE } from './support.ts';

const files = { '../home/.bashrc': 'PS1="mine> "\n' };
const agt = sharedAgt({ files });
const menu = (key) => keys.ctrl('q') + key;
const copies = (view) =>
  [...view.raw.matchAll(/\x1b\]52;c;(.*?)\x1b\\/g)].map(([, text]) => Buffer.from(text, 'base64').toString());
const copy = (text) => String.raw`printf '\033]52;c;%s\a' ${text === '?' ? "'?'" : btoa(text)}`;

let serial = 0;
async function own(options) {
  const name = `own${++serial}`;
  await agt.ok(['term', 'new', name]);
  const view = open(agt, ['attach', name], options);
  await view.until('mine>');
  return Object.assign(view, { name });
}

test('up to four stand side by side, each at its own size, and the keys go to the one in focus', async () => {
  const agt = await useAgt({ files });
  for (const name of ['left', 'right']) await agt.ok(['term', 'new', name]);
  const view = open(agt, ['attach', 'left', 'right'], WIDE);
  await view.until(/▸ left.*right.*mine>.*mine>/s);
  view.type(`echo L $(stty size)\r${menu('o')}echo R $(stty size)\r`);
  await view.until(/L 46 80 +│R 46 79/);
  view.type(`${menu('%')}echo new$((3))\r`);
  await view.until('new3');
  view.type(`${menu('%')}echo N $(stty size)\r`);
  await view.until(/left.*right.*t1.*▸ t2.*N 22 79/s);
  view.type(`${keys.click(3, 3)}exit\r`);
  await gone(view, 'left');
  view.type(menu('x') + menu('x'));
  await gone(view, '│');
  view.type('clear; stty size\r');
  await view.until('47 160');
  expect((await agt.json(['term', 'ls'])).filter(({ state }) => state !== 'exited')).toHaveLength(3);
  expect((await agt.run(['attach', ...'abcde'])).code).toBe(2);
});

test('the menu opens, switches and chooses terminals, goes home, and lets its own key through', async () => {
  const agt = await useAgt({ files });
  await agt.ok(['term', 'new', 'first']);
  const view = open(agt, ['attach', 'first']);
  await view.until('mine>');
  view.type(`mkdir sub; cd sub; echo at$((1))\r`);
  await view.until('at1');
  view.type(keys.ctrl('q'));
  await view.until(/new.shell.*detach/s);
  view.type('cpwd\r');
  await view.until(/project\/sub.* t1 /s);
  view.type(menu('n'));
  await view.until(/at1.* first /s);
  view.type(menu('w'));
  await view.until(/Terminal.*❯ t1/s);
  view.type('\r');
  await view.until(/project\/sub.* t1 /s);
  view.type('stty -ixon; echo on$((1)); cat -v\r');
  await view.until('on1');
  view.type(menu(keys.ctrl('q')));
  await view.until('^Q');
  view.type(menu('h'));
  await view.until(/terminals.*first.*t1/s);
});

test('the scrollback is searched, and copied from with keys; a wrapped line is copied whole', async () => {
  const view = await own();
  const link = `https://example.com/${'x'.repeat(150)}`;
  view.type(`clear; echo Mark$((1)) ${link} end; seq 300; echo mark$((1)) again; seq 100; echo over$((1))\r`);
  await view.until('over1');
  view.type(`${keys.pageUp}/mark1\r`);
  await view.until(/mark1 again.*n N/s);
  expect(find(view, 'mark1 again').cell.isInverse()).toBeTruthy();
  view.type('nwvey');
  await view.until('Copied 1 line');
  view.type(`${menu('/')}again\rVjjy`);
  await view.until('Copied 3 lines');
  expect(copies(view)).toEqual([link, 'mark1 again\n1\n2']);
  view.type(`${menu('/')}nowhere\r`);
  await view.until('not found');
  view.type('qecho back$((1))\r');
  await view.until('back1');
});

test("a program's clipboard write reaches the person who has its keyboard, and a read reaches nobody", async () => {
  const view = await own();
  const watcher = open(agt, ['attach', '--read-only', view.name]);
  await watcher.until('mine>');
  view.type(`${copy('?')}; ${copy('hello')}; echo over$((1))\r`);
  await view.until(() => copies(view).length > 0);
  await watcher.until('over1');
  expect([copies(view), copies(watcher)]).toEqual([['hello'], []]);
});

test("an agent's command cannot write the clipboard, even of one who takes over afterwards", async () => {
  const go = gate();
  const view = await fresh(agt, [{ text: 'Hmm', hold: go.opened, ...bash(`${copy('evil')}; echo did$((1))`) }], {
    flags: ['--mode', 'yolo'],
  });
  view.type('go\r');
  await view.until('Hmm');
  const beside = open(agt, ['attach', `${view.name}:main`]);
  await beside.until('detach');
  go.open();
  await Promise.all([view.until('✓ done'), beside.until('did1')]);
  view.type(keys.terminal);
  await view.until(/did1.*hand back/s);
  view.type(`${copy('mine')}\r`);
  await view.until(() => copies(view).length > 0);
  expect([copies(view), copies(beside)]).toEqual([['mine'], []]);
});

test("a program that asks for a colour gets that of the person's terminal", async () => {
  await agt.ok(['term', 'new', 'light']);
  const view = open(agt, ['attach', 'light']);
  const answers = { 11: '11;rgb:fafa/fafa/f0f0', 4: '4;1;rgb:cccc/1111/1111' };
  for (const [code, answer] of Object.entries(answers))
    view.terminal.parser.registerOscHandler(Number(code), () => view.type(`\x1b]${answer}\x07`) ?? true);
  await view.until('mine>');
  view.type(
    String.raw`for q in 11 '4;1'; do read -rs -d '\' -p $'\033]'"$q;?"$'\a' a; echo "$a" | cut -c3-; done${'\r'}`,
  );
  await view.until(/^11;rgb:fafa\/fafa\/f0f0.*^4;1;rgb:cccc/ms);
});

test('after a reboot, a terminal that was made with a command offers to run it again', async () => {
  const agt = await useAgt({
    files: { ...files, 'site/serve.sh': 'echo started >>log; echo serving $(wc -l <log); sleep 600' },
  });
  for (const name of ['server', 'other'])
    await agt.ok(['term', 'new', name, '--', 'bash', 'serve.sh'], { cwd: 'site' });
  await expect.poll(() => agt.sh('cat site/log 2>/dev/null || true')).toBe('started\nstarted\n');
  await agt.crash('daemon', 'host');

  await open(agt, ['home']).until(/! server +ended by a reboot: bash serve\.sh/);
  const view = open(agt, ['attach', 'server', 'other'], WIDE);
  await view.until(/bash serve\.sh.*bash serve\.sh/);
  view.type(`yarn\r${menu('o')}n\r`);
  await view.until('mine>');
  expect(agt.read('site/log')).toBe('started\nstarted\n');
  view.type(`${menu('o')}y\r`);
  await view.until('serving 3');
});
