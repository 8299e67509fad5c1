import { expect, test } from 'vitest';
import { call, gate } from '../support/model.ts';
import { colours, find, fresh, gone, keys, open, sharedAgt, WIDE } from './support.ts';

const agt = sharedAgt({
  config: '[models."test/a"]\ncontext = 10000\ninput_price = 10\noutput_price = 100',
  files: { 'notes/plan.md': 'step one\n', 'app.py': 'def main():\n    return 1\n' },
});
const lastMessage = () => agt.model.requests.at(-1).users.at(-1);

test('an answer streams in as Markdown, and the status line follows the run', async () => {
  const rest = gate();
  const text =
    '# Plan\n\nUse **care** with `rm`.\n\n- first\n\n```js\nconst x = 1;\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |';
  const view = await fresh(agt, [{ text, hold: rest.opened, usage: { input: 2400, output: 100 } }]);
  view.type('plan it\r');

  const streaming = await view.until(/1 {2}2.*running/s);
  expect(streaming).toMatch(/❯ plan it\n\s+Plan\n\s+Use care with rm\.\n\s+• first\n\s+│ const x = 1;/);
  expect(find(view, 'care').cell.isBold()).toBeTruthy();
  await view.until(() => find(view, 'const').cell.getFgColor() === colours.magenta);

  rest.open();
  const status = (await view.until('✓ done')).split('\n').at(-1);
  expect(status).toMatch(/done \d.*s {2}test\/a · ask .* \$0\.0340 · 2\d% ctx · ↑2\.4k ↓100/);
  expect(view.screen().match(/Plan/g)).toHaveLength(1);
});

test('reasoning is dim and folded until a click or Ctrl+R', async () => {
  const view = await fresh(agt, [{ reasoning: `Let me see. ${'Hmm. '.repeat(30)}\nEureka`, text: 'So.' }]);
  view.type('think\r');
  expect(await view.until('✓ done')).not.toContain('Eureka');
  const { x, y, cell } = find(view, 'Let me see');
  expect(cell.isDim()).toBeTruthy();
  view.type(keys.click(x, y));
  await view.until('Eureka');
  view.type(keys.ctrl('r'));
  await gone(view, 'Eureka');
});

test('an edit is a diff, and a failed call is red', async () => {
  const edit = call('edit_file', { path: 'app.py', old: 'return 1', new: 'return 2' });
  const replies = [
    call('read_file', { path: 'app.py' }),
    edit,
    call('clock', { timezone: 'UTC' }),
    call('read_file', { path: 'absent' }),
  ];
  const view = await fresh(agt, replies, { flags: ['--mode', 'yolo'] });
  view.type('edit\r');
  expect(await view.until('✓ done')).toMatch(
    /✓ edit_file app\.py +\+1 -1\n.*def main.*\n +2 - +return 1\n +2 \+ +return 2/,
  );
  expect(find(view, 'return 1').cell.getFgColor()).toBe(colours.red);
  expect(find(view, 'return 2').cell.getFgColor()).toBe(colours.magenta);
  expect(find(view, '2 + ').cell.getFgColor()).toBe(colours.green);
  expect(view.screen()).toContain('✓ clock timezone: UTC');
  expect(find(view, '✗ read_file').cell.getFgColor()).toBe(colours.red);
});

test('typing during a run steers it', async () => {
  const rest = gate();
  const view = await fresh(agt, [{ text: 'Working', hold: rest.opened, ...call('calculator', { expression: '1+1' }) }]);
  view.type('start\r');
  await view.until('Working');
  view.type('use tabs\r');
  await view.until(/❯ use tabs +queued/);
  rest.open();
  expect(await view.until('✓ done')).not.toContain('queued');
  expect(lastMessage()).toContain('use tabs');
});

test('Esc stops the run', async () => {
  const view = await fresh(agt, [{ text: 'Working', hold: gate().opened }]);
  view.type('start\r');
  await view.until('Working');
  view.type(keys.escape);
  await view.until('■ stopped');
});

