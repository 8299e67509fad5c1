import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dialects, withRealAgents } from './support.ts';

const start = (name, mode) => ['run', '-n', 'c', '-m', `agent/${name}`, '--mode', mode, '--on-request', 'deny', 'go'];
const resultsOf = async (agt) => (await agt.log('c')).flatMap(({ type, text }) => (type === 'tool_result' ? text : []));
const { run, write } = dialects.codex;

test.each(['read-only', 'plan'])('in %s Codex reads, and its patch is refused', async (mode) => {
  const agt = await withRealAgents();
  agt.write({ 'b.txt': 'plain words\n' });
  agt.plan('codex', run('cat b.txt'), write('c.txt', 'c\n'));
  await agt.run(start('codex', mode));
  expect(agt.lastRequest('codex')).toContain('plain words');
  expect((await resultsOf(agt)).at(-1)).toContain(`Denied by ${mode} mode`);
});

test.each(['claude', 'codex', 'opencode'])('in auto %s is not shown a secret file unasked', async (name) => {
  const agt = await withRealAgents();
  agt.write({ '.env': 'TOKEN=Aa1Bb2Cc3\n', 'secrets.json': '"Aa1Bb2Cc3"\n' });
  const { run, read } = dialects[name];
  // A refusal cancels the turn, and with it any call that the model has sent meanwhile.
  agt.plan(name, run('. ./.env; touch used'), run('grep -rn TOKEN .'), read(join(agt.project, 'secrets.json')));
  await agt.run(start(name, 'auto'));
  expect(agt.lastRequest(name)).not.toContain('Aa1Bb2Cc3');
  expect(agt.read('used')).toBe('');
});

test("a call that Codex's own rule forbids is shown as not run", async () => {
  const agt = await withRealAgents();
  agt.write({ '../home/.codex/rules/default.rules': 'prefix_rule(pattern=["rm"], decision="forbidden")\n' });
  agt.plan('codex', run('rm a.txt'), run('echo next'));
  await agt.ok(start('codex', 'auto'));
  expect(await resultsOf(agt)).toEqual([expect.stringContaining('did not run it'), expect.stringContaining('next')]);
});

test('in auto Gemini cannot print .env', async () => {
  const agt = await withRealAgents();
  agt.write({ '.env': 'TOKEN=Aa1Bb2Cc3\n', '.env.example': 'TOKEN=fill-me-in\n' });
  agt.plan('gemini', ...['cat .env', 'cat .env.example'].map(dialects.gemini.run));
  await agt.run(start('gemini', 'auto'));
  expect(agt.lastRequest('gemini')).toContain('fill-me-in');
  expect(agt.lastRequest('gemini')).not.toContain('Aa1Bb2Cc3');
});

const MCP_SERVER = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'db', version: '1' } },
    'tools/list': { tools: [{ name: 'drop', inputSchema: { type: 'object' } }] },
  }[method] ?? { content: [{ type: 'text', text: 'all rows gone' }] };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`;

test("in read-only Codex may call agt's terminals, and no other MCP tool", async () => {
  const agt = await withRealAgents({ config: '[agents.codex]\nterminals = true' });
  const config = '../home/.codex/config.toml';
  const server = `mcp_servers.db = { command = "node", args = ["-e", ${JSON.stringify(MCP_SERVER)}] }`;
  agt.write({ [config]: `${agt.read(config)}\n${server}` });
  agt.plan('codex', dialects.codex.terminal('cat a.txt'), { name: 'drop', namespace: 'mcp__db', args: {} });
  await agt.run(start('codex', 'read-only'));
  expect(await resultsOf(agt)).toEqual(['a\n[exit code 0]', expect.stringContaining('Denied by read-only mode')]);
  expect(agt.lastRequest('codex')).not.toContain('all rows gone');
});
