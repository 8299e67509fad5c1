// Snapshots are bounded in bytes and in age.
import { expect, onTestFinished, test, vi } from 'vitest';
import { Archives } from '../../daemon/workspaces/snapshots/archives.ts';
import { openStore } from '../../storage/store.ts';
import { freshAgt, projectOf } from './support.ts';

const MEGABYTE = 2 ** 20;

test('the oldest runs go when the snapshots are too large, and the rest in time, with no restart', async () => {
  const agt = await freshAgt();
  const p = projectOf(agt, 'echo dev.db > .gitignore; echo first > dev.db');
  const id = await p.work('head -c 1M /dev/urandom > dev.db');
  for (const round of [2, 3, 4]) await p.send(id, `head -c 1M /dev/urandom > dev.db; echo ${round} > round`);
  await p.ok('daemon', 'stop');
  const store = openStore(agt.paths.database);
  onTestFinished(() => store.close());
  const archives = new Archives({ paths: agt.paths, store, log: expect.fail }, 3.5 * MEGABYTE);
  const size = () => Number.parseInt(agt.sh(`du -sk ${agt.paths.snapshots}`), 10) * 1024;
  const recorded = () => store.changeSets.ofFamily(id).flatMap(({ before, run }) => (before ? run : []));

  await archives.free(p.path);
  expect(size()).toBeLessThan(3.5 * MEGABYTE);
  expect(await p.json('undo', id)).toMatchObject({ files: ['dev.db', 'round'] });
  expect((await p.run('undo', id)).stderr).toContain('no snapshots');
  await p.ok('daemon', 'stop');

  vi.useFakeTimers({ toFake: ['setInterval', 'Date'] });
  onTestFinished(() => vi.useRealTimers());
  archives.keepExpiring();
  expect(recorded()).not.toEqual([]);
  vi.advanceTimersByTime(31 * 24 * 3600 * 1000);
  vi.useRealTimers();
  expect(recorded()).toEqual([]);
  await expect.poll(size).toBeLessThan(MEGABYTE / 10);
});
