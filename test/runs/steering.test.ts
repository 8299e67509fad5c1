import { describe, expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { bash, call, gate, steps } from '../support/model.ts';

const yolo = ['--mode', 'yolo'];

test('a message waits behind an approval, which stays open, and `send` says so', async () => {
  const agt = await useAgt({ script: steps(bash('touch made'), ({ users }) => `re ${users.at(-1)}`) });
  const run = agt.start(['run', '-n', 'job', 'go']);
  const { id } = await agt.request();
  expect(await agt.run(['send', '-d', 'job', 'not that'])).toMatchObject({
    code: 0,
    stderr: `Your message is queued behind request ${id}. The model reads it after \`agt approve ${id}\` or \`agt deny ${id}\`.\n`,
  });
  await agt.ok(['deny', id]);
  expect((await run.done).stdout).toBe('re not that\n');
});

describe('a message to a run that waits on a delegate', () => {
  /** The parent has heard "news?" and ended its turn. Its delegate answers "42" once `finish` is called. */
  async function steered(...flags) {
    const held = gate();
    const child = steps(bash('echo once >> n'), () => held.opened.then(() => '42'));
    const parent = ({ users, results }) => (results.length ? `re ${users.at(-1)}` : call('delegate', { task: 'x' }));
    const agt = await useAgt({ script: (request) => (request.users[0] === 'x' ? child : parent)(request) });
    await agt.ok(['run', '-d', '-n', 'boss', ...yolo, ...flags, 'go']);
    await agt.model.requested(({ users, step }) => users[0] === 'x' && step === 1);
    const sent = agt.start(['send', 'boss', 'news?']);
    await sent.until('re news?');
    await expect.poll(async () => (await agt.json(['ls']))[0].activity).toBe('waiting for a delegate');
    const [, { id }] = await agt.json(['ls']);
    return { agt, sent, id, finish: held.open, report: `From the delegate ${id}, for the task "x":\n42` };
  }

  async function expectOneAnswer(agt, report) {
    expect((await agt.log('boss')).filter(({ text }) => text.includes(report))).toMatchObject([
      { type: 'notice' },
      { type: 'assistant' },
    ]);
    expect(await agt.json(['ls'])).toMatchObject([{ status: 'done' }, { status: 'done' }]);
    expect(agt.read('n')).toBe('once\n');
  }

  test('is heard at once, as is the next, and the run lasts until the delegate has answered', async () => {
    const { agt, sent, id, finish, report } = await steered();
    expect(agt.model.requests.at(-1).results).toEqual([expect.stringMatching(`^\\[still running.*${id} works on`)]);
    await agt.start(['send', 'boss', 'and now?']).until('re and now?');
    finish();
    expect(await sent.done).toMatchObject({ code: 0, stdout: `re [agt] ${report}\n` });
    expect(await agt.ok(['send', 'boss', 'thanks'])).toBe('re thanks');
    await expectOneAnswer(agt, report);
  });

  test('loses nothing to a crash', async () => {
    const { agt, finish, report } = await steered();
    await agt.crash('daemon');
    finish();
    expect(await agt.ok(['resume', 'boss'])).toBe(`re [agt] ${report}`);
    await expectOneAnswer(agt, report);
  });

  test('loses nothing to a crash once the answer has come', async () => {
    const { agt, finish, report } = await steered();
    const { script } = agt.model;
    agt.model.script = () => new Promise(() => {});
    finish();
    await agt.model.requested(({ users }) => users.at(-1).includes(report));
    await agt.crash('daemon');
    agt.model.script = script;
    expect(await agt.ok(['resume', 'boss'])).toBe(`re [agt] ${report}`);
    await expectOneAnswer(agt, report);
  });

  test('loses nothing to a limit, which holds the delegate too', async () => {
    const { agt, finish, report } = await steered('--max-steps', '2');
    expect((await agt.run(['send', 'boss', 'one too many'])).code).toBe(3);
    expect(await agt.json(['ls'])).toMatchObject([{ status: 'stopped' }, { status: 'stopped' }]);
    finish();
    await agt.ok(['resume', 'boss']);
    await expectOneAnswer(agt, report);
  });

  test.each(['working', 'held by a limit'])('leaves a delegate that `stop` ends for good, when %s', async (state) => {
    const { agt, id } = await steered();
    if (state !== 'working') expect((await agt.run(['resume', 'boss', '--timeout', '0.01'])).code).toBe(3);
    await agt.ok(['stop', 'boss']);
    expect(await agt.ok(['resume', 'boss'])).toContain(`Error: The delegate ${id} stopped`);
    expect(await agt.json(['ls'])).toMatchObject([{ status: 'done' }, { status: 'stopped' }]);
  });
});
