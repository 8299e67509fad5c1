// The longest that a ping waits while the daemon is under one load.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { distinctWords, storeConversations } from '../support/loads.ts';
import { bash, call, steps } from '../support/model.ts';
import { start } from '../support/process.ts';
import { report, timed } from './measure.ts';

const PING_EVERY_MS = 2;

/** Gives a function that runs a command and reports on it. The output is dropped, so that this process stays idle. */
async function pinging(agt) {
  const daemon = await agt.connect();
  const where = { cwd: agt.project, env: agt.env };
  return async (load, command) => {
    let longest = 0;
    let isOver = false;
    const whole = timed(async () => {
      const { code, stderr } = await start(['bash', '-c', `${command} > /dev/null`], where).done;
      expect(code, stderr).toBe(0);
    }).finally(() => {
      isOver = true;
    });
    while (!isOver) {
      longest = Math.max(longest, await timed(() => daemon.call('daemon.version', {})));
      await sleep(PING_EVERY_MS);
    }
    report(load, 'ms', { 'longest ping': longest, 'whole command': await whole });
  };
}

test('stalls: 100,000 entries in a conversation', async () => {
  const agt = await useAgt({ keepRequests: false });
  storeConversations(agt, [
    { name: 'long', entries: 100_000 },
    { name: 'fork', forkOf: 'long' },
    ...Array.from({ length: 10_000 }, () => ({ entries: 2 })),
  ]);
  const measure = await pinging(agt);
  await measure('Search for a common word', 'agt search common');
  await measure('Search for 1,000 words', `agt search ${distinctWords(1000)}`);
  await measure('Log', 'agt log long --json');
  await measure('List of 10,000', 'agt ls --all --json');
  await measure('Doctor', '(agt doctor || true)');
  await measure('Removal, with a fork that inherits', 'agt rm long');
  await measure('Removal', 'agt rm fork');
});

test.each([20_000, 100_000])('stalls: a run on %i entries', async (entries) => {
  const agt = await useAgt({ keepRequests: false, script: () => 'done' });
  storeConversations(agt, [{ name: 'long', entries }]);
  const measure = await pinging(agt);
  await measure(`A request of ${Math.round(entries * 0.00021)} MB that holds them all`, 'agt send long more');
});

test('stalls: long entries', async () => {
  const agt = await useAgt({ keepRequests: false, script: steps(distinctWords(500_000)) });
  const entryAt = (at) => ({ type: 'user', text: `${'日本語 é '.repeat(400_000)} needle${at}` });
  storeConversations(agt, [{ name: 'wide', entries: 10, entryAt }]);
  const measure = await pinging(agt);
  await measure('A reply of 4 MB', 'agt run go');
  await measure('Search of 11 entries of 4 to 5 MB', 'agt search needle3');
  await measure('Their log', 'agt log wide --json');
  await measure('Their removal', 'agt rm wide');
});

test('stalls: heavy calls', async () => {
  const lines = (word) => Array.from({ length: 400_000 }, (_, at) => `${word} line of text number ${at}`).join('\n');
  const secrets = Array.from({ length: 30 }, (_, at) => [`SERVICE_${at}_TOKEN`, `t${at}Qx-${distinctWords(1, 9e12)}`]);
  const loads = {
    '1,500 calls in one response': { calls: Array.from({ length: 1500 }, () => call('clock').calls[0]) },
    '30 MB of output, with 30 secrets to redact': bash('seq 4000000'),
    'A command of 1 MB': bash(`: rm ${'"$(a" | ('.repeat(110_000)}`, { timeout: 2 }),
    'A tangled command of 19 kB': bash(`: rm ${'"$(a" | ('.repeat(2000)}`, { timeout: 2 }),
    'An edit of a 12 MB file': call('edit_file', { path: 'big.txt', old: 'number 399999', new: 'the last' }),
    'An edit of it that misses': call('edit_file', { path: 'big.txt', old: 'a line of txet number 5', new: '' }),
    'A read of it': call('read_file', { path: 'big.txt', offset: 399_000 }),
  };
  const agt = await useAgt({
    keepRequests: false,
    config: '[rules]\ndeny = ["rm -rf"]\n',
    files: { 'big.txt': lines('a') },
    env: Object.fromEntries(secrets),
    script: ({ users, step }) => (step === 0 && loads[users[0]]) || 'done',
  });
  const measure = await pinging(agt);
  await measure('A first run', 'agt run hello');
  for (const load of Object.keys(loads)) await measure(load, `agt run --mode yolo '${load}'`);
});
