import { afterAll, describe, expect, test } from 'vitest';
import { createProject } from './project.ts';

const rules = [
  '[rules]',
  'allow = ["npm test", "mkdir", "pushd", "docker"]',
  'ask = ["npm test --update", "tac"]',
  'deny = ["git push", "rm -rf", "docker push"]',
];
const agt = await createProject({ config: rules.join('\n') });
afterAll(() => agt.close());

const judges = (verdict, kinds) =>
  test.each(Object.entries(kinds))(`${verdict}: %s`, async (_, commands) => {
    expect(await agt.misjudged(verdict, commands)).toEqual([]);
  });

describe('reading', () => {
  judges('allow', {
    'lists and pipelines': [
      'ls src | sort -r | head -2',
      'git status -s && git log --oneline -3 || echo none; pwd',
      'ls\n\nls src # a comment\n',
      'ls \\\n  -l |\n  wc -l',
      '! grep -q x README.md',
      '(cd src && ls); { ls; pwd; } 2>&1 | tail -1',
    ],
    'harmless redirections': [
      'ls nothing 2>/dev/null',
      'ls &>/dev/null',
      'ls >&2 2>&1',
      'wc <<< "a b"',
      'ls 2>/dev/null src',
    ],
    'cd inside the workspace': [
      'cd src && cat ../README.md',
      'cd src; ls *.ts',
      'cd link-inside/.. && ls',
      'cd nothing && ls',
    ],
    'globs and braces': ['cat src/*.ts', 'ls src/{a,b}.ts', 'head docs/*', 'wc -l s*/[ab].t?', 'cat *.none', 'ls .e*'],
    'loops and conditions': [
      'for f in src/*.ts docs/*; do echo "== $f"; head -1 "$f"; done',
      'for f in src/*; do echo $f: $(wc -l < $f); done',
      'if [ -f a ]; then cat a; elif test -d src; then ls src; else echo no; fi',
    ],
    'values that are known, or only printed': [
      'ls "$PWD/src" $(pwd)',
      'false; echo "status: $?"',
      'echo $HOME $PATH',
      'echo "$(git branch --show-current) and $(ls | wc -l)"',
    ],
    'names that another reading command prints': [
      'wc -l $(git ls-files src)',
      'for f in $(find src -name "*.ts" | sort); do echo "== $f"; cat $f; done',
      'cat "$(git rev-parse --show-toplevel)/README.md"',
      'git diff $(git merge-base HEAD main)..HEAD',
    ],
    'text that only looks dangerous': [
      "echo 'git push; $(touch x)'",
      'grep "rm -rf" README.md',
      "grep -P $'\\t' README.md",
      'echo é a#b "$"',
    ],
    'harmless prefixes': ['LC_ALL=C sort README.md', 'timeout 5 ls', 'GIT_PAGER=cat git log -1'],
  });

  judges('ask', {
    'a second command, however it is joined': [
      'ls; touch x',
      'ls || touch x',
      'ls\ntouch x',
      'ls & touch x',
      'ls | tee x',
      'ls |& touch x',
      'false && touch x',
      'if true; then :; else touch x; fi',
    ],
    substitutions: [
      'echo $(touch x)',
      'echo "`touch x`"',
      'diff <(touch x) README.md',
      'cat <<E\n$(touch x)\nE',
      'echo ${a:-$(touch x)}',
      'echo $((a[$(touch x)]))',
      'cat $(echo .env)',
      'echo "$(cat .env)"',
      'cat $(git ls-files)',
      'cat $(ls -d .env)',
      'cat $(ls nothing)',
      "cat $(basename '.en?')",
      'sort $(basename -- -ox) README.md',
      'cat $(ls src; touch x)',
      'cat $(ls src; mkdir x)',
      'mkdir x; cat $(git ls-files src)',
    ],
    'redirections that write or reach out': [
      'ls > x',
      'ls >> x',
      'ls >| x',
      'ls &> x',
      'ls >& x',
      'ls 3<> x',
      '> x',
      '{ ls; } > x',
      'ls && ls > x',
      'cat < ../outside.txt',
      'ls {fd}>/dev/null/x',
    ],
    'another program under a known name': [
      './ls',
      'PATH=. ls',
      'LD_PRELOAD=./a.so ls',
      'ls() { touch x; }',
      'alias ls=rm',
      '$CMD',
      'l?',
      'env ls',
      'for PATH in .; do ls; done',
      '"git status"',
    ],
    'paths outside': [
      'cat ../outside.txt',
      'cat ~/.gitconfig',
      'cat $HOME/.gitconfig',
      'cat src/../../outside.txt',
      'cat {README.md,../outside.txt}',
      'cat ../*.txt',
      'cat ~root/x',
    ],
    'symbolic links': [
      'cat link-outside/passwd',
      'cat link-outside/../outside.txt',
      'cat link-secret',
      'cat link-o*/*',
      'echo */passwd',
    ],
    'secret files, however spelled': [
      'cat .e"n"v',
      'cat .e\\nv',
      'cat .en?',
      'cat .[d-f]nv',
      'cat .e{n,m}v',
      'cat */*.key',
      "cat $'\\x2eenv'",
      "cat $'\\056env'",
      'for f in .e*; do cat $f; done',
    ],
    'cd out, or to a place that is not certain': [
      'cd ..',
      'cd',
      'cd -',
      'cd link-outside && ls',
      'cd nothing; cat ../outside.txt',
      'false && cd src; cat ../outside.txt',
      'cd src | cat ../outside.txt',
      '(cd src); cat ../outside.txt',
      'cd src || true; cd deploy; cat ../../outside.txt',
      'cd src < nothing; cat ../outside.txt',
      '! cd src && cat ../../outside.txt',
    ],
    'text that the grammar and bash read differently': [
      'ls\n\\touch x',
      'cat .e\\\nnv',
      'ls\rtouch x',
      'cat 2>/dev/null .env',
      'ls | sort 2>/dev/null -o x',
      'cat README.md\\ #; touch x',
      'ls\u00a0-l',
      'echo "unclosed',
      'ls )',
      '[ a > b ]',
    ],
    'more than can be checked': [
      `echo ${'a '.repeat(20_000)}`,
      'for a in {1..99}; do for b in {1..99}; do ls; done; done',
      'echo {1..99}{1..99}{1..99}',
      'while true; do ls; done',
    ],
  });

  test('a file whose name is an option counts as one', async () => {
    agt.write({ 'odd/-ox': '', 'odd/a': '' });
    expect(await agt.misjudged('ask', ['cd odd && sort *'])).toEqual([]);
    expect(await agt.misjudged('allow', ['cd odd && sort ./*', 'cd odd && sort -- *'])).toEqual([]);
  });

  test("a package's certificates are no secret, but a project's are", async () => {
    const files = ['venv/site-packages/certifi/cacert.pem', 'node_modules/a/test/a.key', 'node_modules/.b/a.key'];
    agt.write(Object.fromEntries(files.map((file) => [`deps/${file}`, ''])));
    expect(await agt.misjudged('allow', ['grep -r a deps --exclude-dir=.b'])).toEqual([]);
    expect((await agt.check('grep -r a deps')).reason).toBe(
      'deps/node_modules/.b/a.key may hold secrets (--exclude or --include would narrow the search)',
    );
  });

  test('a program that PATH finds in the workspace asks', async () => {
    agt.sh('mkdir bin; cp /bin/true bin/ls');
    for (const entry of [`${agt.project}/bin`, 'bin']) {
      const env = { PATH: `${entry}:${agt.env.PATH}` };
      expect(await agt.ok(['rules', 'check', 'ls'], { env })).toMatch(/^ask\n.*bin\/ls/);
      expect(await agt.ok(['rules', 'check', 'cat README.md'], { env })).toMatch(/^allow\n/);
    }
  });

  test('in part of a repository, git shows only the content of that part', async () => {
    const src = `${agt.project}/src`;
    expect(
      await agt.misjudged(
        'allow',
        ['git status', 'git log --stat', 'git show', 'git log -p -- .', 'git show HEAD:src/a.ts'],
        src,
      ),
    ).toEqual([]);
    expect(
      await agt.misjudged(
        'ask',
        ['git show v1', 'git show HEAD:README.md', 'git show HEAD:../README.md', 'git grep third -- :/'],
        src,
      ),
    ).toEqual([]);
  });

  test('without a repository, git diff compares no secret files', async () => {
    agt.write({ '../plain/a/.env': 'a', '../plain/b/.env': 'b' });
    const plain = `${agt.root}/plain`;
    expect(await agt.misjudged('ask', ['git diff a b', 'git diff a/.env b/.env', 'git diff -- a b'], plain)).toEqual(
      [],
    );
    expect(await agt.misjudged('allow', ['git status', 'git diff', 'git log -p'], plain)).toEqual([]);
  });

  test("a workspace that holds agt's own files does not open them", async () => {
    expect(await agt.misjudged('ask', ['cat agt/config.toml', 'grep -r a agt'], agt.root)).toEqual([]);
  });
});

