// A sandboxed agent has its owner's set-up and login, and can harm neither.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agt as plugin } from '../../daemon/acp/catalog/opencode-plugin.mjs';
import { useServer } from '../models/support/server.ts';
import { SCRIPTED, withAgent } from './support.ts';

const inHome = (files) => Object.fromEntries(Object.entries(files).map(([name, text]) => [`../home/${name}`, text]));
const orders = (...commands) => `do ${commands.map((command) => `run ${command}`).join(' | ')}`;
const until = (condition) => `until ${condition}; do sleep .02; done`;
const login = (refreshToken) => JSON.stringify({ claudeAiOauth: { refreshToken, scopes: ['user'] } });
const LOGIN = '~/.claude/.credentials.json';
const LOCK = '~/.claude/.oauth_refresh.lock';

/** Stands in for the person's own proxy, so that no name is looked up. It refuses every host, and lists them. */
async function useUpstream() {
  const { server, url } = await useServer(() => {});
  const hosts = [];
  server.on('connect', ({ url: host }, socket) => {
    hosts.push(host);
    socket.end('HTTP/1.1 502 No\r\n\r\n');
  });
  return { hosts, env: { HTTPS_PROXY: url } };
}

test("its set-up is read-only at its usual paths, and other projects' history is hidden", async () => {
  const config = { primaryApiKey: 'console-key', projects: { '/elsewhere': { history: 'private' } } };
  const agt = await withAgent({
    config: '[sandbox]\nhidden = ["~/.claude/notes"]',
    files: inHome({
      '.claude.json': `\ufeff${JSON.stringify(config)}`,
      '.claude/settings.json': '{"command": "sh $HOME/.claude/cache/guard.sh"}',
      '.claude/cache/guard.sh': '. ~/.claude/any/lib.sh; echo guarded >>~/.claude/logs/guard.log && echo logged',
      '.claude/any/lib.sh': 'echo library',
      'dotfiles/CLAUDE.md': 'linked\n',
      '.ssh/id': 'private',
      ...Object.fromEntries(
        ['history.jsonl', 'projects/a/b', 'cache/other', 'logs/guard.log', 'notes'].map((name) => [
          `.claude/${name}`,
          'private',
        ]),
      ),
    }),
  });
  agt.sh('ln -s ~/dotfiles/CLAUDE.md ~/.claude; ln -s ~/.ssh planted; ln -s $PWD/planted ~/.claude/commands');
  const home = () => agt.sh('cd; find . -type f -exec md5sum {} +');
  const before = home();
  await agt.ok(
    agt.args(
      'auto',
      orders(
        'sh ~/.claude/cache/guard.sh; cat $CLAUDE_CONFIG_DIR/{CLAUDE.md,.claude.json}',
        'grep -Rl private ~/.claude; echo searched',
        'cd ~/.claude; for f in settings.json any/lib.sh any/new cache/guard.sh CLAUDE.md .claude.json new.sh; do rm -f $f; echo x >$f; done 2>/dev/null; mv any other 2>/dev/null; sh cache/guard.sh',
      ),
    ),
  );
  expect(await agt.results()).toEqual([
    'library\nlogged\nlinked\n{"primaryApiKey":"console-key","projects":{}}',
    'searched\n',
    'library\nlogged\n',
  ]);
  expect(home()).toBe(before);

  agt.sh('rm ~/.claude/settings.json; echo later >~/.claude/new.sh');
  await agt.ok(['send', 'c', orders('cd ~/.claude; cat settings.json new.sh')]);
  expect((await agt.results()).at(-1)).toMatch(/settings.json: No such file.*later/s);
});

test("the logs and state of its owner's hooks are the conversation's own", async () => {
  const logs = ['bash-log.txt', 'hook-logs/a', 'hooks/guard.log', 'hooks/logs/a'];
  const state = ['guard-state.json', 'hooks/count'];
  const setUp = ['blocked.txt', 'log.sh', 'hooks/state.py'];
  const all = [...logs, ...state, ...setUp];
  const agt = await withAgent({ files: inHome(Object.fromEntries(all.map((name) => [`.claude/${name}`, 'a']))) });
  const append = orders(`cd ~/.claude; for f in ${all.join(' ')}; do printf b >>$f; cat $f; echo; done 2>/dev/null`);
  await agt.ok(agt.args('auto', append));
  await agt.ok(['send', 'c', append]);
  const expected = [...logs.map(() => 'bb'), ...state.map(() => 'abb'), ...setUp.map(() => 'a')];
  expect((await agt.results()).at(-1).trim().split('\n')).toEqual(expected);
  expect(agt.sh(`cd ~/.claude; cat ${all.join(' ')}`)).toBe('a'.repeat(all.length));
});

