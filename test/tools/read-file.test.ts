import { linkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { KEY } from '../support/agt.ts';
import { ENGINE } from '../support/engine.ts';
import { bash } from '../support/model.ts';
import { edit, read, sharedAgt, write } from './support.ts';

const agt = sharedAgt({ env: { DEPLOY_TOKEN: 'deploy-5f2c9a7e41' } });
const results = async (...replies) => (await agt.perform(replies)).results;
const numbered = (count, end = '\n') => Array.from({ length: count }, (_, at) => `line ${at + 1}${end}`).join('');

test.skipIf(ENGINE)('gives a small file as it is, by any spelling of its path', async () => {
  agt.write({ 'src/a.txt': 'one\n\ttwo\n', 'empty.txt': '', '../home/note.txt': 'at home' });
  const paths = ['src/a.txt', './src/../src/a.txt', join(agt.project, 'src/a.txt'), `file://${agt.project}/src/a.txt`];
  expect(await results(...[...paths, 'empty.txt', '~/note.txt'].map((path) => read(path)))).toEqual([
    ...paths.map(() => 'one\n\ttwo\n'),
    '[empty]',
    'at home',
  ]);
});

test('lists a directory, in pages too', async () => {
  agt.sh('mkdir -p tree/sub tree/none && touch tree/b tree/.hidden && ln -s b tree/link');
  expect(await results(read('tree'), read('tree/', { offset: 2, limit: 1 }), read('tree/none'))).toEqual([
    '.hidden\nb\nlink (link)\nnone/\nsub/',
    'b\n[lines 2-2 of 5; continue with offset 3]',
    '[empty]',
  ]);
});

test('pages a long file and says how to go on', async () => {
  agt.write({ 'long.txt': numbered(2500) });
  const [first, rest, some, beyond] = await results(
    read('long.txt'),
    read('long.txt', { offset: 2001 }),
    read('long.txt', { offset: '10', limit: 2 }),
    read('long.txt', { offset: 2501 }),
  );
  expect(first).toBe(`${numbered(2000)}[lines 1-2000 of 2500; continue with offset 2001]`);
  expect(rest).toMatch(/^line 2001\n.*line 2500\n\[lines 2001-2500 of 2500]$/s);
  expect(some).toBe('line 10\nline 11\n[lines 10-11 of 2500; continue with offset 12]');
  expect(beyond).toBe('Error: There are only 2500 lines. Use a smaller offset.');
});

test('pages a file that is too big to hold', async () => {
  agt.write({ 'huge.log': numbered(1_500_000, '\r\n') });
  expect(await results(read('huge.log', { limit: 1 }), read('huge.log', { offset: 1_499_999 }))).toEqual([
    'line 1\n[lines 1-1; continue with offset 2]',
    'line 1499999\nline 1500000\n[lines 1499999-1500000 of 1500000]',
  ]);
  agt.sh('rm huge.log');
});

test('shortens an overlong line, never through a secret, and shows the lines after it', async () => {
  const line = `${'x'.repeat(3990)}${KEY}${'y'.repeat(27_985)}${KEY}${'z'.repeat(100_000)}`;
  agt.write({ 'min.js': `first\n${line}\nnext\n` });
  const [page, one, written] = await results(read('min.js'), read('min.js', { offset: 2, limit: 1 }), ({ results }) =>
    write('min.js', results[0].replace(/\[agt\S*/, '')),
  );
  expect(page).toMatch(
    /^first\nx{3990}.{10} \[… this line has \d{6} characters]\nnext\n\[lines 1-3 of 3; overlong.*limit 1/,
  );
  expect(one).toMatch(/y{27985}.*\n\[lines 2-2 of 3; overlong.*use a command for the rest; continue with offset 3]$/);
  expect(page + one).not.toContain(KEY.slice(0, 6));
  expect(written).toMatch(/^Error: The mark of a shortened line/);
});

test("points out a path that exists only from the shell's directory", async () => {
  agt.write({ 'pkg/lib/index.js': 'a\n' });
  const said = await results(
    bash('cd pkg'),
    read('lib/index.js'),
    edit('lib/index.js', 'a', 'b'),
    write('lib/index.js', ''),
  );
  const hint = "File tools start at the workspace, not at the shell's directory. Did you mean pkg/lib/index.js?";
  const missing = `Error: lib/index.js does not exist. ${hint}`;
  expect(said.slice(1)).toEqual([missing, missing, `Created lib/index.js (0 lines). ${hint}`]);
});

test('replaces keys and secret variables before the model or the transcript gets them', async () => {
  agt.write({ 'settings.txt': `key=${KEY}\ntoken=deploy-5f2c9a7e41\n` });
  expect(await results(read('settings.txt'))).toEqual(['key=[agt:redacted]\ntoken=[agt:redacted]\n']);
  expect(agt.model.requests.at(-1).raw).not.toContain('deploy-5f2c9a7e41');
});

test.skipIf(ENGINE)('answers at once for what is not a text file', async () => {
  agt.write({ 'a.out': Buffer.from('7f454c460201010000000000', 'hex'), 'README.md': '' });
  agt.sh('mkfifo pipe && ln -s loop loop');
  const paths = ['a.out', 'pipe', '/dev/zero', 'loop', 'readme.md', 'README.md/x', 'a\0b', 'n'.repeat(300)];
  expect(await results(...paths.map((path) => read(path)))).toEqual(
    [
      'a.out is a binary file of 12 bytes',
      'pipe is a FIFO',
      '/dev/zero is a device',
      'loop of symbolic links',
      'readme.md does not exist. Did you mean README.md',
      'not a directory',
      'NUL',
      'too long',
    ].map((text) => expect.stringMatching(new RegExp(`^Error: .*${text}`))),
  );
  agt.sh('rm pipe loop');
});

test.skipIf(ENGINE)("never opens agt's keys or database, even in yolo mode", async () => {
  await agt.ok(['login', 'openai'], { input: 'sk-stored-0123456789\n' });
  agt.sh(`ln -s '${agt.paths.keys}' innocent.txt`);
  linkSync(agt.paths.keys, join(agt.project, 'hard.txt'));
  const paths = [agt.paths.keys, 'innocent.txt', agt.paths.database, agt.paths.daemon.lock];
  const [hard, ...others] = await results(...['hard.txt', ...paths].map((path) => read(path)));
  expect(others).toEqual(paths.map(() => expect.stringMatching(/^Error: .* is one of agt's own files/)));
  expect(hard).not.toContain('sk-stored');
});
