// Each at a usual size and at ten times it.
import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { watchUntilEnded } from '../../cli/client/watch.ts';
import { bash } from '../support/model.ts';
import { echoes, enter } from './contest.ts';
import { writeFlood } from './floods.ts';
import { gaps, median, megabytes, repeat, report, serversOf, sum, timed } from './measure.ts';

/** Runs that many conversations at once, each making the model's present replies. */
async function runTogether(agt, count) {
  const daemon = await agt.connect();
  const create = (_, at) => daemon.call('conversation.create', { prompt: `task ${at} of many`, caller: agt.caller() });
  const ids = (await Promise.all(Array.from({ length: count }, create))).map(({ id }) => id);
  const ended = await watchUntilEnded(daemon, ids);
  expect(ended.filter(({ status }) => status !== 'done')).toEqual([]);
  daemon.close();
}

test.each([100, 1000])('growth: %i steps in a conversation', async (steps) => {
  const { agt, run } = await enter('agt');
  const stored = async () => agt.ok(['daemon', 'stop']).then(() => statSync(agt.paths.database).size);
  const before = await stored();
  const { requests } = await run(echoes(steps));
  report(`At step ${steps}`, 'ms; kB', {
    step: median(gaps(requests.slice(-30))),
    request: requests.at(-1).bytes / 1000,
    database: ((await stored()) - before) / 1000,
  });
});

test('growth: conversations stored', async () => {
  const { agt, model } = await enter('agt');
  model.replies = [];
  let stored = 0;
  for (const count of [1000, 10_000]) {
    for (; stored < count; stored += 50) await runTogether(agt, 50);
    const time = async (...args) => median(await repeat(9, () => timed(() => agt.ok(args))));
    report(`With ${count} conversations`, 'ms', {
      ls: await time('ls'),
      pending: await time('pending'),
      search: await time('search', 'task many'),
    });
  }
});

test.each([10, 100])('growth: %i runs at once', async (count) => {
  const STEPS = 40;
  const { agt, model } = await enter('agt');
  model.replies = echoes(STEPS).map((command) => bash(command));
  const time = await timed(() => runTogether(agt, count));
  const memory = sum((await serversOf(agt)).map((pid) => megabytes(pid)));
  report(`${count} runs at once`, 'steps/s; MB', { rate: (count * STEPS * 1000) / time, memory });
});

test.each([30, 300])('growth: %i MB of output', async (count) => {
  const { agt, run } = await enter('agt-yolo');
  const { path, size } = writeFlood(agt, 'log lines', count);
  const { requests } = await run(['true', `cat ${path}`]);
  const peak = sum((await serversOf(agt)).map((pid) => megabytes(pid, 'VmHWM')));
  report(`${count} MB of output`, 'MB/s; MB', { rate: size / gaps(requests)[1] / 1000, 'peak memory': peak });
});
