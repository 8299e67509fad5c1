import { expect, test } from 'vitest';
import { answering } from '../sandbox/internet.ts';
import { hasBubblewrap } from '../sandbox/support.ts';
import { jsonLines, useAgt } from '../support/agt.ts';
import { bash, gate, steps } from '../support/model.ts';

const YOLO = ['--mode', 'yolo'];
const CHECK = 'echo report > report; echo "OUTPUT: no fix"; test -f fix';
/** Mends it only once it has been told of a failure. */
const mending = (request) => (request.raw.includes('exit code 1') ? steps(bash('touch fix'))(request) : 'done');

test.each([[[]], [['--copy']]])(
  "--until sends the model back until it passes, and what it writes is not the agent's work: %j",
  async (flags) => {
    const agt = await useAgt({ script: mending, files: { f: '' } });
    await agt.ok(['run', '-n', 'one', ...YOLO, ...flags, '--until', CHECK, 'go']);
    expect(agt.model.requests[1].users.at(-1)).toMatch(/exit code 1.*\nOUTPUT: no fix/);
    expect(await agt.ok(['diff', 'one', '--stat'])).toMatch(/^fix .*\n 1 file/);
    await agt.ok(['send', 'one', 'again']);
    expect((await agt.log('one')).filter(({ kind }) => kind === 'check')).toHaveLength(1);
  },
);

test('--until holds for every contestant of a race', async () => {
  const agt = await useAgt({ script: mending, files: { f: '' } });
  expect(await agt.json(['race', '-m', 'test/a', '-m', 'test/b', ...YOLO, '--until', CHECK, 'go'])).toMatchObject([
    { status: 'done', files: 1 },
    { status: 'done', files: 1 },
  ]);
});

test('--tries counts through a crash, and resume tries again', async () => {
  const held = gate();
  const agt = await useAgt({ script: () => (agt.model.requests.length === 2 ? { hold: held.opened } : 'done') });
  const id = await agt.ok(['run', '-d', '--until', 'echo >> ~/checks; false', '--tries', '3', 'go']);
  await agt.model.requested(({ raw }) => raw.includes('exit code 1'));
  await agt.crash('daemon');
  expect(await agt.run(['resume', id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('still fails after 3 tries'),
  });
  expect(agt.read('../home/checks')).toHaveLength(3);
  await agt.ok(['resume', id, '--until', 'true']);
});

test.skipIf(!hasBubblewrap)(
  "with bubblewrap: --until has the conversation's confinement, and an agent cannot give one",
  async () => {
    const agt = await useAgt();
    await agt.ok(['run', '--mode', 'auto', '--until', '! test -w /var/tmp', 'go']);
    const { results } = await agt.perform([bash('agt run --until id go')], ['--mode', 'ask', '--allow', 'agt run']);
    expect(results[0]).toContain('--until is refused');
  },
);

test('--schema: a misfit goes back, and stdout holds only the JSON', async () => {
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    type: 'object',
    required: ['n'],
    properties: { n: { type: 'integer' } },
  };
  const answers = ['Sure!', '{"n": "one"}', 'Here it is:\n```json\n{"n": 1}\n```'];
  const agt = await useAgt({
    files: { 's.json': `\ufeff${JSON.stringify(schema)}`, 'bad.json': '{"type": "thing"}' },
    script: ({ users }) => answers[users.length - 1],
  });
  expect(await agt.ok(['run', '--schema', 's.json', 'go'])).toBe('{"n": 1}');
  expect(agt.model.requests[0].system).toContain('"required":["n"]');
  expect(agt.model.requests[2].users.at(-1)).toContain('/n must be integer');
  expect(jsonLines(await agt.ok(['run', '--json', '--schema', 's.json', 'go'])).at(-1)).toMatchObject({
    answer: { n: 1 },
    denied: 0,
  });
  expect(await agt.run(['run', '--schema', 's.json', '--tries', '2', 'go'])).toMatchObject({ code: 1, stdout: '' });
  for (const file of ['bad.json', 'missing.json'])
    expect(await agt.run(['run', '--schema', file, 'go'])).toMatchObject({ code: 2 });
});

test('notify gets JSON on its stdin', async () => {
  const agt = await useAgt({ config: 'notify = ["sh", "-c", "cat >> ~/notified"]', files: { '../home/notified': '' } });
  await answering(agt, () => ['deny']);
  const { id } = await agt.perform([bash('touch a')], ['-n', 'one']);
  await expect
    .poll(() => jsonLines(agt.read('../home/notified')))
    .toMatchObject([
      { event: 'request', conversation: id, name: 'one', status: 'waiting', request: { tool: 'bash' } },
      { event: 'end', conversation: id, status: 'done', text: expect.stringMatching(/^one /), request: null },
    ]);
});
