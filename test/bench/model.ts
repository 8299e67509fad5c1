// The scripted model of the benchmarks. It does as little as it can, and also speaks Responses, which Codex needs.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const WORDS = 'Now I will run the next command and look at what it says.'.split(/(?<= )/);
const piecesOf = (json) => json.match(/.{1,6}/gs);

/** Each gives the events that are streamed one by one, and those that end the response. */
const wires = {
  chat: {
    results: ({ messages }) => messages.filter(({ role }) => role === 'tool').map(({ content }) => content),
    events(id, made) {
      const chunk = (delta, finish_reason, usage) => ({ choices: [{ index: 0, delta, finish_reason }], usage });
      const ofCall = (fields) => chunk({ tool_calls: [{ index: 0, ...fields }] });
      const call = made && [
        ofCall({ id, type: 'function', function: { name: made.name, arguments: '' } }),
        ...piecesOf(made.arguments).map((piece) => ofCall({ function: { arguments: piece } })),
      ];
      const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
      return [
        [...WORDS.map((content) => chunk({ role: 'assistant', content })), ...(call ?? [])],
        [chunk({}, made ? 'tool_calls' : 'stop', usage), '[DONE]'],
      ];
    },
  },
  responses: {
    results: ({ input }) => input.filter(({ type }) => type === 'function_call_output').map(({ output }) => output),
    events(id, made) {
      const message = (text) => ({
        type: 'message',
        id: `m${id}`,
        role: 'assistant',
        content: [{ type: 'output_text', text }],
      });
      const done = (item) => ({ type: 'response.output_item.done', item });
      return [
        [
          { type: 'response.created', response: { id } },
          { type: 'response.output_item.added', item: message('') },
          ...WORDS.map((delta) => ({ type: 'response.output_text.delta', delta })),
          done(message(WORDS.join(''))),
          ...(made
            ? piecesOf(made.arguments).map((delta) => ({ type: 'response.function_call_arguments.delta', delta }))
            : []),
        ],
        [
          ...(made ? [done({ type: 'function_call', call_id: id, ...made })] : []),
          {
            type: 'response.completed',
            response: { id, usage: { input_tokens: 100, output_tokens: 10, total_tokens: 110 } },
          },
        ],
      ];
    },
  },
};

const framed = (events) =>
  events.map((event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`).join('');

/**
 * `model.replies` holds the call for each step, as test/support/model.ts writes them; after those it only answers. With
 * `thinkMs` it is silent for half that time, and streams for the rest. A request has when it came, and when its call was whole.
 */
export async function startBenchModel(thinkMs = 0) {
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
    const request = { at, bytes: raw.length, tools: body.tools?.length, result: JSON.stringify(results.at(-1)) };
    if (request.tools) model.requests.push(request);
    if (!next) model.onLast();

    const [pieces, ending] = wire.events(
      `call_${++serial}`,
      next && { name: next.name, arguments: JSON.stringify(next.args) },
    );
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    if (thinkMs) await sleep(thinkMs / 2);
    for (const piece of thinkMs ? pieces.slice(0, -1) : []) {
      response.write(framed([piece]));
      await sleep(thinkMs / 2 / pieces.length);
    }
    request.answered = performance.now();
    response.end(framed([...pieces.slice(thinkMs ? -1 : 0), ...ending]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(model, {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    close: () => server.close().closeAllConnections(),
  });
}