test('Ctrl+C clears the input, then stops the run, then leaves', async () => {
  const view = await fresh(agt, [{ text: 'Working', hold: gate().opened }]);
  view.type('start\r');
  await view.until('Working');
  view.type('half a thought');
  await view.until(/Working.*half a thought.*running/s);
  view.type(keys.ctrl('c'));
  expect(await gone(view, 'half a thought')).toContain('running');
  view.type(keys.ctrl('c'));
  await view.until('■ stopped');
  view.type(keys.ctrl('c'));
  expect(await view.exited).toBe(0);
});

test('Ctrl+D detaches, and a later attach catches up with the stream', async () => {
  const view = await fresh(agt, [{ text: 'Half an answer', hold: gate().opened }]);
  view.type('start\r');
  await view.until('Half an answer');
  view.type(keys.ctrl('d'));
  await view.until(`The run goes on. \`agt attach ${view.name}\``);
  await open(agt, ['attach']).until(/Half an answer.*running/s);
});

test('the input has readline keys, several lines, paste and history', async () => {
  const view = await fresh(agt, []);
  view.type(
    `two wrong${keys.ctrl('w')}${keys.ctrl('a')}one ${keys.ctrl('e')}${keys.ctrl('u')}\x1f🙂\x1b\rthree\n${keys.paste('four\rfive')}`,
  );
  await view.until('five');
  const { cursorX, cursorY } = view.terminal.buffer.active;
  expect([cursorX, cursorY]).toEqual([find(view, 'five').x + 4, find(view, 'five').y]);
  view.type(keys.enter);
  await view.until('✓ done');
  expect(lastMessage()).toBe('one two 🙂\nthree\nfour\nfive');

  const later = open(agt, ['attach', view.name]);
  await later.until('✓ done');
  later.type(keys.up);
  await later.until('│ ❯ one two');

  const another = await fresh(agt, []);
  another.type(keys.up);
  await another.until('│ ❯ one two');
});

test('Ctrl+D deletes what is ahead of the cursor, and detaches only if nothing is', async () => {
  const view = await fresh(agt, []);
  view.type(`xone${keys.ctrl('a')}${keys.ctrl('d')}`);
  await view.until('❯ one');
  view.type(`${keys.ctrl('e')}${keys.ctrl('d')}`);
  expect(await view.exited).toBe(0);
});

test('/clear turns to a new conversation with the same settings, which /exit drops while it is unused', async () => {
  const rest = gate();
  const view = await fresh(agt, [{ text: 'Old business', hold: rest.opened }], { flags: ['--mode', 'read-only'] });
  view.type('/model test/b\r');
  await view.until('test/b · read-only');
  view.type('first\r');
  await view.until('Old business');
  view.type('/clear\r');
  expect(await view.until(/goes back.*ready {2}test\/b · read-only/s)).not.toContain('Old business');
  rest.open();
  await agt.ok(['wait', view.name]);

  view.type('second\r');
  await view.until('✓ done');
  expect(agt.model.requests.at(-1).users).toEqual(['second']);
  const before = await agt.json(['ls', '--all']);
  view.type('/new\r');
  await view.until('ready');
  view.type('/exit\r');
  await view.exited;
  expect(await agt.json(['ls', '--all'])).toHaveLength(before.length);
});

test('a lone command that cannot be done leaves the input empty', async () => {
  const view = await fresh(agt, []);
  view.type('go\r');
  await view.until('✓ done');
  view.type('/resume\r');
  await view.until(/no unfinished run.*What should the agent do/s);
});

test('a long paste is sent whole, tabs and all', async () => {
  const text = Array.from({ length: 500 }, (_, line) => `line\t${line}`).join('\n');
  const view = await fresh(agt, []);
  view.type(`${keys.paste(text)}\r`);
  await view.until(/488 more lines.*✓ done/s);
  expect(lastMessage()).toBe(text);
});

test('Tab completes paths and commands', async () => {
  const view = await fresh(agt, []);
  view.type('read notes/pl\t');
  await view.until('❯ read notes/plan.md');
  view.type(' and @ap\t');
  await view.until('and @app.py');
  view.type(`${keys.ctrl('u')}/comp`);
  await view.until('→ compact');
  view.type('\t');
  await view.until('❯ /compact');
});