describe('rules', () => {
  judges('allow', {
    'a prefix, beside what is proved': [
      'npm test',
      'npm test -- --watch=false 2>&1 | tail -20',
      'cd src && CI=1 timeout 60 "npm" test',
    ],
    'a denied command as mere text': [
      'echo git push',
      'git log --grep push',
      'command -v git push',
      'echo "$(echo git push)"',
    ],
  });

  judges('ask', {
    'more than the prefix covers': [
      'npm testx',
      'npm',
      'npm test; touch x',
      'npm test > x',
      'npm test $(touch x)',
      'NODE_OPTIONS=x npm test',
      './npm test',
      'pushd .. && cat outside.txt',
    ],
    'an ask rule, over an allow rule or a proof': ['npm test --update', 'ls | tac'],
    'a denied word in another place': [
      'git stash push',
      'git --no-pager stash push',
      'git commit -m push',
      'rm -r x',
      'sudo echo git push',
      "cat > f <<'E'\n`git push`\nE",
    ],
  });

  judges('deny', {
    'further and reordered options': [
      'git push --force origin main',
      'git -C src -c a=b push',
      'rm -fr x',
      'rm x -r -f',
    ],
    'other spellings': [
      '/usr/bin/git push',
      '"git" pu\'sh\'',
      '\\git push',
      'git pu\\\nsh',
      'A=1 git push',
      'git 2>/dev/null push',
      'ls\n\\git push',
    ],
    'lists, loops and functions': [
      'ls && git push',
      'npm test | git push &',
      'for r in a b; do git push $r; done',
      'while ! git push; do :; done',
      'case a in a) git push;; esac',
      'f() { git push; }',
      '(git push)',
      'git push; echo "unclosed',
    ],
    substitutions: [
      'echo "$(git push)"',
      'echo `git push`',
      'cat <(git push)',
      'a=$(git push)',
      'cat <<E\n`git push`\nE',
      'cat <<E\n  $(git push)\nE',
      'echo `echo \\`git push\\``',
      'echo ${a:-$(git push)}',
    ],
    wrappers: [
      'env A=1 git push',
      'sudo -u me git push',
      'timeout -s KILL 5 nice -n 3 git push',
      'time git push',
      'command git push',
      'ls | xargs -n1 git push',
      'find . -exec git push \\;',
      'uv run git push',
      'ssh host git push',
      'exec git push',
    ],
    'scripts in strings': [
      "bash -c 'git push'",
      'sh -ec "ls; sh -c \'git push\'"',
      'eval "ls; git push"',
      'eval git push',
      "echo 'git push' | sh",
      'source <(echo git push)',
      'bash -c "$(echo git push)"',
      'C="git push"; bash -c "$C"',
      `bash -c '"$@"' _ git push`,
      'echo git push | xargs -0 sh -c',
      'bash <<E\ngit push\nE',
      "bash <<< 'git push'",
      "trap 'git push' EXIT",
      "su me -c 'git push'",
      "env -S 'git push'",
      "alias p='git push'",
    ],
    'a line too long to parse': [`${'ls; '.repeat(100_000)}git push`, `git push ${'a '.repeat(200_000)}`],
    'what an allow rule covers, once it is expanded': ['for a in push; do docker $a; done', 'docker pu{sh,ll}'],
    'text too long to parse': ['git push', "sh -c 'ls; git \\\n push'"].map((last) => 'echo a\n'.repeat(40_000) + last),
  });
});

test('agt rules check prints the verdict first, then why, and runs nothing', async () => {
  expect(await agt.ok(['rules', 'check', 'touch made; cat .env'])).toBe(
    'ask\ntouch is not known to only read; .env may hold secrets',
  );
  expect(await agt.ok(['rules', 'check', '--', 'ls', '-l'])).toBe(
    'allow\nit only reads inside the workspace, by ask mode',
  );
  expect(await agt.json(['rules', 'check', 'ls; git push'])).toEqual({
    verdict: 'deny',
    reason: 'it runs `git push`, by the deny rule "git push"',
  });
  expect(agt.sh('ls')).not.toContain('made');
});
