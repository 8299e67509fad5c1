// agt beside Codex, pi and opencode.
import { expect, test } from 'vitest';
import { echoes, enter } from './contest.ts';
import { gaps, median, megabytes, repeat, report, serversOf, sum, treeMegabytes } from './measure.ts';
import { contenders } from './peers.ts';

const LINES = "seq -f 'line %g of the output of a build, about as long as such lines usually are' 3000";

test.each(Object.keys(contenders))('agent %s', async (name) => {
  const { agt, run } = await enter(name);
  const startUp = async () => {
    const { began, requests } = await run();
    return requests[0].at - began;
  };
  report('To the first model request', 'ms', { [name]: median(await repeat(9, startUp)) });

  const runs = await repeat(3, () => run(echoes(40)));
  for (const { requests } of runs) expect(requests.at(-1).result).toContain('step39');
  report('Overhead per step', 'ms', { [name]: median(runs.flatMap(({ requests }) => gaps(requests))) });
  const [{ bytes, tools }] = runs[0].requests;
  report(`First request, ${tools} tools`, 'kB', { [name]: bytes / 1000 });

  if (!name.startsWith('agt')) {
    await run([LINES], (pid) => report('Memory of one run', 'MB', { [name]: treeMegabytes(pid) }));
    return;
  }
  const cold = await repeat(9, () => agt.ok(['daemon', 'stop', '--all']).then(startUp));
  report('To the first model request, from cold', 'ms', { [name]: median(cold) });
  await Promise.all(Array.from({ length: 20 }, () => run([LINES])));
  const servers = await serversOf(agt);
  report('Memory of daemon and host after 20 runs at once', 'MB', {
    [name]: sum(servers.map((pid) => megabytes(pid))),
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
