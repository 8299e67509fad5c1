import { expect, test } from 'vitest';
import { usualKey } from '../../cli/view/tty/keys.ts';
import { image } from '../models/support/files.ts';
import { KEY } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { colours, find, fresh, gone, keys, open, sharedAgt, WIDE, withTranscript } from './support.ts';

const agt = sharedAgt({
  config: '[models."test/a"]\nvision = true',
  files: {
    'src/deep/parser.ts': 'the parser text',
    'my notes.md': 'the notes text',
    '.gitignore': 'built\n',
    'built/parser.js': '',
    '../outside': 'far away',
  },
});
const yolo = { flags: ['--mode', 'yolo'] };

async function send(view, text) {
  const count = agt.model.requests.length;
  view.type(`${text}\r`);
  await expect.poll(() => agt.model.requests.length).toBeGreaterThan(count);
  return agt.model.requests.at(-1);
}

const program = (name, text) =>
  agt.sh(`cat >../bin/${name}; chmod +x ../bin/${name}`, { input: `#!/bin/sh\n${text}\n` });

test.each([
  ['\x1b[13;2u', '\n'],
  ['\x1b[27;2;13~', '\n'],
  ['\x1b[27u', '\x1b'],
  ['\x1b[99;69u', '\x03'],
  ['\x1b[1089::99;5u', '\x03'],
  ['\x1b[93;5u', '\x1d'],
  ['\x1b[9;2u', '\x1b[Z'],
  ['\x1b[98;3u', '\x1bb'],
  ['\x1b[57404;129u', '5'],
  ['\x1b[57414u', '\r'],
  ['\x1b[27;2;65~', 'A'],
  ['\x1b[99;9u', '\x1b[99;9u'],
])('the key %j is %j', (sent, usual) => expect(usualKey(sent)).toBe(usual));

test('Shift+Enter is a new line, and lines that arrive at once are one message', async () => {
  const view = await fresh(agt, []);
  expect(view.raw).toContain('\x1b[=5u');
  view.type('one\x1b[13;2utwo ');
  await view.until('two');
  view.type('three\rfour\r');
  await view.until('four');
  expect((await send(view, '')).users).toEqual(['one\ntwo three\nfour']);
  view.type(keys.terminal);
  await view.until(() => view.raw.lastIndexOf('\x1b[=0u') > view.raw.lastIndexOf('\x1b[=5u'));
});

test('! runs as the person, and the model is told the result, redacted; !! is not told', async () => {
  const view = await fresh(agt, []);
  view.type('!echo $((6*7)) $TEST_KEY; test -t 0 && exit 3\r');
  await view.until('exit code 3');
  view.type('!!echo private$((1+1))\r');
  await view.until(/exit 0.*private2/s);
  view.type('q');
  const { raw } = await send(view, 'so?');
  expect(raw).toMatch(/The person ran: echo.*42 .*exit code 3/);
  expect(raw).not.toMatch(new RegExp(`${KEY}|private`));
  expect(await agt.json(['term', 'ls'])).not.toContainEqual(expect.objectContaining({ conversation: null }));
});

test('a ! command that lasts gets the window, takes a password, and can be ended', async () => {
  const view = await fresh(agt, []);
  view.type('!read -rsp "Password: " p; echo "got $p"\r');
  await view.until(/^Password:.*end it/s);
  view.type('hunter22\r');
  await view.until('exit code 0');
  view.type('!sleep 600\r');
  await view.until('end it');
  view.type(keys.terminal);
  await view.until('they ended it');
  expect((await send(view, 'so?')).raw).not.toContain('hunter22');
});

test('a message from anywhere but the view is never run', async () => {
  agt.model.script = steps();
  await agt.ok(['run', '!touch ran']);
  expect(agt.model.requests.at(-1).users).toEqual(['!touch ran']);
  expect(() => agt.read('ran')).toThrow('ENOENT');
});

test('@ finds files that are not ignored, and attaches those named, but no link to elsewhere', async () => {
  agt.sh('ln -sf ../outside link');
  const view = await fresh(agt, []);
  view.type('see @prsr');
  expect(await view.until('src/deep/parser.ts')).not.toContain('built');
  view.type('\r');
  await view.until('see @src/deep/parser.ts');
  view.type('@notes');
  await view.until('my notes.md');
  view.type('\t');
  await view.until('@"my notes.md"');
  const { raw } = await send(view, '@link, and ask @somebody ');
  expect(raw).toMatch(/the parser text.*the notes text/);
  expect(raw).not.toContain('far away');
});

test('Ctrl+G writes the message in the editor', async () => {
  program('edit', String.raw`printf ' and\n\tmore\n' >>"$1"`);
  const view = await fresh(agt, [], { env: { VISUAL: 'edit' } });
  view.type(`begun${keys.ctrl('g')}`);
  await view.until('more');
  expect((await send(view, '')).users).toEqual(['begun and\n\tmore']);
});

