// Runs inside test/machines/engines/run.sh.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { uptime } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'vitest';
import { inContainer, withMachine } from '../machines/support.ts';
import { ENGINE } from '../support/engine.ts';
import { bash, call } from '../support/model.ts';
import { median, report, THINK_MS } from './measure.ts';

/** The time from each reply to the next request, and when the first result came. */
async function timeSteps(agt, flags, reply) {
  const [overheads, times] = [[], {}];
  agt.model.script = async ({ step }) => {
    if (step === 1) times.atWork = Date.now();
    if (step > 2) overheads.push(performance.now() - times.replied);
    await sleep(step === 0 ? 0 : THINK_MS);
    times.replied = performance.now();
    return step < 18 ? reply(step) : 'done';
  };
  const { conversation } = JSON.parse(
    (await agt.ok(['run', '--json', '--mode', 'yolo', ...flags, 'go'])).split('\n').at(-1),
  );
  return { step: median(overheads), atWork: times.atWork, id: conversation };
}

/** One byte through the engine's `exec` and back, after the same pause. */
async function roundTrip(id) {
  const args = ['exec', '-i', `agt-${id}`, ...(ENGINE === 'kubernetes' ? ['--'] : []), 'cat'];
  const cat = spawn(ENGINE === 'kubernetes' ? 'kubectl' : ENGINE, args);
  const times = [];
  for (let each = 0; each < 20; each++) {
    await sleep(THINK_MS);
    const began = performance.now();
    cat.stdin.write('x');
    await once(cat.stdout, 'data');
    times.push(performance.now() - began);
  }
  cat.stdin.end();
  return median(times);
}

/** By its first process, since Kubernetes reports whole seconds. The kernel counts in hundredths since the boot. */
const startOf = (id) => inContainer(id, 'cut -d" " -f22 /proc/1/stat') * 10 + Date.now() - uptime() * 1000;

test.skipIf(!ENGINE).each([5000, 50_000])('a contestant with %i files in a container', async (count) => {
  const names = Array.from({ length: count }, (_, at) => `src/${at % (count / 50)}/${at}.ts`);
  const agt = await withMachine({ files: Object.fromEntries(names.map((name) => [name, `// ${name}\n`.repeat(100)])) });
  const command = (step) => bash(`echo ${step} >>log`);
  const edit = (step) => call('write_file', { path: 'log', content: `${step}\n`, append: true });
  const began = Date.now();
  const there = await timeSteps(agt, ['--on', 'box'], command);
  const atWork = {
    'from the command': there.atWork - began,
    "from its container's start": there.atWork - startOf(there.id),
  };
  report(`At work on ${ENGINE}, with ${count} files`, 'ms', atWork);
  // Four more copies of the larger project would take minutes.
  if (count > 5000) return report('A step', 'ms', { 'command there': there.step });
  // They take turns, since a daemon's first run is slower than its later ones, wherever it works.
  const kinds = {
    'command there': [['--on', 'box'], command],
    here: [['--copy'], command],
    'edit there': [['--on', 'box'], edit],
    'edit here': [['--copy'], edit],
  };
  const times = Object.fromEntries(['round trip', ...Object.keys(kinds)].map((kind) => [kind, []]));
  for (let round = 0; round < 3; round++) {
    times['round trip'].push(await roundTrip(there.id));
    for (const [kind, run] of Object.entries(kinds)) times[kind].push((await timeSteps(agt, ...run)).step);
  }
  report('A step', 'ms', Object.fromEntries(Object.entries(times).map(([kind, each]) => [kind, median(each)])));
});
