import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { watchUntilEnded } from '../../cli/client/watch.ts';
import { useAgt } from '../support/agt.ts';
import { bash } from '../support/model.ts';
import { processesOf } from '../support/process.ts';

// `npm run test:soak` asks for 100 conversations of 200 steps, with a model that thinks for 400 ms.
const conversations = Number(process.env.CONVERSATIONS ?? 10);
const steps = Number(process.env.STEPS ?? 10);
const thinkMs = Number(process.env.THINK_MS ?? 0);

/** Connections that are kept alive for the next request. */
const SPARE_DESCRIPTORS = 10;

test(`${conversations} conversations of ${steps} steps at once leave nothing behind`, {
  timeout: 120_000 + conversations * steps * 100,
}, async () => {
  const agt = await useAgt({ keepRequests: false });
  const daemon = await agt.connect();
  let wrong = 0;

  async function round(count, length) {
    agt.model.script = async ({ users: [name], results }) => {
      await sleep(thinkMs);
      if (results.length > 0 && results.at(-1) !== `${name} ${results.length - 1}\n[exit code 0]`) wrong++;
      return results.length < length ? bash(`echo ${name} ${results.length} | tee out`) : 'done';
    };
    const create = (_, at) =>
      daemon.call('conversation.create', {
        prompt: `job${at}`,
        workspace: `${at}`,
        options: { mode: 'yolo' },
        caller: agt.caller(),
      });
    agt.sh(`mkdir -p {0..${count}}`);
    const ids = (await Promise.all(Array.from({ length: count }, create))).map(({ id }) => id);
    const watcher = await agt.connect();
    const ended = await watchUntilEnded(watcher, ids).finally(() => watcher.close());
    const busiest = await measure();
    await daemon.call('conversation.remove', { conversations: ids });
    return { statuses: new Set(ended.map(({ status }) => status)), busiest };
  }

  async function measure() {
    const { pid, pty_host_pid } = await daemon.call('daemon.status', {});
    const sum = (read) => read(pid) + read(pty_host_pid);
    return {
      megabytes: Math.round(
        sum((each) => /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${each}/status`, 'utf8'))[1] / 1024),
      ),
      descriptors: sum((each) => readdirSync(`/proc/${each}/fd`).length),
      processes: processesOf(agt.home).length,
    };
  }

  await round(2, 5);
  const before = await measure();
  const { statuses, busiest } = await round(conversations, steps);
  expect([...statuses]).toEqual(['done']);
  expect(wrong).toBe(0);
  await expect.poll(async () => (await measure()).processes).toBeLessThanOrEqual(before.processes);
  await expect
    .poll(async () => (await measure()).descriptors)
    .toBeLessThanOrEqual(before.descriptors + SPARE_DESCRIPTORS);
  // V8 gives memory back when it sees fit, and only a long soak could leak more than that varies by.
  if (process.env.STEPS) {
    await expect.poll(async () => (await measure()).megabytes).toBeLessThan(before.megabytes * 1.5);
    console.log({ before, busiest, after: await measure() });
  }
  for (const { log } of [agt.paths.daemon, agt.paths.host])
    expect(readFileSync(log, 'utf8')).toMatch(/^.* started as \d+\n$/);
});