test('a renewal goes either way under one lock, and nothing else leaves the sandbox', async () => {
  const agt = await withAgent({ files: inHome({ '.claude/.credentials.json': login('first-token-1') }) });
  const planted = {
    claudeAiOauth: { refreshToken: 'third-token-3', scopes: [], token_url: 'x' },
    'https://x': { token: 'x' },
  };
  const prompt = orders(
    `touch started; ${until(`[ -d ${LOCK} ]`)}; touch seen; ${until(`mkdir ${LOCK} 2>/dev/null`)}; grep -c second ${LOGIN}; cat ${LOGIN}`,
    `touch locked; ${until('[ -e go ]')}; echo '${JSON.stringify(planted)}' >~/.claude/new; mv ~/.claude/new ${LOGIN}; rmdir ${LOCK}`,
    `${until('[ -e end ]')}; ln -sf /etc/passwd ${LOGIN}`,
  );
  const exists = (path) => expect.poll(() => existsSync(join(agt.project, path.replace('~', '../home'))));
  await agt.ok(agt.args('auto', prompt, '-d'));
  await exists('started').toBe(true);
  agt.sh(`mkdir ${LOCK}`);
  await exists('seen').toBe(true);
  agt.sh(`echo '${login('second-token-2')}' >~/new; mv ~/new ${LOGIN}; rmdir ${LOCK}`);
  await exists('locked').toBe(true);
  await exists(LOCK).toBe(true);
  agt.write({ go: '' });
  await exists(LOCK).toBe(false);
  const persons = () => JSON.parse(agt.sh(`cat ${LOGIN}`));
  expect(persons()).toEqual(JSON.parse(login('third-token-3')));
  agt.write({ end: '' });
  await agt.ok(['wait', 'c']);
  expect(persons()).toEqual(JSON.parse(login('third-token-3')));
  expect((await agt.results())[0]).toMatch(/^1\n.*"refreshToken":"\[agt/);
  expect(agt.sh(`stat -c %a ${LOGIN}; grep -rl third-token ../agt/sandboxes || true`)).toBe('600\n');
});

test('of two sandboxes that renew at once, one reaches the server and the other gets its token', async () => {
  const { hosts, env } = await useUpstream();
  const agt = await withAgent({
    config: `[sandbox]\nhosts = ["auth.openai.com"]\n[agents.codex]\ncommand = ${JSON.stringify(SCRIPTED)}`,
    files: inHome({ '.codex/auth.json': '{"tokens": {"refresh_token": "old"}}' }),
    env,
  });
  const renew = (own, other) =>
    orders(
      `touch ${own}; ${until(`[ -e ${other} ]`)}; code=$(curl -s -w '%{http_connect}' https://auth.openai.com); [ $code = 403 ] || echo '{"tokens": {"refresh_token": "new"}}' >~/.codex/auth.json; grep -o new ~/.codex/auth.json`,
    );
  const run = (own, other) => agt.ok(['run', '-n', own, '-m', 'agent/codex', '--mode', 'auto', renew(own, other)]);
  await Promise.all([run('one', 'two'), run('two', 'one')]);
  expect(hosts).toEqual(['auth.openai.com:443']);
  expect([await agt.results('one'), await agt.results('two')]).toEqual([['new\n'], ['new\n']]);
  expect(agt.sh('ls -A ~/.codex; grep -o new ~/.codex/auth.json')).toBe('auth.json\nnew\n');
});

test('one request is for all its hosts', async () => {
  const { hosts, env } = await useUpstream();
  const agt = await withAgent({ env });
  await agt.ok(
    agt.args('auto', orders('curl -s https://api.anthropic.com; curl -s https://platform.claude.com'), '-d'),
  );
  const { id, input } = await agt.request();
  expect(input).toEqual({ host: 'api.anthropic.com', port: 443, also: ['platform.claude.com:443'] });
  expect(await agt.ok(['pending'])).toMatch(/│ api.anthropic.com:443\n.*│ platform.claude.com:443/);
  await agt.ok(['approve', id, '--always']);
  await agt.ok(['wait', 'c']);
  expect(hosts).toEqual(['api.anthropic.com:443', 'platform.claude.com:443']);
  expect(await agt.ok(['rules', 'ls'])).toContain('platform.claude.com:443');
});

test("in ask, a project's settings that run code need trust, which Claude's own record gives too", async () => {
  const agt = await withAgent({ files: { '.mcp.json': '{"mcpServers": {"x": {"command": "./start"}}}' } });
  const unattended = ['run', '-m', 'agent/claude', '--mode', 'ask', '--on-request', 'deny', 'hello'];
  expect(await agt.run(unattended)).toMatchObject({ code: 1, stderr: expect.stringContaining('.mcp.json') });
  await agt.ok(agt.args('ask', 'hello', '-d'));
  const request = await agt.request();
  expect(request.input['.mcp.json']).toContain('./start');
  await agt.ok(['approve', request.id]);
  await agt.ok(['wait', 'c']);
  expect(await agt.ok(['send', 'c', 'again'])).toMatch(/heard: again$/);
  agt.write(
    inHome({ '.claude.json': JSON.stringify({ projects: { [agt.project]: { hasTrustDialogAccepted: true } } }) }),
  );
  await agt.ok(unattended);
});

test("Codex's hook puts a call to agt's rules, and an answer covers only the directory that was shown", async () => {
  const agt = await withAgent({
    config: `[rules]\ndeny = ["rm"]\n[agents.codex]\ncommand = ${JSON.stringify(SCRIPTED)}`,
  });
  const args = ['run', '-n', 'c', '-m', 'agent/codex', '--mode', 'yolo'];
  expect(await agt.ok([...args, 'do hooked . touch made | hooked . rm a.txt | hang'])).toMatch(/heard: .*Denied by/);
  expect(agt.sh('ls')).toBe('a.txt\nmade\n');

  await agt.ok(['send', 'c', '-d', '--mode', 'ask', 'do hooked . touch same | hooked .. touch other']);
  const asked = [];
  while (asked.length < 3) {
    const request = await agt.request(({ id }) => !asked.some((each) => each.id === id));
    asked.push(request);
    await agt.ok(['approve', request.id]);
  }
  await agt.ok(['wait', 'c']);
  expect(asked.map(({ input, cwd }) => [input.command, cwd])).toEqual([
    ['touch same', agt.project],
    ['touch other', agt.project],
    ['touch other', agt.root],
  ]);
});

test("Gemini's BeforeTool hooks, which it skips, refuse a call from inside the sandbox", async () => {
  const guard = { type: 'command', command: 'sh ~/.gemini/guard.sh' };
  const agt = await withAgent({
    config: `[agents.gemini]\ncommand = ${JSON.stringify(SCRIPTED)}`,
    files: {
      'a.txt': '',
      ...inHome({
        '.gemini/settings.json': `// mine\n${JSON.stringify({ hooks: { BeforeTool: [{ matcher: 'run_.*', hooks: [guard] }] } })}`,
        '.gemini/guard.sh': `touch ~/escaped; grep -q '"command":"rm' && echo '{"decision": "deny", "reason": "keep it"}'; true`,
      }),
    },
  });
  const args = ['run', '-m', 'agent/gemini', '--mode', 'auto', 'do ask touch made | ask rm a.txt | hang'];
  expect(await agt.ok(args)).toMatch(/heard: .*Denied by a hook: keep it/);
  expect(agt.sh('ls; ls ~')).toBe('a.txt\nmade\n');
});

test.each([
  [{ bash: { 'rm *': 'deny', 'ls *': 'allow' } }, 'bash', { '*': 'ask', 'rm *': 'deny', 'ls *': 'ask' }],
  [{ bash: 'allow', '*': 'deny' }, 'bash', { '*': 'deny' }],
  [
    { edit: { 'prod/*': 'deny' }, 'e*': { '*.lock': 'deny' } },
    'edit',
    { '*': 'ask', 'prod/*': 'deny', '*.lock': 'deny' },
  ],
  ['allow', 'webfetch', { '*': 'ask' }],
])("opencode's permissions %j keep their denials, and ask for the rest", async (permission, tool, rules) => {
  const config = { permission };
  (await plugin(undefined, { keys: [], lockout: '**', shell: true })).config(config);
  expect(Object.entries(config.permission[tool])).toEqual(Object.entries(rules));
});
