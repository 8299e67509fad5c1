import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Tree } from '../../system/tree/tree.ts';
import { Watcher } from '../../system/watcher.ts';

function scratch() {
  const top = mkdtempSync(join(tmpdir(), 'agt-tree-'));
  onTestFinished(() => rmSync(top, { recursive: true }));
  const sh = (command) => execFileSync('bash', ['-ec', command], { cwd: top, encoding: 'utf8' });
  sh('mkdir -p from to/.git outside; echo safe >outside/file');
  const to = new Tree(`${top}/to`);
  const apply = async (...pieces) => [...(await to.receive(pieces, { scratch: `${top}/incoming`, durable: false }))];
  return { top, sh, apply };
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
  const directory = (name) => ({ name, state: 'directory 777' });
  await apply(link('a', 'outside'), link('b', 'outside/file'), link('c', 'to/.git'), link('d', 'outside'));
  expect(
    await apply({ name: 'a/file', state: null }, file('a/file'), file('b'), directory('c/hooks'), directory('d')),
  ).toEqual(['a/file', 'c/hooks']);
  await expect(apply(link('e', 'outside/file', { more: true }), file('e', { offset: 5 }))).rejects.toThrow(
    'out of order',
  );
  expect(sh('cat outside/file; ls -A to/.git; stat -c %a outside; cat to/b')).toBe('safe\n755\nplanted');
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
    for await (const pieces of tree.batches((await tree.changes()).changed)) {
      await apply(...pieces);
      tree.agree(pieces);
    }
    const listing = (side) =>
      sh(`cd ${side}; find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort`);
    expect(listing('to')).toBe(listing('from'));
  }
});

test.each([
  ['an edit', 'echo mine >x', 'echo theirs >x'],
  ['an edit, by a removal', 'echo mine >x', 'rm x'],
  ['a new file', 'echo mine >new', 'echo theirs >new'],
  ['a new file, by a directory', 'echo mine >new', 'mkdir new; touch new/in'],
  ['a new file, by a file in the place of its directory', 'echo mine >d/new', 'rm -r d; touch d'],
  ['a file too big to compare', 'echo mine >x; truncate -s 51M x', 'echo theirs >x'],
])('the other side does not overwrite %s', async (_, mine, theirs) => {
  const { top, sh, apply } = scratch();
  const tree = new Tree(`${top}/from`);
  async function send() {
    const { value: pieces } = await tree.batches((await tree.changes()).changed).next();
    tree.agree(pieces);
    return apply(...pieces);
  }
  sh('cd from; mkdir d; touch x d/old');
  expect(await send()).toEqual([]);
  sh(`cd to; ${mine}; cd ../from; ${theirs}; echo other >other`);
  expect(await send()).not.toEqual([]);
  expect(sh('grep -rl mine to | wc -l; cat to/other')).toBe('1\nother\n');
});

function watchedTree(root) {
  const watcher = new Watcher(root);
  onTestFinished(() => watcher.close());
  return new Tree(root, watcher);
}

const settle = (tree, { changed }) => tree.agree(changed);

test('going by the watcher finds what a look at everything would', async () => {
  const { top, sh } = scratch();
  const name = fc.constantFrom('a', 'b', 'a/a', 'a/b', 'b/a', 'a/b/c', 'b/x.o', 'out', 'out/a', 'a/.git');
  const edit = fc.oneof(
    fc.tuple(fc.constantFrom('mkdir -p', 'rm -rf', 'chmod 750', 'echo $RANDOM >>', 'ln -s nowhere'), name),
    fc.tuple(fc.constantFrom('mv', 'cp -a'), name, name),
    fc.tuple(fc.constantFrom('echo out >>', 'echo "*.o" >', ': >'), fc.constantFrom('.gitignore', 'b/.gitignore')),
  );
  const steps = fc.array(fc.array(edit, { minLength: 1, maxLength: 4 }), { minLength: 3, maxLength: 8 });
  const property = fc.asyncProperty(steps, async (each) => {
    sh('rm -rf from; mkdir -p from/a/b from/b; touch from/a/b/c from/b/a');
    const [tree, plain] = [watchedTree(`${top}/from`), new Tree(`${top}/from`)];
    settle(tree, await tree.changes());
    for (const edits of each) {
      sh(`cd from; set +e; exec 2>&-; ${edits.map((words) => words.join(' ')).join('; ')}; true`);
      plain.base.clear();
      plain.agree([...tree.base].map(([name, state]) => ({ name, state })));
      const changes = await tree.reportedChanges();
      expect(new Set(changes.changed)).toEqual(new Set((await plain.changes()).changed));
      settle(tree, changes);
    }
  });
  await fc.assert(property, { numRuns: 60, seed: 1 });
});

test.skipIf(process.platform !== 'linux')('it looks only where the watcher points, until asked for all', async () => {
  const { top, sh } = scratch();
  sh('touch from/heard from/unheard; ln from/unheard outside/link');
  const tree = watchedTree(`${top}/from`);
  settle(tree, await tree.changes());
  sh('echo more | tee from/heard outside/link');
  const names = ({ changed }) => changed.map(({ name }) => name);
  expect(names(await tree.reportedChanges())).toEqual(['heard']);
  expect(names(await tree.changes())).toEqual(['heard', 'unheard']);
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
        .filter(({ state }) => state.startsWith('file'))
        .map(({ name }) => Buffer.from(name, 'latin1').toString());
      const listed = sh('git -C from -c core.excludesFile=/dev/null ls-files -oz --exclude-standard')
        .split('\0')
        .slice(0, -1);
      expect(followed.sort()).toEqual(listed.sort());
    },
  );
  await fc.assert(property, { numRuns: 300, seed: 1 });
});
