// Codex has no mode in which it asks about every call, so a `PreToolUse` hook puts each to agt, over a socket.
import { createServer, type Socket } from 'node:net';
import { join, resolve } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import { messageOf } from '../../base/errors.ts';
import { quote } from '../../base/shell-quote.ts';
import { listen } from '../../system/socket.ts';
import { agentDirectory } from './directories.ts';

const SOCKET = 'hook.sock';
const ALLOWED = 'allowed';
const MAX_CLIENTS = 64;
/** Far more than a model writes in one call. */
const MAX_INPUT = 16 * 1024 * 1024;

/** Exit code 2 refuses the call, so it is the code of every failure. The socket's whole path may be too long. */
const RELAY = `process.exitCode = 2; process.chdir(process.argv[1]); let said = '';
const s = require('net').connect('${SOCKET}'); process.stdin.pipe(s);
s.on('data', (text) => (said += text)).on('error', () => {});
s.on('close', () => (said === '${ALLOWED}' ? process.exit(0) : console.error(said || 'agt did not answer.')));`;

export const hookCommand = (conversation: string): string =>
  `${[process.execPath, '-e', RELAY.replaceAll('\n', ' '), agentDirectory(conversation)].map(quote).join(' ')} || exit 2`;

const hookInput = z.object({
  cwd: z.string(),
  tool_name: z.string(),
  tool_use_id: z.string(),
  tool_input: z.unknown(),
});

/** Codex applies such a command itself, as a patch. */
const patchCommand = /^apply_patch <<'(\w+)'\n(?:(?!\1$).*\n)*\1\n?(?![\s\S])/m;
const patchedPath = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

function callOf(input: string): ToolCallUpdate {
  const { cwd, tool_name, tool_use_id: toolCallId, tool_input } = hookInput.parse(JSON.parse(input));
  if (tool_name.startsWith('mcp__')) return { toolCallId, kind: 'other', title: tool_name };
  const { command } = z.object({ command: z.string() }).parse(tool_input);
  if (tool_name === 'Bash' && patchCommand.exec(command)?.index !== 0)
    return { toolCallId, kind: 'execute', rawInput: { command } };
  const locations = [...command.matchAll(patchedPath)].map(([, path = '']) => ({ path: resolve(cwd, path.trim()) }));
  return { toolCallId, kind: 'edit', title: 'a patch', locations };
}

/** Answers the hook by `permit`, and returns a function that stops doing so. */
export async function serveHook(
  conversation: string,
  permit: (call: ToolCallUpdate) => Promise<boolean>,
): Promise<() => void> {
  const sockets = new Set<Socket>();
  const answer = async (input: string) => ((await permit(callOf(input))) ? ALLOWED : 'agt refused this call.');
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    let input = '';
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
    socket.setEncoding('utf8').on('data', (text: string) => {
      input += text;
      if (input.length > MAX_INPUT) socket.destroy();
    });
    socket.on('end', async () => socket.end(await answer(input).catch(messageOf)));
  });
  server.maxConnections = MAX_CLIENTS;
  await listen(server, join(agentDirectory(conversation), SOCKET));
  return () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
}
