// agt beside Codex, pi and opencode.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { echoes, enter } from './contest.ts';
import { floods } from './floods.ts';
import {
  gaps,
  inTurns,
  median,
  megabytes,
  repeat,
  report,
  serversOf,
  sum,
  THINK_MS,
  treeMegabytes,
} from './measure.ts';

const LINES = 'cat build.log';

async function startUp({ run }) {
  const { began, requests } = await run();
  return requests[0].at - began;
}

function writeLog({ agt }) {
  agt.write({ 'build.log': Array.from({ length: 3000 }, (_, at) => floods['log lines'](at)).join('') });
}

const NAMES = ['agt-yolo', 'agt-auto', 'pi', 'codex', 'opencode'];

test.each([20_000, 190_000])('start-up and steps, in %i files', async (size) => {
  const entered = {};
  for (const name of NAMES) entered[name] = await enter(name, { size, thinkMs: THINK_MS });
  const each = (measure) =>
    Object.fromEntries(Object.entries(entered).map(([name, contender]) => [name, () => measure(contender)]));

  report('To the first model request', 'ms', await inTurns(5, each(startUp)));
  const steps = async ({ run }) => {
    const { requests } = await run(echoes(12).map((echo) => `${echo} | tee out`));
    expect(requests.at(-1).result).toContain('step11');
    return gaps(requests);
  };
  report('A step that writes', 'ms', await inTurns(3, each(steps)));
  const first = each(({ model }) => model.requests[0].bytes / 1000);
  report('First request', 'kB', await inTurns(1, first));
  const cold = entered['agt-yolo'];
  const fromCold = () => cold.agt.ok(['daemon', 'stop', '--all']).then(() => startUp(cold));
  report('To the first request, with no daemon running', 'ms', await inTurns(3, { agt: fromCold }));
});

test.each(['pi', 'codex', 'opencode'])('memory of %s', async (name) => {
  const contender = await enter(name);
  writeLog(contender);
  await contender.run([LINES], (pid) => report('Memory of one run', 'MB', { [name]: treeMegabytes(pid) }));
});

test.each([20, 200])('memory of agt, with %i runs', async (count) => {
  const contender = await enter('agt', { thinkMs: THINK_MS });
  writeLog(contender);
  await Promise.all(Array.from({ length: count }, () => contender.run([LINES])));
  const servers = await serversOf(contender.agt);
  const resident = () => sum(servers.map((pid) => megabytes(pid)));
  const atOnce = resident();
  await sleep(30_000);
  report(`Memory of daemon and host after ${count} runs at once`, 'MB', {
    'at once': atOnce,
    '30 s later': resident(),
  });
});

test('a program blocks on input', async () => {
  const { agt, run } = await enter('agt-yolo');
  const delays = await repeat(15, async () => {
    const { requests } = await run(['sleep 0.3; echo $EPOCHREALTIME > blocked; read -p "Name? " name']);
    expect(requests[1].result).toContain('[waiting for input');
    return performance.timeOrigin + requests[1].at - agt.read('blocked') * 1000;
  });
  report('From blocking on input to the model being told', 'ms', { agt: median(delays) });
});
