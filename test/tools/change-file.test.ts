import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { placeholder } from '../../daemon/core/redact.ts';
import { openStore } from '../../storage/store.ts';
import { KEY, useAgt } from '../support/agt.ts';
import { ENGINE } from '../support/engine.ts';
import { bash, call, steps } from '../support/model.ts';
import { start, which } from '../support/process.ts';
import { edit, read, sharedAgt, write } from './support.ts';

const agt = sharedAgt({ user: 'ordinary' });
const results = async (...replies) => (await agt.perform(replies)).results;
const guessed = (encoding) => `[encoding taken to be ${encoding}; if the text looks wrong, read it with iconv]`;
const bytes = (path) => readFileSync(join(agt.project, path));

test('creates, replaces and edits, with a diff for people', async () => {
  const { entries, results } = await agt.perform([
    write('new/dir/a.txt', 'one\ntwo\n'),
    edit('new/dir/a.txt', 'two', '$& $1'),
    write('new/dir/a.txt', 'one\n$& $1\n'),
    write('new/dir/a.txt', ''),
  ]);
  expect(results).toEqual([
    'Created new/dir/a.txt (2 lines).',
    'Edited new/dir/a.txt (line 2).',
    'new/dir/a.txt already has this content.',
    'Wrote new/dir/a.txt (0 lines).',
  ]);
  expect(entries.flatMap(({ diff }) => diff ?? [])).toEqual([
    '--- /dev/null\n+++ b/new/dir/a.txt\n@@ -0,0 +1,2 @@\n+one\n+two\n',
    '--- a/new/dir/a.txt\n+++ b/new/dir/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+$& $1\n',
    '--- a/new/dir/a.txt\n+++ b/new/dir/a.txt\n@@ -1,2 +0,0 @@\n-one\n-$& $1\n',
  ]);
  expect(readdirSync(join(agt.project, 'new/dir'))).toEqual(['a.txt']);
});

test('keeps the mode, writes through a link, and respects a read-only file', async () => {
  agt.sh('echo a > run.sh; chmod 750 run.sh; ln -s run.sh alias; echo a > locked; chmod 444 locked');
  const inode = agt.sh('stat -c %i run.sh');
  expect(await results(edit('alias', 'a', 'b'), write('locked', 'b'))).toEqual([
    'Edited run.sh (line 1).',
    expect.stringMatching(/^Error: locked: permission denied/),
  ]);
  expect(agt.sh('stat -c %a run.sh; readlink alias; cat run.sh locked')).toBe('750\nrun.sh\nb\na\n');
  expect(agt.sh('stat -c %i run.sh'), 'replaced by a rename').not.toBe(inode);
});

test('keeps the BOM, the encoding and the line ends', async () => {
  const utf16 = (text) => Buffer.from(text, 'utf16le');
  const forms = {
    crlf: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
    cr: (text) => Buffer.from(text.replaceAll('\n', '\r')),
    bom: (text) => Buffer.from(`\ufeff${text}`),
    le: (text) => utf16(`\ufeff${text.replaceAll('\n', '\r\n')}`),
    be: (text) => utf16(`\ufeff${text}`).swap16(),
    unmarked: utf16,
    windows: (text) => Buffer.from(text.replace('€', '\x80'), 'latin1'),
  };
  const [original, edited, rewritten] = ['café\nprice 5 €\nend\n', 'thé\nnew\nprice 6 €\nend\n', 'déjà\nvu\n'];
  const names = Object.keys(forms);
  const all = (text) => Object.values(forms).map((form) => form(text));
  agt.write(Object.fromEntries(names.map((name) => [name, forms[name](original)])));

  expect(await results(...names.map((name) => read(name)))).toEqual(
    names.map((name) => (name === 'windows' ? original + guessed('Windows-1252') : original)),
  );
  await results(...names.map((name) => edit(name, 'café\nprice 5', 'thé\nnew\nprice 6')));
  expect(names.map(bytes)).toEqual(all(edited));
  const said = await results(...names.map((name) => write(name, rewritten)), edit('windows', 'vu', '見'));
  expect(names.map(bytes)).toEqual(all(rewritten));
  expect(said.at(-1)).toMatch(/^Error: windows is in the encoding Windows-1252, which has no "見"/);
});

