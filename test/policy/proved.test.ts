import { existsSync, rmSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { bash, steps } from '../support/model.ts';
import { createProject, isInstalled } from './project.ts';

const agt = await createProject({ config: '[rules]\nallow = ["touch"]' });
afterAll(() => agt.close());

test('a proved command is not the function, alias or PATH that the shell has gained since', async () => {
  const meddle = `mkdir -p fake; printf '#!/bin/sh\\necho fake\\n' > fake/cat; chmod +x fake/cat; export PATH=$PWD/fake:$PATH
    ls() { echo fake; }; cd() { echo fake; }; alias wc='echo fake'; shopt -s dotglob; export GIT_DIR=/nowhere`;
  const { id } = await agt.perform([bash(meddle)]);
  const commands = [
    'cat src/b.ts',
    'ls src',
    'wc -l < src/b.ts',
    'echo *env*',
    'git log -1 --format=%s',
    'cd src',
    'pwd',
    'which cat',
  ];
  agt.model.script = steps(...commands.map((command) => bash(command)));
  await agt.ok(['send', id, '--mode', 'read-only', 'look']);
  const results = (await agt.log(id)).filter(({ type }) => type === 'tool_result').map(({ text }) => text);
  expect(results.slice(1, -1).map((text) => text.replace(/\n?\[exit code 0\]$/, '').replace(/\s+/g, ' '))).toEqual([
    'export const b = 2;',
    'a.ts b.ts',
    '1',
    '*env*',
    'third',
    '',
    `${agt.project}/src`,
  ]);
  expect(results.at(-1)).toMatch(/^Error: .*PATH has changed/);
});

test('exit codes, and globs after a command that a rule allowed, are as in bash', async () => {
  const results = await agt.runAll(['grep -q nothing README.md', 'echo "was $?"', 'touch new.tmp && ls *.tmp'], []);
  expect(results).toEqual(['[exit code 1]', 'was 1\n[exit code 0]', 'new.tmp\n[exit code 0]']);
});

test('a substitution gives the words that it gives in bash', async () => {
  const commands = [
    'wc -l $(git ls-files src)',
    'cat "$(ls docs/*)"',
    'printf \'<%s>\' $(ls docs) x$(ls src | head -1)y "$(ls src)" $(find src -name none)',
    'for f in $(grep -rl TODO src); do head -1 $f; done',
    ...(isInstalled('rg') ? ['cat $(rg -l "const b" -t ts)'] : []),
  ];
  const inBash = (command) => `${agt.sh(command, { stdio: ['ignore', 'pipe', 'pipe'] }).trimEnd()}\n[exit code 0]`;
  expect(await agt.runAll(commands)).toEqual(commands.map(inBash));
});

test('a known program that is not installed is reported as bash would', async () => {
  const absent = ['deno', 'bun', 'php', 'javac', 'clang', 'cmake', 'ruby'].find((name) => !isInstalled(name));
  expect(await agt.runAll([`${absent} --version`])).toEqual([`${absent}: command not found\n[exit code 127]`]);
});

test("git runs none of the programs that a repository's configuration names", async () => {
  const ran = `${agt.root}/ran`;
  agt.write({ '../spy': `#!/bin/sh\necho "$*" >> ${ran}\n`, '.gitattributes': '*.ts filter=f.x diff=d\n' });
  agt.sh(`chmod +x ../spy; spy=${agt.root}/spy
    git init -q sub; (cd sub; echo a > a; echo 'a filter=inner' > .gitattributes; git add .; git commit -qm a)
    git add sub 2>/dev/null; git commit -qm sub
    git cat-file commit HEAD | sed '/^committer/a gpgsig -----BEGIN PGP SIGNATURE-----\\n x\\n -----END PGP SIGNATURE-----' |
      git hash-object -wt commit --stdin | xargs git branch signed
    git -C sub config filter.inner.clean "$spy inner"; echo b > sub/a; echo '// changed' >> src/a.ts; touch src/b.ts
    cp $spy .git/hooks/post-index-change; git config log.showSignature true; git config gpg.program $spy
    for key in core.fsmonitor core.pager filter.f.x.clean diff.d.textconv diff.external; do git config $key "$spy $key"; done`);
  const commands = [
    'git status',
    'git diff',
    'git diff --stat',
    'git ls-files -m',
    'git blame src/a.ts',
    'git log -p -2 -- src',
    'git show HEAD~1',
    'git log -1 signed',
    "git log -1 --format='%G?' signed",
  ];
  const results = await agt.runAll(commands);
  expect(results.filter((text) => !text.endsWith('[exit code 0]'))).toEqual([]);
  expect(results[1]).toContain('+// changed');
  expect(existsSync(ran)).toBe(false);

  // Each of them would have, run as it was written.
  for (const command of commands) {
    agt.sh(`${command} || true`);
    expect(existsSync(ran), command).toBe(true);
    rmSync(ran);
  }
});