test('slash commands change settings, and a mistake keeps what was typed', async () => {
  const view = await fresh(agt, []);
  view.type('/mode read-only\r');
  await view.until('test/a · read-only');
  view.type('/model test/b\r');
  await view.until('test/b · read-only');
  view.type('/mode reckless\r');
  await view.until(/There is no mode "reckless".*❯ \/mode reckless/s);
  view.type(`${keys.ctrl('c')}/hlep\r`);
  await view.until('Did you mean /help?');
  view.type(`${keys.ctrl('c')}/help\r`);
  await view.until('Release the mouse');
  view.type('q/tmp is full\r');
  await view.until('✓ done');
  expect(agt.model.requests.at(-1)).toMatchObject({ model: 'b', users: ['/tmp is full'] });
});

test('the inspector shows each exchange as it happens', async () => {
  const rest = gate();
  const view = await fresh(agt, [{ text: 'early words', hold: rest.opened, ...call('clock') }, 'late words'], WIDE);
  view.type(`go\r${keys.ctrl('o')}`);
  await view.until(/"model": "a".*"content": "early words"/s);
  view.type(keys.end);
  await view.until('"content": "go"');
  rest.open();
  await view.until('"content": "late words"');
  view.type(keys.left);
  expect(await view.until('1 before the latest')).not.toContain('late words');
  view.type(keys.ctrl('o'));
  await view.until('❯ go');
});

test('`show` brings a file forward without taking the keyboard', async () => {
  const view = await fresh(agt, [call('show', { path: 'notes/plan.md' })]);
  view.type('show me\r');
  await view.until('1 step one');
  view.type('thanks');
  await view.until('❯ thanks');
  view.type(keys.shiftTab);
  await gone(view, 'step one');
});

test('a model error is a message, and the view goes on', async () => {
  const view = await fresh(agt, [{ status: 400, body: { error: { message: 'no such deployment' } } }]);
  view.type('go\r');
  await view.until(/no such\s+deployment.*✗ failed/s);
  agt.model.script = () => 'Back again';
  view.type('/resume\r');
  await view.until('Back again');
});

test('what a model writes cannot drive the terminal', async () => {
  const view = await fresh(agt, [
    { reasoning: '\x1b[2J', text: 'a\x1b]52;c;eA==\x07b &#27;[8m \u202e [c](http://x/\x1b[8m)' },
  ]);
  view.type('go\r');
  expect(await view.until('✓ done')).toMatch(/\^\[\[2J.*a\^\[\]52;c;eA==\^Gb .*\\u202e/s);
  for (const sequence of ['\x1b]52', '\x1b[2J', '\x1b[8m', '\u202e']) expect(view.raw).not.toContain(sequence);
});

test('wide characters wrap whole and keep the frames straight', async () => {
  const view = await fresh(agt, ['漢字🙂'.repeat(30)]);
  view.type('go\r');
  expect((await view.until('✓ done')).match(/[漢字🙂]/gu)).toHaveLength(90);
  view.type('日本語');
  await view.until('日本語');
  const { active } = view.terminal.buffer;
  expect([active.cursorX, active.getLine(active.cursorY).getCell(79).getChars()]).toEqual([10, '│']);
});

test("an outside agent's conversation says so, and nothing spins while it is merely connected", async () => {
  const daemon = await agt.connect();
  await daemon.call('mcp.open', { name: 'guest', options: { mode: 'yolo' }, caller: agt.caller() });
  await daemon.call('mcp.call', { token: 1, name: 'write_terminal', input: { input: '\\u0003' } });
  const screen = await open(agt, ['attach', 'guest']).until(/write_terminal \^C.*over MCP.*● connected/s);
  expect(screen).not.toMatch(/[\u2800-\u28ff]/);
});

test('a read-only view watches, and its keys do nothing to the run', async () => {
  const rest = gate();
  const view = await fresh(agt, [{ text: 'Working', hold: rest.opened }]);
  view.type('start\r');
  const watcher = open(agt, ['attach', view.name, '--read-only']);
  await watcher.until('Working');
  watcher.type(keys.escape);
  await watcher.until('This view is read-only');
  watcher.type(`hello\r${keys.terminal}${keys.ctrl('c')}`);
  expect(await watcher.exited).toBe(0);
  rest.open();
  await view.until('✓ done');
  expect(agt.model.requests).toHaveLength(1);
});