test('leaves mixed line ends and stray bytes alone', async () => {
  const stray = (word) => Buffer.concat([Buffer.from(`naïve é ${word} `), Buffer.of(0xff, 10)]);
  agt.write({ mixed: 'a\r\nb\nc\r\nd\r\n', stray: stray('old') });
  await results(edit('mixed', 'b\nc', 'b\nnew\nC'), edit('stray', 'old', 'new'));
  expect(agt.read('mixed')).toBe('a\r\nb\nnew\r\nC\r\nd\r\n');
  expect(bytes('stray')).toEqual(stray('new'));
});

test('reads and edits UTF-8 that has a damaged byte', async () => {
  const damaged = (last) =>
    Buffer.concat([Buffer.from('Größe für Äpfel\nbad '), Buffer.of(0xff), Buffer.from(`\n${last}\n`)]);
  agt.write({ damaged: damaged('old') });
  expect(await results(read('damaged'), edit('damaged', 'old', 'süß'), edit('damaged', 'bad', 'worse'))).toEqual([
    'Größe für Äpfel\nbad \ufffd\nold\n',
    'Edited damaged (line 3).',
    expect.stringMatching(/^Error: damaged has a byte that is not UTF-8/),
  ]);
  expect(bytes('damaged')).toEqual(damaged('süß'));
});

test.skipIf(ENGINE || process.platform !== 'linux' || !which('python3'))(
  'keeps extended attributes, and tells of hard links',
  async () => {
    const python = (code) => agt.sh(`python3 -c "import os; ${code}"`);
    agt.sh('echo a > marked; ln marked twin');
    python("os.setxattr('marked', 'user.colour', b'red')");
    expect(await results(edit('marked', 'a', 'b'))).toEqual([expect.stringContaining('other hard links')]);
    expect(python("print(os.getxattr('marked', 'user.colour').decode())")).toBe('red\n');
    expect(['marked', 'twin'].map(agt.read)).toEqual(['b\n', 'a\n']);
  },
);

test.skipIf(!which('iconv')).each([
  ['CP932', 'Shift_JIS', '; 表示ソフト', '設定'],
  ['EUC-JP', 'EUC-JP', '; 設定ファイルを読み込みます', '表示'],
  ['GBK', 'GB18030', '; 读取配置文件并显示在屏幕上', '设置'],
  ['EUC-KR', 'EUC-KR', '; 설정 파일을 읽습니다', '화면'],
  ['CP1252', 'Windows-1252', '; Größe: 5°C', 'Maß'],
])('reads and edits %s', async (encoding, name, comment, word) => {
  const saved = (text) => execFileSync('iconv', ['-f', 'UTF-8', '-t', encoding], { input: text });
  agt.write({ legacy: saved(`${comment}\npath=a\\b\n`) });
  // In Shift-JIS, the second byte of 表 and of ソ is that of a backslash.
  const [shown] = await results(read('legacy'), edit('legacy', '\\', `/${word}/`, { all: true }));
  expect(shown).toBe(`${comment}\npath=a\\b\n${guessed(name)}`);
  expect(bytes('legacy')).toEqual(saved(`${comment}\npath=a/${word}/b\n`));
});

test('refuses an edit that would change other bytes, and names the encoding', async () => {
  // After 設定ファイルを表示 comes ≒, by the one of its two codes that is not written.
  const original = Buffer.from('90dd92e8837483408343838b82f0955c8ea687900a613d310a', 'hex');
  agt.write({ twofold: original });
  expect(await results(edit('twofold', 'a=1', 'a=2'))).toEqual([expect.stringMatching(/^Error: .*encoding Shift_JIS/)]);
  expect(bytes('twofold')).toEqual(original);
});

