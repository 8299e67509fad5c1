import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CHECKOUT } from '../support/agt.ts';
import { ask, open } from './support/ask.ts';
import { idOf, keys, settingsFor } from './support/providers.ts';
import { sendCut, useServer } from './support/server.ts';

const folder = join(CHECKOUT, '../shared/recordings');
const isPresent = existsSync(join(folder, 'expected.json'));
const expectations = isPresent ? JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8')) : {};

const types = { sse: 'text/event-stream', ndjson: 'application/x-ndjson', json: 'application/json' };
const errors = {
  overflow: 'context_overflow',
  key: 'auth',
  transient: 'rate_limit',
  credit: 'credit',
  model: 'not_found',
};

function readingOf({ reply, error }) {
  if (error) return { error: errors[error.failure] ?? error.message };
  return {
    text: reply.text,
    reasoning: reply.reasoning || undefined,
    calls: reply.calls.map((call) => ({ name: call.name, args: JSON.parse(call.arguments) })),
    input_tokens: reply.usage.input,
    output_tokens: reply.usage.output,
    stop: reply.stop === 'end' && reply.calls.length > 0 ? 'tools' : reply.stop,
  };
}

test.skipIf(!isPresent)('real responses are at hand (skipped without ../shared/recordings)', () => {
  expect(Object.keys(expectations).length).toBeGreaterThanOrEqual(42);
});

describe.each(Object.entries(expectations))('%s', (file, { provider, status, ...expected }) => {
  const bytes = readFileSync(join(folder, file));
  const cuts = fc.sample(fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 9 }), {
    seed: bytes.length,
    numRuns: 2,
  });

  test('reads the same whole and cut at arbitrary bytes', async () => {
    let sizes;
    const server = await useServer((request, response) => {
      response.writeHead(status, { 'content-type': types[file.split('.').at(-1)] });
      return sendCut(response, bytes, request.url.endsWith('/show') ? undefined : sizes);
    });
    const model = await open(
      idOf(provider.replace('compatible', 'router')),
      settingsFor(server.url, { retries: 0 }),
      keys,
    );
    for (sizes of [[Infinity], bytes.length < 5000 ? [1] : [1, 2, 61], ...cuts]) {
      const outcome = await ask(model);
      expect(readingOf(outcome)).toEqual(expected);
      expect(outcome.drafts).toEqual({ text: expected.text ?? '', reasoning: expected.reasoning ?? '' });
    }
  });
});
