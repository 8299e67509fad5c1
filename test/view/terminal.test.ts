import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { bash, call, gate, steps } from '../support/model.ts';
import { which } from '../support/process.ts';
import { inPty } from '../support/pty.ts';
import { colours, find, fresh, gone, keys, open, sharedAgt, WIDE } from './support.ts';

const agt = sharedAgt({
  files: { '../home/.bashrc': 'PS1="mine> "\n', 'poem.txt': 'roses are red\nviolets are blue\n' },
});
const yolo = { flags: ['--mode', 'yolo'] };
const RED_WORD = String.raw`printf '\033[31m%s\033[0m\n' $((6*7))crimson`;

async function ran(replies, options) {
  const view = await fresh(agt, replies, { ...yolo, ...options });
  view.type('go\r');
  await view.until('✓ done');
  return view;
}

async function withPane(replies, options) {
  const view = await ran(replies, options);
  view.type('/terminal\r');
  return view;
}

async function sizeOf(terminal) {
  const { cols, rows } = await (await agt.connect()).call('terminal.get', { terminal });
  return `${cols}x${rows}`;
}

describe('the terminal pane', () => {
  test('is beside the transcript when wide and under it when narrow, in colour, and never resizes', async () => {
    const view = await withPane([bash(`${RED_WORD}; false`)], WIDE);
    await view.until(/│ 42crimson +│$/m);
    expect(find(view, 'main').x).toBeGreaterThan(70);
    expect(find(view, '42crimson').cell.getFgColor()).toBe(colours.red);
    expect(find(view, 'exit 1').cell.getFgColor()).toBe(colours.red);

    view.resize(80, 24);
    await view.until(/exit 1.*\n╭─ . main.*42crimson/s);
    expect(await sizeOf(view.name)).toBe('120x40');
  });

  test('appears for a command that lasts, goes when the run has ended, and obeys /terminal', async () => {
    const quick = gate();
    const replies = [
      bash('echo quick'),
      { text: 'Next', hold: quick.opened, ...bash('until [ -e go-on ]; do sleep 0.1; done') },
    ];
    const view = await fresh(agt, replies, { ...yolo, ...WIDE });
    view.type('go\r');
    await view.until('Next');
    expect(view.raw).not.toContain('take over');
    quick.open();
    await view.until(/main.*running/);
    view.type('/terminal\r');
    await gone(view, 'take over');
    const other = open(agt, ['attach', view.name], WIDE);
    await other.until('take over');
    agt.write({ 'go-on': '' });
    await other.until((screen) => screen.includes('✓ done') && !screen.includes('take over'));
  });

  test("a smaller viewer sees the cursor's region", async () => {
    const view = await ran([bash(String.raw`printf '\033[2J\033[Htop\033[38;105H%s' far$((1+1)); read`)]);
    await view.until(/waits for input.*far2 +│/s);
  });

  test('of a full-screen program that hides its cursor, it shows the top left', async () => {
    const view = await ran([bash(String.raw`printf '\033[?1049h\033[?25l\033[H%s\033[38;105Hfar' top$((1+1)); read`)]);
    await view.until(/waits for input.*│ top2 +│\n│ +│/s);
  });

  test('has a tab for each terminal; `show` and Shift+Tab turn them', async () => {
    const second = [call('new_terminal', { name: 'logs' }), bash('echo in-$((2))', { terminal: 'logs' })];
    const view = await ran([bash('echo in-$((1))'), ...second, call('show', { terminal: 'logs' })], WIDE);
    await view.until(/main {2}. logs.*│ in-2 +│/s);
    view.type(keys.shiftTab);
    await view.until(/│ in-1 +│\n/);
  });

  test('follows the agent from one terminal to another, unless `show` has chosen one in this run', async () => {
    const inLogs = bash('echo in-$((2))', { terminal: 'logs' });
    const view = await withPane([bash('true'), call('new_terminal', { name: 'logs' }), inLogs], WIDE);
    await view.until(/│ in-2 +│$/m);
    const later = open(agt, ['attach', view.name], WIDE);
    await later.until('✓ done');
    later.type('/terminal\r');
    await later.until(/│ in-2 +│$/m);

    agt.model.script = steps(call('show', { terminal: 'logs' }), bash('echo in-$((1))'), 'Shown');
    view.type('again\r');
    expect(await view.until('Shown')).toMatch(/│ in-2 +│$/m);
    agt.model.script = steps(bash('true'));
    view.type('once more\r');
    await view.until(/│ in-1 +│$/m);
  });

  test('marks a row as cut only if text is lost', async () => {
    const view = await withPane([bash(String.raw`printf '%-100s\n%0100d\n' short$((1)) 0`)]);
    await view.until(/│ short1 +│\n│ 0+… │/);
  });

  test('NO_COLOR leaves no colour anywhere', async () => {
    const view = await withPane([bash(RED_WORD), '```js\nconst x = 1\n```'], { ...WIDE, env: { NO_COLOR: '1' } });
    await view.until(/│ 42crimson +│\n/);
    expect(view.raw).not.toMatch(/\x1b\[(\d+;)*([349][0-8]|10[0-7])(;\d+)*m/);
  });
});

describe('taking over', () => {
  test("gives the keyboard at full size, holds the agent's input, and tells the agent afterwards", async () => {
    const thinking = gate();
    const view = await fresh(agt, [{ text: 'Hmm', hold: thinking.opened, ...bash('touch agent-ran') }], yolo);
    view.type('go\r');
    await view.until('Hmm');
    view.type(`${keys.terminal}echo size $(stty size)\r`);
    await view.until(/size 23 80.*hand back/s);
    thinking.open();
    await expect.poll(async () => (await agt.log(view.name)).at(-1).type).toBe('tool_call');
    view.type('ls agent-ran\r');
    await view.until('No such file');

    view.type(keys.terminal);
    await view.until('✓ done');
    expect(agt.model.requests.at(-1).raw).toContain('size 23 80');
  });

  test('arrows, function keys, control keys, paste and the mouse reach the program', async () => {
    const view = await fresh(agt, []);
    view.type(
      `${keys.terminal}${String.raw`clear; printf '\033[?1h\033[?1000h\033[?1006h\033[?2004h'; stty raw -echo; echo on$((1)); cat -v`}\r`,
    );
    await view.until((screen) => screen.includes('on1') && view.terminal.modes.applicationCursorKeysMode);
    view.type(`\x1bOA\x1b[15~${keys.ctrl('c')}${keys.ctrl('d')}${keys.paste('hi')}${keys.click(4, 2)}`);
    await view.until('^[OA^[[15~^C^D^[[200~hi^[[201~^[[<0;5;3M^[[<0;5;3m');
    view.type(keys.terminal);
    await view.until(() => !view.terminal.modes.applicationCursorKeysMode);
  });

  test('after the person exits the shell, the agent can go on', async () => {
    const view = await ran([bash('true')]);
    view.type(`${keys.terminal}echo held$((1)); exit\r`);
    await view.until((screen) => view.raw.includes('hand back') && screen.includes('held1'));
    await view.until('What should the agent do?');
    agt.model.script = ({ results }) => (results.at(-1).includes('anew2') ? 'All well' : bash('echo anew$((2))'));
    view.type('again\r');
    await view.until(/anew2.*All well/s);
  });

  test('a stopped view holds up neither the run nor another view, and then catches up', async () => {
    const view = await ran([bash('true')]);
    const other = open(agt, ['attach', view.name]);
    await other.until('✓ done');
    view.kill('SIGSTOP');
    agt.model.script = ({ step }) =>
      step < 12 ? { text: 'word '.repeat(10_000), ...bash(`seq ${step} 9000`) } : 'The end';
    other.type('flood\r');
    await other.until('The end');
    view.kill('SIGCONT');
    await view.until(/9000.*The end.*✓ done/s);
  });

  test('a view that dies hands the keyboard back', async () => {
    const view = await ran([bash('true')]);
    view.type(`${keys.terminal}echo held$((1))\r`);
    await view.until('held1');
    view.kill();
    agt.model.script = ({ results }) =>
      results.some((text) => text.includes('free2')) ? 'ok' : bash('echo free$((2))');
    expect(await agt.ok(['send', view.name, 'again'])).toBe('ok');
  });
});

describe('a terminal alone', () => {
  async function alone(name, command = [], options = {}) {
    await agt.ok(['term', 'new', name, ...command]);
    const view = open(agt, ['attach', name], options);
    await view.until(command.length > 0 ? 'detach' : 'mine>');
    return view;
  }

  test('takes the size of whoever types, follows their window, and outlives a detach', async () => {
    const view = await alone('own');
    expect(await sizeOf('own')).toBe('120x40');
    view.type('echo $(stty size)\r');
    await view.until('23 80');
    view.resize(90, 30);
    await expect.poll(() => sizeOf('own')).toBe('90x29');
    view.type(keys.terminal);
    expect(await view.exited).toBe(0);

    const again = open(agt, ['attach', 'own']);
    await again.until('23 80');
    again.type('exit\r');
    await again.until('own has exited');
  });

  test.skipIf(!which('vim'))('a late attach to vim is drawn right', async () => {
    await agt.ok(['term', 'new', 'editor', '--size', '80x23', '--', 'vim', '-u', 'NONE', '-N', '-n', 'poem.txt']);
    await expect.poll(() => agt.ok(['term', 'read', 'editor'])).toContain('violets');
    await agt.ok(['term', 'send', 'editor', 'jw']);
    const view = open(agt, ['attach', 'editor']);
    const { buffer } = view.terminal;
    await view.until((screen) => /^roses are red\nviolets are blue\n~/.test(screen) && buffer.active.cursorX === 8);
    view.type('cwwere\x1b');
    await view.until('violets were blue');
  });

  test('scrollback can be read, and stays put while more is printed', async () => {
    const view = await alone('history');
    view.type('seq 500; read; seq 1000 1100\r');
    await view.until(/^500$/m);
    view.type(keys.pageUp);
    await view.until(/^458\n459$/m);
    view.type(keys.wheelUp(3, 3));
    await view.until(/^455\n456\n/);
    await agt.ok(['term', 'send', 'history', '\n']);
    expect(await view.until(/↑ 1\d\d\//)).toMatch(/^455\n456\n/);
    view.type(keys.escape);
    await view.until('1100');
  });

  test.skipIf(!which('less'))('PgUp is for a pager that stays on the main screen, as under git', async () => {
    const view = await alone('pager');
    view.type('seq 500 | less -X +G\r');
    await view.until('(END)');
    view.type(keys.pageUp);
    expect(await view.until(/^460$/m)).not.toContain('Esc returns');
  });

  test("a program's bell and cursor shape pass through, and leaving takes the shape back", async () => {
    const bells = (view) => view.raw.replace(/\x1b\]2;.*?\x07/g, '').split('\x07').length - 1;
    const view = await alone('beep');
    expect(view.raw).not.toMatch(/\x1b\[\d q/);
    view.type(`${String.raw`printf '\a\033[6 q'; echo rang$((1))`}\r`);
    await view.until('rang1');
    expect(bells(view)).toBe(1);
    view.type(keys.terminal);
    await view.exited;
    expect(view.raw.match(/\x1b\[\d q/g)).toEqual(['\x1b[6 q', '\x1b[0 q']);

    const later = open(agt, ['attach', 'beep']);
    await later.until(() => later.raw.includes('\x1b[6 q'));
    expect(bells(later)).toBe(0);
  });

  test('a read-only viewer neither types nor resizes, and a stopped one holds nobody up', async () => {
    const view = await alone('shared');
    const watcher = open(agt, ['attach', 'shared', '--read-only'], { cols: 60, rows: 10 });
    await watcher.until('mine>');
    watcher.type('echo intruder\r');
    watcher.kill('SIGSTOP');
    view.type('seq 300000; echo end$((1))\r');
    await view.until('end1');

    const from = watcher.raw.length;
    watcher.kill('SIGCONT');
    await watcher.until('end1');
    // It skipped to the present, and so nothing was kept for it.
    expect(watcher.raw.length - from).toBeLessThan(10_000);
    expect(await sizeOf('shared')).toBe('80x23');
    expect(view.raw).not.toContain('intruder');
  });

  test('ssh-agent forwarding follows the latest login', async () => {
    const socket = join(agt.root, 'new-login.sock');
    const agent = createServer((client) => client.end('the new agent\n')).listen(socket);
    onTestFinished(() => void agent.close());
    await agt.ok(['term', 'new', 'ssh'], { env: { SSH_AUTH_SOCK: join(agt.root, 'old-login.sock') } });
    const view = open(agt, ['attach', 'ssh'], { env: { SSH_AUTH_SOCK: socket } });
    await view.until('mine>');
    view.type(`node -e 'net.connect(process.env.SSH_AUTH_SOCK).pipe(process.stdout)'\r`);
    await view.until('the new agent');
  });

  test('it carries on through a daemon restart', async () => {
    const view = await alone('lasting');
    await agt.ok(['daemon', 'restart']);
    view.type('echo after$((1))\r');
    await view.until('after1');
  });

  test('the key is configurable, and one that cannot work falls back', async () => {
    onTestFinished(() => agt.configure(''));
    agt.configure('[keys]\nterminal = "ctrl+b"');
    const view = await alone('keyed');
    await view.until('Ctrl+B detach');
    view.type(keys.ctrl('b'));
    expect(await view.exited).toBe(0);
    agt.configure('[keys]\nterminal = "hyper+q"');
    await open(agt, ['attach', 'keyed'], WIDE).until(/hyper\+q.*Ctrl\+\] detach/);
  });
});

test.skipIf(!which('tmux'))('it works inside tmux', async () => {
  const tmux = ['tmux', '-S', join(agt.root, 'tmux.sock'), '-f', '/dev/null'];
  onTestFinished(() => void agt.sh(`${tmux.join(' ')} kill-server || true`));
  agt.model.script = () => 'Hello 世界';
  const view = inPty([...tmux, 'new', 'agt'], { cwd: agt.project, env: agt.env });
  await view.until('What should the agent do?');
  view.type('hi\r');
  await view.until('Hello 世界');
  view.type(`${keys.terminal}echo inside$((1))\r`);
  await view.until('inside1');
  view.type(keys.terminal);
  await gone(view, 'hand back');
  view.type(keys.ctrl('d'));
  expect(await view.exited).toBe(0);
});