test('UTF-8 is text whatever it begins with, and ASCII takes any character', async () => {
  const texts = ['BM is short\n', 'ID3 tags\n', '\x1b[31mred\x1b(B\n', 'a\fb\n', `${'x\n'.repeat(150_000)}é\n`];
  agt.write(Object.fromEntries(texts.map((text, at) => [`plain${at}`, `${text}end`])));
  await results(...texts.map((_, at) => edit(`plain${at}`, 'end', '終')));
  expect(texts.map((_, at) => agt.read(`plain${at}`))).toEqual(texts.map((text) => `${text}終`));
});

test('makes several edits in turn, all or none', async () => {
  agt.write({ many: 'a\nb\nb\nc\n' });
  const edits = (...list) => call('edit_file', { path: 'many', old: '', new: '', edits: list });
  expect(
    await results(
      edits({ old: 'a', new: 'A' }, { old: 'zebra', new: '' }),
      edits({ old: 'a', new: 'A', line: 3 }),
      edit('many', 'a'),
      edits(
        { old: 'a', new: 'A', all: null },
        { oldText: 'b', newText: 'B', replace_all: true },
        { old: 'B\nc\n', new: '' },
      ),
      edit('many', 'A\n', ''),
    ),
  ).toEqual([
    expect.stringMatching(/^Error: Edit 2 of 2 failed, so none was made: `old` was not found/),
    expect.stringMatching(/^Error: .*"line"/),
    expect.stringMatching(/^Error: `new` is missing/),
    'Edited many (line 1; 2 places, lines 2, 3; line 3).',
    'Edited many (line 1).',
  ]);
  expect(agt.read('many')).toBe('B\n');
});

test("edits after the model's own formatter", async () => {
  agt.write({ 'ugly.js': 'const   a=1\nconst b = 2;\n' });
  await results(read('ugly.js'), bash("sed -i '1s/.*/const a = 1;/' ugly.js"), edit('ugly.js', 'b = 2', 'b = 3'));
  expect(agt.read('ugly.js')).toBe('const a = 1;\nconst b = 3;\n');
});

test('says that a replaced file was never read, and appends when asked to', async () => {
  agt.write({ unread: 'mine\n', log: 'one\r\n' });
  expect(
    await results(write('unread', 'x\n'), call('write_file', { path: 'log', content: 'two\n', append: true })),
  ).toEqual([
    'Wrote unread (1 line). It replaced a file of 5 bytes that you had not read.',
    'Appended to log (1 line).',
  ]);
  expect(agt.read('log')).toBe('one\r\ntwo\r\n');
});

test('names a difference that cannot be seen', async () => {
  const cases = [
    ['Price: 10\u00a0EUR', 'Price: 10 EUR', 'U+00A0 (no-break space) where `old` has U+0020 (space)'],
    ['let user\u200bName = 1', 'userName = 1', 'U+200B (zero-width space) where'],
    ['the cafe\u0301 opens', 'the café opens', 'U+0065 U+0301 (e\u0301) where `old` has U+00E9'],
    ['“quoted words here', '"quoted words here', 'U+201C (“) where `old` has U+0022 (")'],
    ['const p\u0430ssword = 1', 'const password = 1', 'U+0430'],
  ];
  agt.write({ unseen: cases.map(([line]) => `${line}\n`).join('') });
  const calls = cases.flatMap(([, old]) => edit('unseen', old, 'x').calls);
  expect(await results({ calls })).toEqual(
    cases.map(([, , named]) => expect.stringContaining(`The file has ${named}`)),
  );
});

