import { spawn } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { expect, onTestFinished, test } from 'vitest';
import { image } from '../models/support/files.ts';
import { CLI, useAgt } from '../support/agt.ts';
import { bash, call, gate, steps } from '../support/model.ts';

/** `agt acp`, with the SDK's client side as the editor. */
async function editorOn(agt, choose = () => 'allow_once') {
  const child = spawn(process.execPath, [CLI, 'acp'], {
    env: agt.env,
    cwd: agt.home,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  onTestFinished(() => void child.kill());
  const [updates, asked] = [[], []];
  const { agent } = acp
    .client({ name: 'editor' })
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', async ({ params, signal }) => {
      asked.push({ ...params, signal });
      const kind = await choose();
      return {
        outcome: { outcome: 'selected', optionId: params.options.find((option) => option.kind === kind).optionId },
      };
    })
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request('initialize', { protocolVersion: 1 });
  const start = async (mcpServers = []) =>
    (await agent.request('session/new', { cwd: agt.project, mcpServers })).sessionId;
  const prompt = (sessionId, text, ...more) =>
    agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }, ...more] });
  const said = () =>
    updates
      .flatMap(({ sessionUpdate, content }) => (sessionUpdate === 'agent_message_chunk' ? content.text : []))
      .join('');
  return { agent, updates, asked, start, prompt, said };
}

test('an editor gets the stream, an edit with its diff to approve, and the same again when it loads the session', async () => {
  const rest = gate();
  const edit = call('edit_file', { path: 'a.txt', old_text: 'one', new_text: 'two' });
  const agt = await useAgt({
    files: { 'a.txt': 'one\n' },
    script: steps({ text: 'Editing. ', hold: rest.opened, ...edit }, 'Edited.'),
  });
  const editor = await editorOn(agt);
  const sessionId = await editor.start();
  const answering = editor.prompt(sessionId, 'change it');
  await expect.poll(editor.said).toBe('Editing. ');
  rest.open();
  expect(await answering).toEqual({ stopReason: 'end_turn' });
  const diff = { type: 'diff', path: `${agt.project}/a.txt`, oldText: 'one\n', newText: 'two\n' };
  const { toolCallId } = editor.updates.find(({ kind }) => kind === 'edit');
  expect(editor.asked).toMatchObject([{ toolCall: { toolCallId, content: [diff, {}] } }]);
  expect(editor.updates).toContainEqual({
    sessionUpdate: 'tool_call_update',
    toolCallId,
    status: 'completed',
    content: [diff],
  });
  expect([editor.said(), agt.read('a.txt')]).toEqual(['Editing. Edited.', 'two\n']);

  const later = await editorOn(agt);
  expect(await later.agent.request('session/list', { cwd: agt.project })).toMatchObject({
    sessions: [{ sessionId, title: 'change it' }],
  });
  await later.agent.request('session/load', { sessionId, cwd: agt.project, mcpServers: [] });
  expect(later.updates.map(({ sessionUpdate }) => sessionUpdate)).toEqual([
    'user_message_chunk',
    'agent_message_chunk',
    'tool_call',
    'tool_call_update',
    'agent_message_chunk',
  ]);
});

test('a request can be denied there, or answered from a shell; modes change, and a turn is cancelled', async () => {
  const agt = await useAgt({ script: steps(bash('touch made'), ({ results }) => results.at(-1)) });
  const answers = ['reject_once', new Promise(() => {})];
  const editor = await editorOn(agt, () => answers.shift());
  const sessionId = await editor.start();
  await editor.prompt(sessionId, 'go');
  expect(editor.said()).toContain('denied');

  const second = editor.prompt(sessionId, 'go');
  await agt.ok(['approve', (await agt.request()).id]);
  await second;
  expect(editor.asked[1].signal.aborted).toBe(true);

  await editor.agent.request('session/set_mode', { sessionId, modeId: 'yolo' });
  agt.model.script = steps(bash('touch begun; sleep 600'));
  const third = editor.prompt(sessionId, 'go');
  await expect.poll(() => agt.sh('ls')).toContain('begun');
  await editor.agent.notify('session/cancel', { sessionId });
  expect(await third).toEqual({ stopReason: 'cancelled' });
  agt.model.script = () => ({ status: 400, body: { error: { message: 'broken' } } });
  await expect(editor.prompt(sessionId, 'go')).rejects.toThrow('broken');
});

test("images, embedded files and the editor's MCP servers reach the model", async () => {
  const agt = await useAgt({ config: '[models."test/a"]\nvision = true' });
  const editor = await editorOn(agt);
  const env = Object.entries(agt.env).map(([name, value]) => ({ name, value }));
  const sessionId = await editor.start([{ name: 'my tools', command: process.execPath, args: [CLI, 'mcp'], env }]);
  const shot = { type: 'image', mimeType: 'image/png', data: (await image(8, 8)).toString('base64') };
  await editor.prompt(sessionId, 'see', shot, {
    type: 'resource',
    resource: { uri: 'file:///p/unsaved.ts', text: 'not yet on disk' },
  });
  for (const part of ['image/png', 'not yet on disk', 'my-tools__bash'])
    expect(agt.model.requests.at(-1).raw).toContain(part);
});
