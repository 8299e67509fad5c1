// The scripted model of the benchmarks. It does as little as it can, and also speaks Responses, which Codex needs.
import { once } from 'node:events';
import { createServer } from 'node:http';

const wires = {
  chat: {
    results: ({ messages }) => messages.filter(({ role }) => role === 'tool').map(({ content }) => content),
    events: (id, made) => [
      {
        choices: [
          {
            index: 0,
            delta: made
              ? { role: 'assistant', tool_calls: [{ index: 0, id, type: 'function', function: made }] }
              : { role: 'assistant', content: 'done' },
          },
        ],
      },
      {
        choices: [{ index: 0, delta: {}, finish_reason: made ? 'tool_calls' : 'stop' }],
        usage: { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 },
      },
      '[DONE]',
    ],
  },
  responses: {
    results: ({ input }) => input.filter(({ type }) => type === 'function_call_output').map(({ output }) => output),
    events: (id, made) => [
      { type: 'response.created', response: { id } },
      {
        type: 'response.output_item.done',
        item: made
          ? { type: 'function_call', call_id: id, ...made }
          : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'done' }] },
      },
      {
        type: 'response.completed',
        response: { id, usage: { input_tokens: 100, output_tokens: 10, total_tokens: 110 } },
      },
    ],
  },
};

/** `model.replies` holds the call for each step, as test/support/model.ts writes them; after those it says "done". */
export async function startBenchModel() {
  let serial = 0;
  const model = { replies: [], requests: [], onLast: () => {} };
  const server = createServer({ noDelay: true }, async (incoming, response) => {
    const raw = Buffer.concat(await incoming.toArray());
    const at = performance.now();
    if (incoming.method !== 'POST') return response.writeHead(404).end();
    const wire = wires[incoming.url.endsWith('/responses') ? 'responses' : 'chat'];
    const body = JSON.parse(raw);
    const results = wire.results(body);
    const [next] = (body.tools?.length && model.replies[results.length]?.calls) || [];
    if (body.tools?.length)
      model.requests.push({ at, bytes: raw.length, tools: body.tools.length, result: JSON.stringify(results.at(-1)) });
    if (!next) model.onLast();
    const events = wire.events(`call_${++serial}`, next && { name: next.name, arguments: JSON.stringify(next.args) });
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(
      events.map((event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`).join(''),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(model, {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    close: () => server.close().closeAllConnections(),
  });
}
