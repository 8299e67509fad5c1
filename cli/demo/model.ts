import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { scripts } from './script.ts';

/** A Chat Completions server on loopback that recites the scripts, a word every `pace` milliseconds. */
export async function startScriptedModel(pace: number): Promise<{ url: string; close(): void }> {
  const server = createServer((request, response) => recite(request, response, pace).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}

async function recite(request: IncomingMessage, response: ServerResponse, pace: number): Promise<void> {
  const body = await readText(request);
  const { model, messages } = JSON.parse(body) as { model: string; messages: { role: string }[] };
  const index = messages.filter(({ role }) => role === 'assistant').length;
  const { text, call } = scripts[model]?.[index] ?? { text: 'I am scripted, and my script has ended.' };
  const send = (delta: object, finish_reason?: string, usage?: object) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`);

  response.writeHead(200, { 'content-type': 'text/event-stream' });
  await sleep(pace * 12);
  for (const word of text.split(/(?<= )/)) {
    send({ content: word });
    await sleep(pace);
  }
  if (call)
    send({
      tool_calls: [{ index: 0, id: `call_${index}`, function: { name: call[0], arguments: JSON.stringify(call[1]) } }],
    });
  const tokensIn = (characters: string) => Math.ceil(characters.length / 4);
  send({}, call ? 'tool_calls' : 'stop', {
    prompt_tokens: tokensIn(body),
    completion_tokens: tokensIn(`${text}${call ?? ''}`),
  });
  response.end('data: [DONE]\n\n');
}
