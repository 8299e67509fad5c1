import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { applyPieces } from '../../system/tree/apply.ts';
import { Tree } from '../../system/tree/tree.ts';

function scratch() {
  const top = mkdtempSync(join(tmpdir(), 'agt-tree-'));
  onTestFinished(() => rmSync(top, { recursive: true }));
  const sh = (command) => execFileSync('bash', ['-ec', command], { cwd: top, encoding: 'utf8' });
  sh('mkdir -p from to/.git outside; echo safe >outside/file');
  return { top, sh, apply: (...pieces) => applyPieces(`${top}/to`, pieces, `${top}/incoming`, false) };
}

const file = (name, more) => ({ name, state: 'file 644 x', data: btoa('planted'), ...more });

test.each([
  '../outside/file',
  '/outside',
  'a//b',
  '.git/config',
  'sub/.GIT/hooks/x',
  '.g\xe2\x80\x8cit/config',
  'a/./b',
  'a\0',
  '\u012e\u012e/x',
])('a piece named %j is refused', async (name) => {
  const { sh, apply } = scratch();
  await expect(apply(file(name))).rejects.toThrow('no file of the copy');
  expect(sh('find to -type f; cat outside/file')).toBe('safe\n');
});

test('nothing is written or deleted through a link', async () => {
  const { top, sh, apply } = scratch();
  const link = (name, target, more) => ({ name, state: `link ${top}/${target}`, ...more });
  await apply(
    link('a', 'outside'),
    { name: 'a/file', state: null },
    file('a/file'),
    link('b', 'outside/file'),
    file('b'),
  );
  await apply(link('c', 'to/.git'), { name: 'c/hooks', state: 'directory 777' }, link('d', 'outside'), {
    name: 'd',
    state: 'directory 777',
  });
  await expect(apply(link('e', 'outside/file', { more: true }), file('e', { offset: 5 }))).rejects.toThrow(
    'out of order',
  );
  expect(sh('cat outside/file; ls -A to/.git; stat -c %a outside; cat to/a/file to/b')).toBe(
    'safe\n755\nplantedplanted',
  );
});

test('one kind of file takes the place of any other', async () => {
  const { top, sh, apply } = scratch();
  const tree = new Tree(`${top}/from`);
  const kinds = [
    'mkdir x; echo in >x/y',
    'echo text >x; chmod 755 x',
    'ln -s elsewhere x',
    'head -c 2500000 /dev/urandom >x',
    ':',
  ];
  for (const kind of kinds.flatMap((first) => kinds.flatMap((second) => [first, second]))) {
    sh(`cd from; rm -rf x; ${kind}`);
    for await (const pieces of tree.batches(await tree.changes())) {
      await apply(...pieces);
      tree.agree(pieces);
    }
    const listing = (side) =>
      sh(`cd ${side}; find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort`);
    expect(listing('to')).toBe(listing('from'));
  }
});

test('it leaves out just what git ignores', async () => {
  const { top, sh } = scratch();
  const names = ['a', 'a.o', 'b/a', 'b/A.o', 'b/c/a.o', 'b/c/d/e', 'c/a', 'c/b/a', '[x]/a', '[x]/c/é'];
  const patterns = [
    'a',
    '/a',
    '*.o',
    '!a',
    '!*.o',
    'c/',
    '!c/',
    'b/*',
    '/c',
    'c/a.o',
    '**/d',
    'c/**',
    '!b/c',
    '*',
    '!*/',
    'é',
    'a ',
    '# a',
  ];
  const rules = fc.array(fc.constantFrom(...patterns), { maxLength: 4 });
  for (const name of names) {
    mkdirSync(dirname(`${top}/from/${name}`), { recursive: true });
    writeFileSync(`${top}/from/${name}`, '');
  }
  sh('git init -q from');
  const property = fc.asyncProperty(
    fc.tuple(rules, rules, rules, rules),
    fc.constantFrom('\n', '\r\n'),
    async (lists, end) => {
      const files = ['.git/info/exclude', '.gitignore', 'b/.gitignore', '[x]/.gitignore'];
      for (const [at, name] of files.entries())
        writeFileSync(`${top}/from/${name}`, lists[at].map((line) => line + end).join(''));
      const { changed } = await new Tree(`${top}/from`).changes();
      const followed = changed
        .filter(([, state]) => state.startsWith('file'))
        .map(([name]) => Buffer.from(name, 'latin1').toString());
      const listed = sh('git -C from -c core.excludesFile=/dev/null ls-files -oz --exclude-standard')
        .split('\0')
        .slice(0, -1);
      expect(followed.sort()).toEqual(listed.sort());
    },
  );
  await fc.assert(property, { numRuns: 300, seed: 1 });
});
