// A reply, `{ text, reasoning, calls: [{ id, name, args }], signature, length }`, as each wire API streams it.
// Each reports 1000 tokens in, 600 of them cached, and 50 out, in its own way.

const halves = (text) => {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(''), characters.slice(middle).join('')].filter(Boolean);
};

const data = (event) => `data: ${JSON.stringify(event)}\n\n`;
const named = (event) => `event: ${event.type}\n${data(event)}`;

function chat({ text, reasoning, calls, signature, length }, provider) {
  const chunk = (delta, finish_reason = null) => data({ choices: [{ index: 0, delta, finish_reason }] });
  const thought = (piece) => {
    if (provider === 'mistral') return { content: [{ type: 'thinking', thinking: [{ type: 'text', text: piece }] }] };
    if (!provider.endsWith('router')) return { reasoning_content: piece };
    return { reasoning: piece, reasoning_details: [{ type: 'reasoning.text', index: 0, text: piece }] };
  };
  const isSigned = provider.endsWith('router') && reasoning;
  const usage = { prompt_tokens: 1000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 600 } };
  return [
    ...halves(reasoning).map((piece) => chunk(thought(piece))),
    ...(isSigned ? [chunk({ reasoning_details: [{ type: 'reasoning.text', index: 0, signature }] })] : []),
    ...halves(text).map((content) => chunk({ content })),
    ...calls.flatMap(({ id, name, args }, index) => [
      chunk({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
      ...halves(JSON.stringify(args)).map((piece) =>
        chunk({ tool_calls: [{ index, function: { arguments: piece } }] }),
      ),
    ]),
    chunk({}, length ? 'length' : calls.length ? 'tool_calls' : 'stop'),
    data({ choices: [], usage }),
    'data: [DONE]\n\n',
  ];
}

function responses({ text, reasoning, calls, signature, length }) {
  const done = (item) => ({ type: 'response.output_item.done', item });
  const summary = [{ type: 'summary_text', text: reasoning }];
  const content = [{ type: 'output_text', text, annotations: [] }];
  const usage = {
    input_tokens: 1000,
    input_tokens_details: { cached_tokens: 600 },
    output_tokens: 50,
    total_tokens: 1050,
  };
  const status = length ? 'incomplete' : 'completed';
  return [
    { type: 'response.created', response: { status: 'in_progress', error: null } },
    ...halves(reasoning).map((delta) => ({ type: 'response.reasoning_summary_text.delta', delta })),
    reasoning && done({ type: 'reasoning', id: 'rs_1', summary, encrypted_content: signature }),
    ...halves(text).map((delta) => ({ type: 'response.output_text.delta', delta })),
    text && done({ type: 'message', id: 'msg_1', role: 'assistant', status, content }),
    ...calls.map(({ id, name, namespace, args }) =>
      done({ type: 'function_call', id: `fc_${id}`, call_id: id, name, namespace, arguments: JSON.stringify(args) }),
    ),
    {
      type: `response.${status}`,
      response: { id: 'resp_1', status, usage, incomplete_details: length ? { reason: 'max_output_tokens' } : null },
    },
  ]
    .filter(Boolean)
    .map(named);
}

function messages({ text, reasoning, calls, signature, length }) {
  const thoughts = halves(reasoning).map((thinking) => ({ type: 'thinking_delta', thinking }));
  const blocks = [
    reasoning && [
      { type: 'thinking', thinking: '', signature: '' },
      ...thoughts,
      { type: 'signature_delta', signature },
    ],
    text && [{ type: 'text', text: '' }, ...halves(text).map((piece) => ({ type: 'text_delta', text: piece }))],
    ...calls.map(({ id, name, args }) => [
      { type: 'tool_use', id, name, input: {} },
      ...halves(JSON.stringify(args)).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
    ]),
  ].filter(Boolean);
  const usage = { input_tokens: 100, cache_read_input_tokens: 600, cache_creation_input_tokens: 300, output_tokens: 1 };
  const stop_reason = length ? 'max_tokens' : calls.length ? 'tool_use' : 'end_turn';
  return [
    { type: 'message_start', message: { usage } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason }, usage: { input_tokens: null, output_tokens: 50 } },
    { type: 'message_stop' },
  ].map(named);
}

function gemini({ text, reasoning, calls, signature, length }) {
  const parts = [
    ...halves(reasoning).map((piece) => ({ text: piece, thought: true })),
    ...halves(text).map((piece) => ({ text: piece })),
    ...calls.map((functionCall, index) => ({ functionCall, thoughtSignature: index === 0 ? signature : undefined })),
    ...(calls.length ? [] : [{ text: '', thoughtSignature: signature }]),
  ];
  const usageMetadata = {
    promptTokenCount: 1000,
    cachedContentTokenCount: 600,
    candidatesTokenCount: 20,
    thoughtsTokenCount: 30,
  };
  return [
    ...parts.map((part) => ({ candidates: [{ content: { role: 'model', parts: [part] } }] })),
    { candidates: [{ finishReason: length ? 'MAX_TOKENS' : 'STOP' }], usageMetadata },
  ].map((event) => data(event).replaceAll('\n', '\r\n'));
}

function ollama({ text, reasoning, calls, length }) {
  const counts = { prompt_eval_count: 1000, prompt_eval_cached_count: 600, eval_count: 50 };
  return [
    ...halves(reasoning).map((thinking) => ({ message: { content: '', thinking } })),
    ...halves(text).map((content) => ({ message: { content } })),
    ...calls.map(({ id, name, args }) => ({ message: { tool_calls: [{ id, function: { name, arguments: args } }] } })),
    { done: true, done_reason: length ? 'length' : 'stop', ...counts },
  ].map((line) => `${JSON.stringify(line)}\n`);
}

/** The stream's events, each as text. */
export const streamOf = (api, reply, provider = '') =>
  ({ chat, responses, messages, gemini, ollama })[api]({ text: '', reasoning: '', calls: [], ...reply }, provider);

/** How each API reports, inside a 200 stream, that it is overloaded. */
export const overloadEvents = {
  chat: data({ error: { code: 503, message: 'Overloaded' } }),
  responses: named({ type: 'response.failed', response: { error: { code: 'server_error', message: 'Overloaded' } } }),
  messages: named({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }),
  gemini: data({ error: { code: 503, status: 'UNAVAILABLE', message: 'Overloaded' } }),
  ollama: '{"error":"Overloaded"}\n',
};
