// An agent on the SDK's own agent side, which does what the last line of each prompt says. It logs what it is sent.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import * as acp from '@agentclientprotocol/sdk/unstable';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const state = process.env.CLAUDE_CONFIG_DIR ?? join(process.env.HOME, '.claude');
const session = { servers: [], model: 'usual', how: 'new', cancelled: new AbortController() };
const configOptions = [
  { id: 'm', category: 'model', name: 'Model', type: 'select', currentValue: 'usual', options: [] },
];
let calls = 0;
const newId = () => `call-${process.pid}-${++calls}`;

async function turn({ sessionId, prompt }, client) {
  const tell = (update) => client.notify('session/update', { sessionId, update });
  const say = (words, sessionUpdate = 'agent_message_chunk') =>
    tell({ sessionUpdate, content: { type: 'text', text: words } });
  const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({
    kind,
    name: kind,
    optionId: `id-${kind}`,
  }));
  async function call(toolCall, asks, act) {
    const { toolCallId = newId() } = toolCall;
    await tell({ sessionUpdate: 'tool_call', toolCallId, status: asks ? 'pending' : 'in_progress', ...toolCall });
    const { outcome } = asks
      ? await client.request('session/request_permission', { sessionId, toolCall: { toolCallId }, options })
      : {};
    const output = !asks || outcome.optionId === 'id-allow_once' ? await act() : undefined;
    const content = [{ type: 'content', content: { type: 'text', text: output ?? 'rejected' } }];
    await tell({
      sessionUpdate: 'tool_call_update',
      toolCallId,
      status: output === undefined ? 'failed' : 'completed',
      content,
    });
  }
  // In a session of its own, as some agents' commands are.
  const run = (command) =>
    text(
      spawn('bash', ['-c', `exec 2>&1; ${command}`], { detached: true, stdio: ['ignore', 'pipe', 'ignore'] }).stdout,
    );
  const execute = (command, asks) =>
    call({ kind: 'execute', title: 'A command', rawInput: { command } }, asks, () => run(command));
  const verbs = {
    ask: (command) => execute(command, true),
    run: (command) => execute(command, false),
    // As Codex does: its hook first, which is not told the directory, and then a request of its own.
    async hooked(words) {
      const [, directory, command] = /^(\S+) (.*)$/.exec(words);
      const [toolCallId, cwd] = [newId(), process.cwd()];
      const [{ hooks }] = JSON.parse(process.env.CODEX_CONFIG).hooks.PreToolUse;
      const hook = spawn('sh', ['-c', hooks[0].command], { stdio: ['pipe', 'ignore', 'ignore'] });
      hook.stdin.end(JSON.stringify({ cwd, tool_name: 'Bash', tool_use_id: toolCallId, tool_input: { command } }));
      if ((await once(hook, 'exit'))[0] === 2) return;
      // As under a rule of its own.
      if (directory === 'forbidden') return;
      const toolCall = {
        toolCallId,
        kind: 'execute',
        title: 'A command',
        rawInput: { command, cwd: resolve(directory) },
      };
      await call(toolCall, session.mode === 'read-only', () => run(command));
    },
    read: (path) => call({ kind: 'read', title: 'Read', locations: [{ path: resolve(path) }] }, true, () => 'read'),
    think: (words) => say(words, 'agent_thought_chunk'),
    write: (names) => {
      const content = names
        .split(' ')
        .map((name) => ({ type: 'diff', path: resolve(name), oldText: null, newText: 'written\n' }));
      return call({ kind: 'edit', title: 'Write', content }, true, () =>
        content.map(({ path, newText }) => writeFileSync(path, newText)).join(''),
      );
    },
    async terminal(command) {
      const mcp = new Client({ name: 'scripted', version: '1' });
      await mcp.connect(new StdioClientTransport({ ...session.servers[0], env: process.env }));
      await call(
        { title: 'mcp__agt__bash' },
        true,
        async () => (await mcp.callTool({ name: 'bash', arguments: { command } })).content[0].text,
      );
    },
    hang: () => once(session.cancelled.signal, 'abort'),
    die: () => process.stderr.write('out of luck', () => process.exit(7)) && new Promise(() => {}),
    babble: () => process.stdout.write('not json\n'.repeat(5000)) && new Promise(() => {}),
    signin: () => Promise.reject(acp.RequestError.authRequired()),
  };

  session.cancelled = new AbortController();
  const said = prompt.map((block) => block.text ?? `(${block.type})`);
  const [, orders] = /^do (.*)$/s.exec(said.findLast((each) => each.startsWith('do ')) ?? '') ?? [];
  for (const order of orders?.split(' | ') ?? []) {
    const [verb, ...rest] = order.split(' ');
    await verbs[verb](rest.join(' '));
    if (session.cancelled.signal.aborted) return { stopReason: 'cancelled' };
  }
  await say(
    orders ? 'Finished.' : `${session.how} session of ${session.model} in ${session.mode} heard: ${said.join(' + ')}`,
  );
  await tell({ sessionUpdate: 'usage_update', used: 500, size: 1000, cost: { amount: 0.25, currency: 'USD' } });
  return {
    stopReason: 'end_turn',
    usage: { totalTokens: 120, inputTokens: 40, cachedReadTokens: 60, outputTokens: 20 },
  };
}

acp
  .agent({ name: 'scripted' })
  .onRequest('initialize', () => ({
    protocolVersion: 1,
    agentCapabilities: { loadSession: true, promptCapabilities: { image: true } },
  }))
  .onRequest('session/new', ({ params }) => {
    session.servers = params.mcpServers;
    const sessionId = crypto.randomUUID();
    mkdirSync(state, { recursive: true });
    appendFileSync(join(state, sessionId), '');
    return { sessionId, configOptions };
  })
  .onRequest('session/load', async ({ params: { sessionId, mcpServers }, client }) => {
    if (!existsSync(join(state, sessionId))) throw acp.RequestError.resourceNotFound(sessionId);
    Object.assign(session, { how: 'loaded', servers: mcpServers });
    await client.notify('session/update', {
      sessionId,
      update: { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'replayed' } },
    });
    return { configOptions };
  })
  .onRequest('session/set_mode', ({ params }) => void Object.assign(session, { mode: params.modeId }))
  .onRequest(
    'session/set_config_option',
    ({ params }) => Object.assign(session, { model: params.value }) && { configOptions },
  )
  .onRequest('session/prompt', ({ params, client }) => turn(params, client))
  .onNotification('session/cancel', () => session.cancelled.abort())
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)))
  .closed.then(() => process.exit());
