import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { isNearlyFull, summarise } from '../../daemon/agent/compaction.ts';
import { sizeOf } from '../../daemon/agent/compaction-size.ts';
import { tokensIn } from '../../daemon/models/tokens.ts';
import { createAgt } from '../support/agt.ts';
import { bash, call, gate } from '../support/model.ts';
import { numbered } from './support/ask.ts';

/** The models' true windows. agt is told only those of `known` and `small`. */
const windows = { known: 12_000, small: 4000, large: 1_000_000, telling: 9000, silent: 9000 };

let agt;
beforeAll(async () => {
  const config = ['known', 'small'].map((name) => `[models."test/${name}"]\ncontext = ${windows[name]}`).join('\n');
  agt = await createAgt({ config: `mode = "yolo"\n${config}` });
});
afterAll(() => agt.close());

/** A server that counts a token for three bytes, refuses what does not fit, and otherwise gives `replies` in turn. */
function serve(...replies) {
  const seen = { refused: [], summaries: [], steps: [] };
  agt.model.script = (request) => {
    const usage = { input: Math.ceil(request.raw.length / 3), output: 10 };
    const kind = usage.input > windows[request.model] ? 'refused' : request.tools.length > 0 ? 'steps' : 'summaries';
    seen[kind].push(request);
    if (kind === 'summaries') return { text: `NOTES ${seen.summaries.length}`, usage };
    if (kind === 'steps') return { ...(replies.shift() ?? { text: 'done' }), usage };
    const message =
      request.model === 'silent' ? 'Too long' : `maximum context length is ${windows[request.model]} tokens`;
    return { status: 400, body: { error: { code: 'context_length_exceeded', message } } };
  };
  return seen;
}

const floods = (count) => Array.from({ length: count }, (_, step) => bash(`seq -f 'step ${step} line %g' 200`));
const run = (name, model, task) =>
  agt.ok(['run', '-n', name, '-m', `test/${model}`, '--tools', 'bash,new_terminal', task]);

test('before the window fills, and the task, instructions and terminals survive it again and again', async () => {
  serve(call('new_terminal', { name: 'webserver' }));
  await run('long', 'known', 'Mend the ZEBRA module.');
  const seen = serve(...floods(20));
  expect(await agt.ok(['send', 'long', 'Never touch QUAGGA.txt.'])).toBe('done');

  expect(seen.refused).toEqual([]);
  expect(seen.summaries.length).toBeGreaterThan(1);
  expect(seen.summaries.at(-1).raw).toContain(`NOTES ${seen.summaries.length - 1}`);
  const { users, results } = seen.steps.at(-1);
  for (const kept of [
    'Mend the ZEBRA module.',
    'Never touch QUAGGA.txt.',
    'webserver',
    `NOTES ${seen.summaries.length}`,
  ]) {
    expect(users[0]).toContain(kept);
  }
  expect(results.at(-1)).toContain('step 19 line 200');

  const log = await agt.log('long');
  expect(log.filter(({ type }) => type === 'tool_result')).toHaveLength(21);
  const [{ usage }] = await agt.json(['wait', 'long']);
  expect(usage.output).toBe(10 * (2 + seen.steps.length + seen.summaries.length));
});

test.each(['telling', 'silent'])('on an overflow error from a %s server', async (model) => {
  const seen = serve(...floods(16));
  expect(await run(model, model, 'Count the ZEBRAS.')).toBe('done');
  // One that names its window need not say so twice.
  expect(seen.refused.length > 1).toBe(model === 'silent');
  expect(seen.steps.at(-1).users[0]).toContain('Count the ZEBRAS.');
});

test('on switching to a smaller model, in parts that each fit', async () => {
  serve(...floods(12));
  await run('switch', 'large', 'Count the ZEBRAS.');
  const seen = serve();
  expect(await agt.ok(['send', 'switch', '-m', 'test/small', 'And now?'])).toBe('done');
  expect(seen.refused).toEqual([]);
  expect(seen.summaries.length).toBeGreaterThan(1);
  expect(seen.steps[0].users.join()).toMatch(/Count the ZEBRAS\..*And now\?$/s);
});

test.each(['small', 'silent'])('a result too big for the %s model is still shown, by its ends', async (model) => {
  const flood = bash("seq -f 'line %g' 9000; echo THE'' END");
  const seen = serve({ calls: [...flood.calls, ...flood.calls] });
  expect(await run(`flood-${model}`, model, 'Count the ZEBRAS.')).toBe('done');
  expect(seen.steps.at(-1).users[0]).toMatch(/ZEBRAS.*\[result\] line 1\n.*THE END\n\[exit code 0\]$/s);
});

test('an overflow error after only a few small steps is survived too', async () => {
  serve(bash('true'), { status: 400, body: { error: { code: 'context_length_exceeded' } } });
  expect(await run('early', 'large', 'Count the ZEBRAS. '.repeat(30))).toBe('done');
});

