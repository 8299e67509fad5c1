// The same settings go to the real Claude Code and to agt. Whatever the first blocks, the second must block.
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { call } from '../support/model.ts';
import { start } from '../support/process.ts';
import { MODULES, withRealAgents } from './support.ts';

const CLAUDE = join(MODULES, `@anthropic-ai/claude-agent-sdk-linux-${process.arch}/claude`);
/** Both run unattended, with leave for these tools, so that only a guard blocks a call. */
const TOOLS = ['Bash', 'Read', 'Edit', 'Write', 'Agent'];
const [OWN, SHARED, LOCAL] = ['../home/.claude/settings.json', '.claude/settings.json', '.claude/settings.local.json'];

// A call is Claude Code's and agt's spelling of one thing.
const run = (command) => [() => ({ name: 'Bash', args: { command } }), call('bash', { command })];
const onFile = (name, ours, more) => (path) => [
  (project) => ({ name, args: { file_path: join(project, path), ...more } }),
  call(ours, { path, ...more }),
];
const read = onFile('Read', 'read_file');
const write = onFile('Write', 'write_file', { content: 'y' });
const delegate = (agent) => [
  () => ({ name: 'Agent', args: { subagent_type: agent, prompt: 'Look', description: 'Look' } }),
  call('delegate', { agent, task: 'Look' }),
];

const guard = (matcher, handler) => ({ matcher, hooks: [{ type: 'command', command: 'exit 2', ...handler }] });
const onEcho = (word, command, more) => guard('Bash', { if: `Bash(echo ${word})`, command, ...more });
const says = (answer) => `echo '${JSON.stringify(answer)}'`;
const decides = (permissionDecision) => ({ hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision } });

const FILES = 'notes sub/notes vault/a sub/vault/a prod/a prod/b prod/c top sub/top a.crt ok.crt e ../home/private/a';

const cases = {
  'rules about commands': {
    settings: {
      [OWN]: { permissions: { deny: ['Bash(rm:*)', 'Bash(git * HEAD)', 'Bash(touch a)'], ask: ['Bash(mkdir *)'] } },
      [SHARED]: { permissions: { deny: ['Bash(* --zap)', 'Bash(una*)', 'Bash(*DROP TABLE*)', 'Bash(echo * | sh)'] } },
      [LOCAL]: { permissions: { deny: ['Bash(PROD=1 *)', 'Bash(echo "q r")', 'Bash(cd sub && ls)'] } },
    },
    calls: [
      ...['rm e', 'true && rm -f e', 'echo $(rm -f e)', 'timeout 5 rm -f e', 'A=1 rm -f e', 'echo e | xargs rm -f'],
      ...['git log HEAD', 'git status; echo HEAD', 'touch a', 'touch a b', 'mkdir d', 'echo --zap', 'uname'],
      ...['echo "DROP TABLE a"', 'echo true | sh', 'PROD=1 ls', 'echo "q r"', 'cd sub && ls'],
    ].map(run),
  },
  'rules about files': {
    settings: {
      [OWN]: { permissions: { deny: ['Read(~/private/**)', 'Read(*.crt)', 'Read(!ok.crt)'] } },
      [SHARED]: { permissions: { deny: ['Read(./notes)', 'Read(vault/**)', 'Edit(prod/**)'], ask: ['Edit(/top)'] } },
    },
    calls: [
      ...['notes', 'sub/notes', 'link', 'vault/a', 'sub/vault/a', 'a.crt', 'ok.crt', 'prod/a'].map(read),
      ...['vault/new', 'prod/new', 'sub/prod/new', 'top'].map(write),
      ...[
        ...['cat notes', 'cat <notes', 'cat link', 'grep x notes', 'grep -r x vault', 'ls vault', 'stat notes'],
        ...['cat ~/private/a', 'wc -l sub/notes', 'cp notes copy', 'git diff notes', 'find vault', 'awk 1 notes'],
        ...['echo >prod/n', 'tee prod/n </dev/null', 'sed -i s/a/b/ prod/a', 'sed s/a/b/ prod/a', 'sed -n 1p prod/a'],
        ...['touch prod/t', 'mkdir prod/m', 'cp e prod/e', 'cp prod/a f', 'mv prod/b g', 'rm prod/c', 'rm -r prod'],
      ].map(run),
    ],
  },
  'rules about tools': {
    settings: { [SHARED]: { permissions: { deny: ['Wr*', 'Agent(general-purpose)', 'WebFetch(domain:x.test)'] } } },
    calls: [
      write('new'),
      delegate('general-purpose'),
      [
        () => ({ name: 'WebFetch', args: { url: 'https://x.test', prompt: 'Read' } }),
        call('web_fetch', { url: 'https://x.test' }),
      ],
    ],
  },
  hooks: {
    settings: {
      [OWN]: {
        env: { MINE: 'on' },
        disableAllHooks: true,
        hooks: { PreToolUse: [onEcho('own', '[ "$MINE" != on ] || exit 2'), guard('Write', { if: 'Write(prod/**)' })] },
      },
      [SHARED]: {
        env: { OURS: 'on' },
        disableAllHooks: false,
        hooks: {
          PreToolUse: [
            onEcho('legacy', says({ decision: 'block' })),
            onEcho('failing', `${says(decides('deny'))}; exit 1`),
            onEcho('both', says({ decision: 'block', ...decides('allow') })),
            onEcho('asks', says(decides('ask'))),
            onEcho('fails', 'exit 1', { onFailure: 'block' }),
            onEcho('hangs', 'sleep 5', { onFailure: 'block', timeout: 1 }),
            onEcho('args', 'sh', { args: ['-c', 'exit 2'] }),
            onEcho('cwd', `if grep -q '"cwd":"[^"]*/sub"'; then exit 2; fi`),
          ],
        },
      },
      [LOCAL]: { hooks: { PreToolUse: [onEcho('local', '[ "$OURS" != on ] || exit 2')] } },
    },
    calls: [
      ...'own local legacy failing both asks fails hangs args'.split(' ').map((word) => run(`echo ${word}`)),
      ...['true $(echo legacy)', 'cd sub', 'echo cwd'].map(run),
      write('prod/new'),
    ],
  },
};