test('an image is pasted from the clipboard or by its path, and goes with its marker', async () => {
  agt.write({ '../a shot.png': await image(8, 8), '../copied.png': await image(9, 9) });
  program('wl-paste', `cat ${agt.root}/copied.png`);
  const view = await fresh(agt, [], { env: { WAYLAND_DISPLAY: 'none' } });
  view.type(keys.ctrl('v'));
  await view.until('[image 1]');
  view.type(keys.ctrl('u') + keys.ctrl('v'));
  await view.until('[image 2]');
  view.type(keys.paste(`${agt.root}/a\\ shot.png `));
  await view.until('[image 3]');
  await send(view, '');
  const [message] = await agt.log(view.name);
  expect(message.attachments).toMatchObject([{ name: 'clipboard.png', width: 9 }, { name: 'a shot.png' }]);
});

test('Ctrl+V with no clipboard in reach says what to do', async () => {
  const view = await fresh(agt, []);
  view.type(keys.ctrl('v'));
  await view.until('wl-paste');
});

test('Esc Esc rewinds to the message that is picked, and puts it in the input', async () => {
  const view = await fresh(agt, [], yolo);
  agt.model.script = ({ users, step }) =>
    step === 0 ? bash(`touch ${users.at(-1).split('\n').at(-1)}`) : `Made ${users.length}`;
  for (const [at, text] of ['alpha', 'beta', 'gamma'].entries()) {
    view.type(`${text}\r`);
    await view.until(new RegExp(`Made ${at + 1}.*✓ done`, 's'));
  }
  view.type('\x1b\x1b');
  await view.until(/Rewind to.*gamma.*beta.*alpha/s);
  view.type(`${keys.down}\r`);
  await view.until('Take back what?');
  view.type('\r');
  expect(await view.until('│ ❯ beta')).not.toContain('Made 2');
  expect(agt.sh('ls alpha beta gamma 2>/dev/null || true')).toBe('alpha\n');
});

test('/copy puts the last answer on the clipboard', async () => {
  const view = await fresh(agt, ['An **answer**, é']);
  view.type('go\r');
  await view.until('✓ done');
  view.type('/copy\r');
  await view.until(() => view.raw.includes(`\x1b]52;c;${Buffer.from('An **answer**, é').toString('base64')}\x1b\\`));
});

test('Ctrl+F finds in the whole transcript, folded parts too', async () => {
  const long = `Needle one\n${'hay\n'.repeat(40)}needle two`;
  const entryAt = (at) =>
    at === 5
      ? { type: 'user', text: long }
      : { type: 'assistant', model: 'test/a', text: at === 1200 ? 'A needle late' : `Line ${at}` };
  const { agt, id } = await withTranscript(1500, entryAt);
  const view = open(agt, ['attach', id]);
  await view.until('Line 1500');
  view.type(`${keys.ctrl('f')}needle`);
  await view.until(/A needle late.*⌕ needle.*1 of 2/s);
  expect(find(view, 'needle late').cell.isInverse()).toBeTruthy();
  view.type('\r');
  await view.until('needle two');
  view.type('\r');
  await view.until('Needle one');
  view.type('x');
  await view.until('not found');
  view.type(keys.escape);
  await gone(view, '⌕');
  view.type(keys.end);
  await view.until('Line 1500');
});

test('/model picks from a list, and a completion never outlives its text', async () => {
  const view = await fresh(agt, []);
  view.type('/model t');
  await view.until('→ test/a');
  view.type(`${keys.ctrl('u')}\r`);
  await view.until((screen) => !screen.includes('→') && screen.includes('What should the agent do?'));
  view.type('/model\r');
  await view.until(/test\/a +in use.*test\/b/s);
  view.type('t/b\r');
  await view.until('test/b · ask');
  expect(agt.model.requests).toEqual([]);
});

test('/diff goes file by file, in the colours of each language', async () => {
  const write = (path, content) => call('write_file', { path, content });
  const view = await fresh(agt, [write('one.py', 'import os\n'), write('two.txt', 'plain words\n')], {
    ...yolo,
    ...WIDE,
  });
  view.type('go\r');
  await view.until('✓ done');
  view.type('/diff\r');
  expect(await view.until(/Changes \+2 -0.*1 of 2.*two\.txt.*import os/s)).not.toContain('plain words');
  expect(find(view, 'import os').cell.getFgColor()).toBe(colours.magenta);
  view.type('n');
  await view.until(/2 of 2.*plain words/s);
  expect(find(view, 'plain words').cell.getFgColor()).toBe(colours.green);
});