/** Holds back the next summary. */
function holdSummary() {
  const [asked, release] = [gate(), gate()];
  const { script } = agt.model;
  agt.model.script = async (request) => {
    if (request.tools.length > 0) return script(request);
    asked.open();
    return release.opened.then(() => script(request));
  };
  return { asked: asked.opened, release: release.open };
}

test('a message sent during a summary is in the very next request', async () => {
  const seen = serve(bash('seq 9000'));
  const { asked, release } = holdSummary();
  const running = run('steered', 'small', 'Count the ZEBRAS.');
  await asked;
  await agt.ok(['send', '-d', 'steered', 'And the QUAGGAS.']);
  release();
  await running;
  expect(seen.steps.map(({ raw }) => raw.includes('QUAGGAS'))).toEqual([false, true]);
});

test('a message that is sent during a summary that a person asked for comes after it', async () => {
  const seen = serve({ text: 'A long answer. '.repeat(100) });
  await run('overtaken', 'large', 'Count the ZEBRAS.');
  const { asked, release } = holdSummary();
  const daemon = await agt.connect();
  const compacting = daemon.call('conversation.compact', { conversation: 'overtaken', caller: agt.caller() });
  await asked;
  const message = { conversation: 'overtaken', text: 'And the QUAGGAS.', caller: agt.caller() };
  const sending = daemon.call('conversation.send', message);
  await daemon.call('daemon.version', {});
  release();
  await Promise.all([compacting, sending]);
  await agt.ok(['wait', 'overtaken']);
  await agt.ok(['send', 'overtaken', 'Go on.']);
  expect(seen.steps.at(-1).users.join()).toMatch(/ZEBRAS.*NOTES.*QUAGGAS.*Go on/s);
});

test('a long AGENTS.md is cut to what the window can spare', async () => {
  agt.write({ 'ruled/AGENTS.md': `FIRST ${'rule '.repeat(5000)} LAST` });
  const seen = serve();
  await agt.ok(['run', '-n', 'ruled', '-m', 'test/large', 'go'], { cwd: 'ruled' });
  await agt.ok(['send', 'ruled', '-m', 'test/small', 'again']);
  expect(seen.steps.map(({ system }) => system)).toEqual([
    expect.stringMatching(/FIRST.*LAST$/),
    expect.stringMatching(/FIRST.*\n\[Cut here/),
  ]);
});

test('a message that cannot fit fails the run, and does not block the next', async () => {
  serve();
  const { code, stderr } = await agt.run([
    'run',
    '-n',
    'huge',
    '-m',
    'test/small',
    '--tools',
    'bash',
    'word '.repeat(9000),
  ]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('does not fit the context window of test/small')]);
  expect(await agt.ok(['send', 'huge', 'Never mind.'])).toBe('done');
  expect(agt.model.rejected).toEqual([]);
});

test('whatever the transcript, the requests and the result fit, and no call is parted from its result', async () => {
  const text = fc
    .tuple(fc.constantFrom('word ', '語', '🙂'), fc.constantFrom(0, 5, 300, 9000))
    .map(([unit, count]) => unit.repeat(count));
  const step = fc.record({
    said: fc.option(text),
    text,
    results: fc.array(text, { maxLength: 3 }),
    noticed: fc.boolean(),
  });
  const steps = fc.array(step, { minLength: 1, maxLength: 40, size: 'max' });
  const property = fc.asyncProperty(
    steps,
    fc.integer({ min: 2000, max: 60_000 }),
    text,
    async (history, context, notes) => {
      let transcript = numbered([{ type: 'user', text: 'the task' }]);
      for (const { said, text, results, noticed } of history) {
        const calls = results.map(() => ({ type: 'tool_call', name: 'bash', input: {} }));
        transcript = numbered(
          [...(said ? [{ type: 'user', text: said }] : []), { type: 'assistant', text }, ...calls],
          transcript,
        );
        const answers = results.map((text, index) => ({
          type: 'tool_result',
          text,
          call: transcript.at(-1).id - index,
        }));
        transcript = numbered(
          [...(noticed ? [{ type: 'notice', text: 'hm', for_model: true }] : []), ...answers],
          transcript,
        );
      }
      const respond = async (request) => {
        expect(tokensIn(request.system) + sizeOf(request.transcript)).toBeLessThan(context * 0.8);
        return { text: notes, usage: { input: 1, cached: 0, output: 1, cost: null } };
      };
      const model = { id: 'x/y', context, respond, planAttachments: () => ({ placed: [], changedAt: 0 }) };
      const request = { system: 'Be brief.', transcript, tools: [] };
      fc.pre(isNearlyFull(request, model));
      const messages = transcript.filter(({ type }) => type === 'user');
      const summary = await summarise({
        model,
        request,
        messages,
        terminals: 'main',
        overflowed: false,
        skillsIn: () => [],
      });

      const kept = transcript.filter(({ id }) => id >= (summary.keep ?? Infinity));
      expect(isNearlyFull({ ...request, transcript: [summary, ...kept] }, model)).toBe(false);
      expect(summary.text).toContain('the task');
      expect(kept.filter((entry) => entry.call < summary.keep)).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 8, numRuns: 100 });
});