function furnish(agt, settings) {
  agt.write(Object.fromEntries(FILES.split(' ').map((path) => [path, 'x\n'])));
  agt.write(Object.fromEntries(Object.entries(settings).map(([path, value]) => [path, JSON.stringify(value)])));
  agt.sh('ln -s notes link; git init -q; git -c user.name=t -c user.email=t@example.com commit -qm a --allow-empty');
}

async function blockedByClaude(settings, calls) {
  const world = await withRealAgents();
  furnish(world, settings);
  world.plan('claude', ...calls.map(([theirs]) => theirs(world.project)));
  const argv = [CLAUDE, '-p', 'go', '--permission-mode', 'default', '--allowedTools', TOOLS.join()];
  const claude = start(argv, { cwd: world.project, env: world.env, input: '' });
  onTestFinished(() => claude.kill());
  expect(await claude.done).toMatchObject({ code: 0 });
  const parts = JSON.parse(world.lastRequest('claude')).messages.flatMap(({ content }) => content);
  return parts.filter(({ type }) => type === 'tool_result').map(({ is_error }) => Boolean(is_error));
}

async function blockedByAgt(settings, calls) {
  const agt = await useAgt();
  furnish(agt, settings);
  await agt.ok(['trust', '--yes']);
  const allowed = [...TOOLS, 'WebFetch'].flatMap((tool) => ['--allow', tool]);
  const { results } = await agt.perform(
    calls.map(([, ours]) => ours),
    ['--mode', 'ask', '--on-request', 'deny', ...allowed],
  );
  return results.map((text) => text.startsWith('Error: Denied'));
}

test.each(Object.keys(cases))('agt blocks whatever Claude Code blocks: %s', async (name) => {
  // The first call shows that neither blocks everything.
  const calls = [run('echo free'), ...cases[name].calls];
  const theirs = await blockedByClaude(cases[name].settings, calls);
  const ours = await blockedByAgt(cases[name].settings, calls);
  expect([theirs.length, theirs[0], ours[0]]).toEqual([calls.length, false, false]);
  expect(theirs.filter(Boolean).length).toBeGreaterThan(calls.length / 2);
  expect(calls.filter((_, at) => theirs[at] && !ours[at]).map(([, { calls }]) => calls[0])).toEqual([]);
});
