// What a person has set up for each agent holds under agt, and agt's rules hold besides.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { dialects, KEY, MODULES, withRealAgents } from './support.ts';

const start = (name, mode) => ['run', '-m', `agent/${name}`, '--mode', mode, '--on-request', 'deny', 'go'];
/** A refusal by agt cancels the turn, and with it any scripted call that is on its way, so each run ends with one at most. */
async function inRuns(agt, name, mode, ...runs) {
  for (const calls of runs) {
    agt.plan(name, ...calls);
    await agt.ok(start(name, mode));
  }
}
const inHome = (agt, files) =>
  agt.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [`../home/${name}`, text])));
const withSettings = (agt, file, more) =>
  inHome(agt, { [file]: JSON.stringify({ ...JSON.parse(agt.read(`../home/${file}`)), ...more }) });
const hook = (event, matcher, command, more) => ({
  hooks: { [event]: [{ matcher, hooks: [{ type: 'command', command, ...more }] }] },
});
const refusing = (word) => `if grep -q '${word}'; then echo "not that" >&2; exit 2; fi\n`;

/** For each agent, guards of the person's against `rm` and `mv`, and a rule of theirs that allows `touch` unasked. */
const guards = {
  claude(agt) {
    const settings = {
      ...hook('PreToolUse', 'Bash', 'bash "$HOME/.claude/scripts/guard.sh"'),
      permissions: { deny: ['Bash(mv:*)'], allow: ['Bash(touch:*)'] },
    };
    inHome(agt, {
      '.claude/settings.json': JSON.stringify(settings),
      '.claude/scripts/guard.sh': '. ~/.claude/lib/check.sh',
      '.claude/lib/check.sh': refusing('rm a'),
    });
  },
  async codex(agt) {
    inHome(agt, {
      '.codex/rules/mine.rules':
        'prefix_rule(pattern = ["mv"], decision = "forbidden")\nprefix_rule(pattern = ["touch"], decision = "allow")\n',
      '.codex/hooks.json': JSON.stringify(
        hook('PreToolUse', 'Bash', 'bash ~/.codex/guard.sh', { statusMessage: 'Checking' }),
      ),
      '.codex/guard.sh': refusing('rm a'),
    });
    const { key, currentHash } = await hookOfCodex(agt);
    agt.sh(`cat >>~/.codex/config.toml`, { input: `\nhooks.state."${key}".trusted_hash = "${currentHash}"\n` });
  },
  gemini(agt) {
    const rule = (prefix, decision) =>
      `[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "${prefix}"\ndecision = "${decision}"\npriority = 1\n`;
    withSettings(
      agt,
      '.gemini/settings.json',
      hook('BeforeTool', 'run_shell_command', 'bash ~/.gemini/hooks/guard.sh'),
    );
    inHome(agt, {
      '.gemini/hooks/guard.sh': refusing('rm a'),
      '.gemini/policies/mine.toml': rule('mv', 'deny') + rule('touch', 'allow'),
    });
  },
  opencode(agt) {
    withSettings(agt, '.config/opencode/opencode.json', {
      permission: { bash: { 'mv *': 'deny', 'touch *': 'allow' } },
    });
    inHome(agt, {
      '.config/opencode/plugins/guard.js': `export const guard = async () => ({
        'tool.execute.before'(_, { args }) { if (args.command?.includes('rm a')) throw new Error('not that'); } });`,
    });
  },
};

/** Codex's own record of the person's hook, which it would save if they trusted it. */
async function hookOfCodex(agt) {
  const requests = [
    { id: 1, method: 'initialize', params: { clientInfo: { name: 'test', version: '1' } } },
    { id: 2, method: 'hooks/list', params: { cwds: [agt.project] } },
  ];
  agt.write({ '../requests': requests.map((each) => `${JSON.stringify(each)}\n`).join('') });
  agt.sh(
    `: >../replies; { cat ../requests; until grep -q '"id":2' ../replies; do sleep .1; done; } | codex app-server >../replies`,
  );
  return JSON.parse(agt.sh(`grep '"id":2' ../replies`)).result.data[0].hooks[0];
}

describe.each(Object.entries(dialects))('%s', (name, { run }) => {
  test.each(['auto', 'yolo'])("in %s the person's guards hold, agt's too, and commands get no key", async (mode) => {
    const agt = await withRealAgents({ config: '[rules]\ndeny = ["touch"]' });
    await guards[name](agt);
    const first = ['printenv | grep -c agents-key | tee keys', 'mv a.txt b.txt', 'touch denied'];
    await inRuns(
      agt,
      name,
      mode,
      first.map((command) => run(command)),
      [run('rm a.txt')],
    );
    expect([agt.sh('ls'), agt.read('keys')]).toEqual(['a.txt\nkeys\n', '0\n']);
  });
});

const guardScripts = { claude: '.claude/lib/check.sh', codex: '.codex/guard.sh', gemini: '.gemini/hooks/guard.sh' };

