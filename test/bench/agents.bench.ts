// agt beside Codex, pi and opencode.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { echoes, enter } from './contest.ts';
import { floods } from './floods.ts';
import { gaps, inTurns, median, megabytes, repeat, report, serversOf, sum, treeMegabytes } from './measure.ts';
import { contenders } from './peers.ts';

const LINES = 'cat build.log';

async function startUp({ run }) {
  const { began, requests } = await run();
  return requests[0].at - began;
}

function writeLog({ agt }) {
  agt.write({ 'build.log': Array.from({ length: 3000 }, (_, at) => floods['log lines'](at)).join('') });
}

test('start-up and steps', async () => {
  const entered = {};
  for (const name of Object.keys(contenders)) entered[name] = await enter(name);
  const each = (measure) =>
    Object.fromEntries(Object.entries(entered).map(([name, contender]) => [name, () => measure(contender)]));

  const cold = await enter('agt');
  const fromCold = () => cold.agt.ok(['daemon', 'stop', '--all']).then(() => startUp(cold));
  report('To the first model request', 'ms', await inTurns(9, { ...each(startUp), 'agt from cold': fromCold }));

  const steps = async ({ run }) => {
    const { requests } = await run(echoes(40));
    expect(requests.at(-1).result).toContain('step39');
    return gaps(requests);
  };
  report('Overhead per step', 'ms', await inTurns(7, each(steps)));
  report(
    'First request',
    'kB',
    await inTurns(
      1,
      each(({ model }) => model.requests[0].bytes / 1000),
    ),
  );
  report(
    'Tools in it',
    'count',
    await inTurns(
      1,
      each(({ model }) => model.requests[0].tools),
    ),
  );
});

test.each(['pi', 'codex', 'opencode'])('memory of %s', async (name) => {
  const contender = await enter(name);
  writeLog(contender);
  await contender.run([LINES], (pid) => report('Memory of one run', 'MB', { [name]: treeMegabytes(pid) }));
});

test('memory of agt', async () => {
  const contender = await enter('agt');
  writeLog(contender);
  await Promise.all(Array.from({ length: 20 }, () => contender.run([LINES])));
  const servers = await serversOf(contender.agt);
  const resident = () => sum(servers.map((pid) => megabytes(pid)));
  const atOnce = resident();
  await sleep(30_000);
  report('Memory of daemon and host after 20 runs at once', 'MB', { 'at once': atOnce, '30 s later': resident() });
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