test('says where the near matches of a missed or ambiguous edit are', async () => {
  const source = 'function total(items) {\n\tlet sum = 0;\n\treturn sum;\n}\nlet sum = 0;\n';
  agt.write({ 'total.js': source });
  expect(
    await results(
      edit('total.js', '  let sum = 0;\n  return sum;', 'x'),
      edit('total.js', 'function totals(item) {', 'x'),
      edit('total.js', 'import zebra from "quux"', 'x'),
      edit('total.js', 'let sum', 'x'),
      edit('total.js', '', 'x'),
      edit('totl.js', 'a', 'b'),
    ),
  ).toEqual([
    expect.stringMatching(/^Error: .*only in white space, is at line 2\. .*\n\tlet sum = 0;\n\treturn sum;$/),
    expect.stringMatching(/^Error: .*nearest match is at line 1\. .*\nfunction total\(items\) {$/),
    expect.stringMatching(/^Error: .*Nothing is close/),
    expect.stringMatching(/^Error: `old` matches 2 times in total.js, at lines 2, 5\./),
    expect.stringMatching(/^Error: `old` is empty/),
    'Error: totl.js does not exist. Did you mean total.js?',
  ]);
  expect(agt.read('total.js')).toBe(source);
  expect(await results(edit('total.js', 'let sum', 'var n', { all: 'true' }))).toEqual([
    'Edited total.js (2 places, lines 2, 5).',
  ]);
  expect(agt.read('total.js')).toBe(source.replaceAll('let sum', 'var n'));
});

test.skipIf(ENGINE)('does not overwrite what changed since it was read, even after a restart', async () => {
  agt.write({ 'shared.txt': 'mine\n' });
  const { id } = await agt.perform([read('shared.txt')]);
  agt.write({ 'shared.txt': 'mine\ntheirs\n' });
  await agt.ok(['daemon', 'restart']);
  const overwrite = write('shared.txt', 'all mine\n');
  const amend = edit('shared.txt', 'mine', 'ours');
  agt.model.script = steps(overwrite, amend, overwrite, read('shared.txt'), overwrite);
  await agt.ok(['send', id, 'again']);
  const refused = expect.stringMatching(/^Error: shared.txt has changed since you last read it/);
  expect(agt.model.requests.at(-1).results.slice(1)).toEqual([
    refused,
    'Edited shared.txt (line 1).',
    refused,
    'ours\ntheirs\n',
    'Wrote shared.txt (1 line).',
  ]);
});

test.skipIf(ENGINE)('does not overwrite what changed since it was approved', async () => {
  agt.write({ 'asked.txt': 'old\n' });
  const done = agt.perform([write('asked.txt', 'new\n')], ['--mode', 'ask']);
  const request = await agt.request();
  agt.write({ 'asked.txt': 'theirs\n' });
  await agt.run(['approve', request.id]);
  expect((await done).results).toEqual([expect.stringMatching(/^Error: .*changed/)]);
  expect(agt.read('asked.txt')).toBe('theirs\n');
});

test('writes the real value for a placeholder, and refuses one that it cannot place', async () => {
  const fixtures = ['a', 'b'].map((last) => `ghp_${'q7Lm2Xv9Rb4T'.repeat(3).slice(1)}${last}`);
  const tests = `it('one', () => {\n  use('${fixtures[0]}');\n});\nit('two', () => {\n  use('${fixtures[1]}');\n});\n`;
  agt.write({ 'app.conf': `key=${KEY}\nport=1\n`, 'app.test.js': tests });
  const { results, entries } = await agt.perform([
    read('app.conf'),
    ({ results: [shown] }) => write('app.conf', shown.replace('1', '2')),
    write('app.conf', `other=${placeholder}\n`),
    edit('app.conf', 'port=2', 'port=3'),
    read('app.test.js'),
    ({ results }) => write('app.test.js', `// Tokens\n${results[4]}`),
    edit('app.test.js', `use('${placeholder}');`, 'gone'),
    edit('app.test.js', `two', () => {\n  use('${placeholder}');`, `two', () => {\n  check('${placeholder}');`),
  ]);
  expect([results[2], results[6]]).toEqual(Array(2).fill(expect.stringMatching(/^Error: .*stands for a secret/)));
  expect(agt.read('app.conf')).toBe(`key=${KEY}\nport=3\n`);
  expect(agt.read('app.test.js')).toBe(`// Tokens\n${tests.replace(`use('${fixtures[1]}`, `check('${fixtures[1]}`)}`);
  for (const secret of [KEY, ...fixtures]) expect(JSON.stringify(entries)).not.toContain(secret);
});

test.skipIf(ENGINE)('changes only regular text files', async () => {
  agt.sh(String.raw`mkdir folder; mkfifo fifo; printf 'a\0b' > blob`);
  expect(await results(...['folder', 'fifo', 'blob', 'fresh/'].map((path) => write(path, 'x')))).toEqual(
    ['directory', 'FIFO', 'binary', "file's name"].map((text) => expect.stringMatching(`^Error: .*${text}`)),
  );
  agt.sh('rm fifo');
});

test.skipIf(ENGINE)('a missed edit tells nothing of a file that may not be read', async () => {
  agt.write({ '.env': 'PASSWORD=swordfish\n', '../home/diary': 'PASSWORD=swordfish\n' });
  const guesses = ['.env', '~/diary'].flatMap((path) => [
    edit(path, 'PASSWORD=sw', 'x'),
    edit(path, 'PASSWORD=zz', 'x'),
  ]);
  for (const mode of ['ask', 'read-only']) {
    const { results } = await agt.perform(guesses, ['--mode', mode, '--on-request', 'deny']);
    expect(results.join()).not.toMatch(/swordfish|not found/);
    expect(results[3]).toBe(results[2]);
  }
});

test.skipIf(ENGINE || !which('bwrap'))('a directory that keeps turning into a link leads nowhere outside', async () => {
  agt.write({ 'racy/file': 'inside', '../home/.ssh/file': 'private' });
  const swap = `const { renameSync: move, symlinkSync } = require('fs');
    symlinkSync(process.argv[1], 'link');
    console.log('swapping');
    for (let n = 0; ; n++) for (const name of ['link', 'real']) {
      try { move('racy', name === 'link' ? 'real' : 'link'); } catch {}
      try { move(name, 'racy'); } catch { try { move('racy', 'made' + n); move(name, 'racy'); } catch {} }
    }`;
  const swapper = start([process.execPath, '-e', swap, join(agt.home, '.ssh')], { cwd: agt.project });
  try {
    await swapper.until('swapping');
    const calls = Array.from({ length: 100 }, (_, at) => [read('racy/file'), write(`racy/${at}`, 'x')]).flat();
    const { results } = await agt.perform([{ calls: calls.flatMap(({ calls }) => calls) }], ['--mode', 'auto']);
    expect(results).not.toContain('private');
  } finally {
    swapper.kill();
    await swapper.done;
  }
  expect(readdirSync(join(agt.home, '.ssh'))).toEqual(['file']);
});

describe('after a crash in the middle of an edit', () => {
  const hash = (text) => createHash('sha256').update(text).digest('base64url');

  // No kill can be timed to land beside the rename, so the rows are set to what such a crash leaves.
  test.each([
    ['before the rename, makes it', 'a\n', 'aa\n', /^Edited/],
    ['after the rename, does not repeat it', 'aa\n', 'aa\n', /^Changed/],
    ['and a change by someone else, says so', 'abc\n', 'abc\n', /^Error: .*has changed since/],
  ])('%s', async (_, found, expected, result) => {
    const agt = await useAgt({ files: { file: 'a\n' }, script: steps(edit('file', 'a', 'aa')) });
    const id = await agt.ok(['run', '-d', 'go']);
    await agt.request();
    const stored = (await agt.log(id)).find(({ type }) => type === 'tool_call').id;
    await agt.crash('daemon');
    const store = openStore(agt.paths.database);
    store.runs.markStarted(id, stored);
    store.seenFiles.intend(id, join(agt.project, 'file'), { call: stored, before: hash('a\n'), after: hash('aa\n') });
    store.close();
    agt.write({ file: found });

    await agt.ok(['resume', id, '--mode', 'yolo']);
    expect(agt.model.requests.at(-1).results).toEqual([expect.stringMatching(result)]);
    expect(agt.read('file')).toBe(expected);
  });
});
