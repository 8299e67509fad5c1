// Runs inside test/machines/engines/run.sh.

import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { uptime } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished, test } from 'vitest';
import { program, withMachine } from '../machines/support.ts';
import { ENGINE } from '../support/engine.ts';
import { bash, call } from '../support/model.ts';
import { inTurns, report, THINK_MS, timed } from './measure.ts';

const STEPS = 60;
const command = (step) => bash(`echo ${step} >>log`);
const edit = (step) => call('write_file', { path: 'log', content: `${step}\n`, append: true });

/** Has the model hold each request until the benchmark answers it, so that runs can take turns step by step. */
function holdRequests(agt) {
  const requests = new EventEmitter();
  agt.model.script = ({ users: [name] }) => new Promise((answer) => requests.emit(name, answer));

  /** Resolves once the run's first call has its result. `step` times the next: from a reply to the next request. */
  return async function begin(name, flags, reply) {
    const [[first], id] = await Promise.all([
      once(requests, name),
      agt.ok(['run', '-d', '--mode', 'yolo', ...flags, name]),
    ]);
    let [answer, count] = [first, 0];
    const proceed = async () => {
      answer(reply(count++));
      [answer] = await once(requests, name);
    };
    await proceed();
    return { id, step: () => sleep(THINK_MS).then(() => timed(proceed)) };
  };
}

/** Times one byte through the engine's `exec` and back, after the same pause. */
function roundTripTo(id) {
  const args = ['exec', '-i', `agt-${id}`, ...(ENGINE === 'kubernetes' ? ['--'] : []), 'cat'];
  const cat = spawn(program, args);
  onTestFinished(() => void cat.stdin.end());
  const echo = () => {
    cat.stdin.write('x');
    return once(cat.stdout, 'data');
  };
  return () => sleep(THINK_MS).then(() => timed(echo));
}

/** By its first process, since Kubernetes reports whole seconds. The kernel counts in hundredths since the boot. */
const startOf = (id) => agt.inContainer(id, 'cut -d" " -f22 /proc/1/stat') * 10 + Date.now() - uptime() * 1000;

test.skipIf(!ENGINE).each([5000, 50_000])('a contestant with %i files in a container', async (count) => {
  const names = Array.from({ length: count }, (_, at) => `src/${at % (count / 50)}/${at}.ts`);
  const agt = await withMachine({ files: Object.fromEntries(names.map((name) => [name, `// ${name}\n`.repeat(100)])) });
  const begin = holdRequests(agt);
  const began = Date.now();
  const there = await begin('a', ['--on', 'box'], command);
  const atWork = Date.now();
  report(`At work on ${ENGINE}, with ${count} files`, 'ms', {
    'from the command': atWork - began,
    "from its container's start": atWork - startOf(there.id),
  });
  // Three more copies of the larger project would take minutes.
  const others = count <= 5000 && {
    here: (await begin('b', ['--copy'], command)).step,
    'edit there': (await begin('c', ['--on', 'box'], edit)).step,
    'edit here': (await begin('d', ['--copy'], edit)).step,
    'round trip': roundTripTo(there.id),
  };
  report('A step', 'ms', await inTurns(STEPS, { 'command there': there.step, ...others }));
});