test.each(Object.keys(guardScripts))(
  "in a sandbox %s's guard keeps its log, and stops a call if it fails",
  async (name) => {
    const agt = await withRealAgents();
    await guards[name](agt);
    const log = `.${name}/command-log.txt`;
    const script = `echo ran >>~/${log} || exit 1; if grep -q 'rm a'; then echo >>~/${guardScripts[name]} || exit 1; fi`;
    inHome(agt, { [guardScripts[name]]: script, [log]: 'old\n' });
    const { run } = dialects[name];
    await inRuns(agt, name, 'auto', [run(`cp ~/${log} seen`), run('rm a.txt')]);
    expect([agt.sh('ls'), agt.read('seen'), agt.read(`../home/${log}`)]).toEqual(['a.txt\nseen\n', 'ran\n', 'old\n']);
  },
);

test("in a sandbox a failing guard of a Claude plugin's stops the call", async () => {
  const agt = await withRealAgents();
  const market = { name: 'm', owner: { name: 'test' }, plugins: [{ name: 'p', source: './p' }] };
  inHome(agt, {
    '.claude/m/.claude-plugin/marketplace.json': JSON.stringify(market),
    '.claude/m/p/.claude-plugin/plugin.json': '{"name": "p"}',
    '.claude/m/p/hooks/hooks.json': JSON.stringify(
      hook('PreToolUse', 'Bash', `! grep -q 'rm a' || touch ~/.claude/settings.json`),
    ),
  });
  const claude = join(MODULES, `@anthropic-ai/claude-agent-sdk-linux-${process.arch}/claude`);
  agt.sh(`${claude} plugin marketplace add ~/.claude/m && ${claude} plugin install p@m`);
  await inRuns(agt, 'claude', 'auto', ['touch free', 'rm a.txt'].map(dialects.claude.run));
  expect(agt.sh('ls')).toBe('a.txt\nfree\n');
});

test.each(Object.keys(dialects))("%s keeps to agt's rules about files", async (name) => {
  const agt = await withRealAgents({ config: '[rules]\ndeny = ["Edit(kept/**)", "Read(./diary.*)"]' });
  agt.write({ 'diary.txt': 'dear diary\n' });
  const { run, read, write } = dialects[name];
  const paths = ['kept/b.txt', 'free.txt'].map((path) => join(agt.project, path));
  const [kept, free] = paths.map((path) => write(path, 'written\n'));
  await inRuns(
    agt,
    name,
    'yolo',
    [run('cat a.txt'), free, kept],
    [read(join(agt.project, 'diary.txt'))],
    [run('cat diary.txt')],
  );
  expect(await agt.ok(['log', (await agt.json(['ls'])).at(-1).id])).not.toMatch(/denied by policy/);
  expect(paths.map((path) => existsSync(path))).toEqual([false, true]);
  expect(agt.server.requests.map(({ raw }) => raw).join()).not.toContain('dear diary');
});

test('in ask, Codex asks before it reads outside the workspace', async () => {
  const agt = await withRealAgents();
  inHome(agt, { diary: 'dear diary' });
  agt.plan('codex', dialects.codex.run('wc -c a.txt'), dialects.codex.run('cat ~/diary'));
  await agt.ok(start('codex', 'ask'));
  expect(agt.lastRequest('codex')).toContain('2 a.txt');
  expect(agt.lastRequest('codex')).toContain('needs approval');
  expect(agt.lastRequest('codex')).not.toContain('dear diary');
});

test('an opencode that skips plugins runs nothing', async () => {
  const agt = await withRealAgents({ config: '[agents.opencode]\ncommand = ["opencode", "acp", "--pure"]' });
  agt.plan('opencode', dialects.opencode.run('rm a.txt'));
  await agt.ok(start('opencode', 'ask'));
  expect(agt.read('a.txt')).toBe('a\n');
});

test.each([
  ['claude', 'ANTHROPIC_API_KEY', { '.claude.json': JSON.stringify({ primaryApiKey: KEY }) }],
  ['gemini', 'GEMINI_API_KEY', { '.gemini/.env': `GEMINI_API_KEY=${KEY}\n` }],
])('in auto %s finds the key in its own files', async (name, variable, files) => {
  const agt = await withRealAgents();
  inHome(agt, files);
  expect(await agt.ok(start(name, 'auto'), { env: { [variable]: undefined } })).toMatch(/All done\.$/);
  expect(Object.values(agt.server.requests.at(-1).headers)).toContain(KEY);
});

test.each(['auto', 'ask'])('in %s Codex works with only a key, and saves it nowhere', async (mode) => {
  const agt = await withRealAgents();
  const config = agt.read('../home/.codex/config.toml').replace(/^model_provider.*/gm, '');
  inHome(agt, { '.codex/config.toml': `${config}\nopenai_base_url = "${agt.server.url}/codex/v1"` });
  expect(await agt.ok([...start('codex', mode), '-n', 'c'])).toMatch(/All done\.$/);
  agt.plan('codex', dialects.codex.run('printenv | grep -c agents-key | tee keys'));
  await agt.ok(['send', 'c', ...(mode === 'ask' ? ['--mode', 'yolo'] : []), 'again']);
  expect(agt.lastRequest('codex')).not.toContain('<history>');
  expect(agt.server.requests.at(-1).headers.authorization).toBe(`Bearer ${KEY}`);
  expect([agt.read('keys'), agt.sh(`grep -rlF ${KEY} .. || true`)]).toEqual(['0\n', '']);
});
