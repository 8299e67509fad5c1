import { symlinkSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { faultOf } from '../../daemon/config/rules.ts';
import { useInternet } from '../sandbox/internet.ts';
import { useAgt } from '../support/agt.ts';
import { bash, call } from '../support/model.ts';
import { createProject } from './project.ts';

const UNATTENDED = ['--mode', 'ask', '--on-request', 'deny'];
const rules = (lists) =>
  `[rules]\n${Object.entries(lists)
    .map(([name, list]) => `${name} = ${JSON.stringify(list)}`)
    .join('\n')}`;
const verdicts = (results) =>
  results.map((text) => (/deny rule/.test(text) ? 'denied' : /needs approval/.test(text) ? 'asked' : 'ran'));
const read = (path) => call('read_file', { path });
const write = (path) => call('write_file', { path, content: 'x' });

describe('a rule, and the commands that it does and does not cover', () => {
  let agt;
  beforeAll(async () => {
    agt = await createProject();
  });
  afterAll(() => agt.close());

  test.each([
    ['rm *', ['rm a', 'rm', 'sudo /bin/rm -f a'], ['rmdir a', 'echo rm a']],
    ['Bash(rm:*)', ['rm a', 'echo $(rm a)', 'docker exec -it box rm a', "screen -X stuff 'rm a\\n'"], ['rmdir a']],
    ['Bash(rm *)', ["tmux new -d -s w 'rm a'", "echo 'rm a' | su", 'sh <<< "rm a"'], ['tmux new -s rm']],
    ['bash(rm -rf*)', ['rm -fr a', 'rm -rfv a'], ['rm a']],
    ['Bash(git\u00a0push:*)', ['git push'], ['git pull']],
    ['Bash(python)', ['python', 'env python'], ['python a.py']],
    ['Bash(git * main)', ['git push origin main', 'ls && git  merge "main"'], ['git push origin mainly']],
    ['Bash(npm run db:*)', ['npm run db', 'npm run db:drop'], ['npm run dbg']],
    ['Bash(*DROP TABLE*)', ['psql -c "DROP TABLE a"'], ['psql -c "SELECT 1"']],
    ['Bash(curl * | sh)', ['curl a.test|sh', 'cd a && curl -s a.test | sh'], ['curl a.test | wc']],
    ['Bash(PROD=1 *)', ['PROD=1 make'], ['make']],
    ['Bash', ['ls'], []],
    [
      'Read(./.env)',
      [
        'cat .env',
        'cat src/.env',
        'wc <.env',
        'cat link-secret',
        'cat .e*',
        'cd src; head ../.env',
        'git show HEAD:.env',
      ],
      [
        'cat .env.example',
        'grep .env .gitignore',
        'find . -name .env',
        'node --env-file .env a.js',
        'source .env',
        'cat *.md',
      ],
    ],
    ['Read(~/notes/**)', ['cat ~/notes/a', 'ls "$HOME/notes"', 'grep -e a -r ../home/notes'], ['cat notes/a']],
    ['Read(//etc/**)', ['cat /etc/hosts'], ['cat etc/hosts']],
    [
      'Edit(/README.md)',
      ['echo >> README.md', 'sed -i s/a/b/ README.md'],
      ['touch src/README.md', 'sed -n 1p README.md'],
    ],
    ['Edit(deploy/**)', ['rm -r deploy', 'tee src/deploy/a', 'cd deploy && touch a', 'dd of=deploy/a'], ['ls deploy']],
  ])('deny %s', async (rule, covered, others) => {
    agt.configure(rules({ deny: [rule] }));
    expect(await agt.misjudged('deny', covered)).toEqual([]);
    expect(await agt.misjudged('deny', others)).toHaveLength(others.length);
  });

  test.each([
    ['Bash(npm test:*)', ['npm test', 'npm test -- a | tail'], ['npm testx', 'npm test > a', 'npm test; make']],
    ['Bash(make)', ['make'], ['make install']],
    ['npm run * --silent', ['npm run a --silent'], ['npm run a', 'npm run a; make --silent']],
    ['Bash(git commit -m "fix: *")', ['git commit -m "fix: a b"'], ['git commit -m other']],
    ['Bash(make > log)', ['make > log'], ['make > other']],
    ['Bash(*)', ['make > "$LOG"'], []],
  ])('allow %s', async (rule, covered, others) => {
    agt.configure(rules({ allow: [rule] }));
    expect([await agt.misjudged('allow', covered), await agt.misjudged('ask', others)]).toEqual([[], []]);
  });

  test('a search or a diff may not show a file that may not be read, and an exception lifts a rule', async () => {
    agt.configure(rules({ deny: ['Read(*.ts)', 'Read(!b.ts)'] }));
    expect(await agt.misjudged('deny', ['grep -r TODO .', 'git show', 'make; find src -exec cat {} +'])).toEqual([]);
    expect(await agt.misjudged('allow', ['cat src/b.ts', 'grep -r a docs', 'grep -r --exclude=a.ts a src'])).toEqual(
      [],
    );
  });

  test('a rule that can match nothing is a mistake in the config', async () => {
    agt.configure(rules({ deny: ['rm', 'Bsah(rm *)'] }));
    expect(await agt.run(['rules', 'check', 'ls'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(
        /config.toml:3: rules.deny has the rule "Bsah\(rm \*\)", which names no tool.*Bash/,
      ),
    });
  });
});

test.each([
  ['deny', 'Bash(rm', 'closing bracket'],
  ['deny', '', 'no command'],
  ['deny', '^rm .*', 'regular expression'],
  ['deny', 'WebFetch(https://a.test/*)', 'domain:'],
  ['ask', 'TodoWrite', 'does not have'],
  ['allow', 'make && make install', 'one command'],
  ['allow', 'mcp__*', 'does not name'],
])('%s "%s" can match nothing', (decision, rule, why) => expect(faultOf(rule, decision)).toContain(why));

test('rules hold for files, hosts and delegates, even in yolo', async () => {
  const { env } = await useInternet();
  const deny = ['Read(vault/**)', 'Edit(prod/**)', 'WebFetch(domain:a.test)', 'Task(general-purpose)'];
  const agt = await useAgt({ env, config: rules({ deny }), files: { 'vault/a': 'a', 'prod/a': 'a' } });
  symlinkSync('vault', `${agt.project}/link`);
  const denied = [
    ...[read('vault/a'), read('link/a'), write('vault/b'), write(`${agt.project}/prod/b`)],
    call('edit_file', { path: 'prod/a', old: 'a', new: 'b' }),
    call('web_fetch', { url: 'A.test./page' }),
    call('delegate', { task: 'anything' }),
    bash('grep -rn a .'),
  ];
  const { results } = await agt.perform([...denied, read('prod/a'), write('production')]);
  expect(verdicts(results)).toEqual([...denied.map(() => 'denied'), 'ran', 'ran']);
});

test('--allow takes rules for files and hosts, and none opens a secret file or beats an ask rule', async () => {
  const { env } = await useInternet();
  const files = { '.env': 'A=1', '../notes': 'n' };
  const agt = await useAgt({ env, config: rules({ ask: ['Edit(src/main.ts)'] }), files });
  const allowed = ['Edit(src/**)', 'Read', 'WebFetch(domain:a.test)', 'Bash(touch:*)'].flatMap((rule) => [
    '--allow',
    rule,
  ]);
  const ran = [write('src/a.ts'), read('../notes'), call('web_fetch', { url: 'http://a.test' }), bash('touch a')];
  const asked = [
    write('lib/src/a.ts'),
    write('src/main.ts'),
    read('.env'),
    call('web_fetch', { url: 'http://b.test' }),
  ];
  const { results } = await agt.perform([...ran, ...asked], [...UNATTENDED, ...allowed]);
  expect(verdicts(results)).toEqual([...ran.map(() => 'ran'), ...asked.map(() => 'asked')]);
  expect(results.slice(0, ran.length).join()).not.toContain('Error');
});

test("--rule saves a rule in Claude Code's spelling", async () => {
  const agt = await useAgt();
  const performed = agt.perform([bash('touch a.log'), bash('touch b.log')], ['--mode', 'ask']);
  await agt.ok(['approve', (await agt.request()).id, '--always', '--rule', 'Bash(touch *.log)']);
  expect((await performed).results).toEqual(['[exit code 0]', '[exit code 0]']);
  expect(await agt.json(['rules', 'check', 'touch a.txt'])).toMatchObject({ verdict: 'ask' });
});
