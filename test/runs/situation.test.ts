import { expect, test } from 'vitest';
import { noticesOfChanges, presentSituation } from '../../daemon/agent/situation.ts';
import { useAgt } from '../support/agt.ts';

test('the prompt states the situation, and the first request stays under 6 kB in a crowded project', async () => {
  const crowd = Array.from({ length: 300 }, (_, at) => [`some-file-${at}.txt`, '']);
  const agt = await useAgt({ files: { 'a\nb/x': '', '.env': '', ...Object.fromEntries(crowd) } });
  agt.sh('git init -q -b größe');
  await agt.ok(['run', '--mode', 'read-only', '--on-request', 'deny', '--timeout', '600', 'go']);
  const [{ system, raw }] = agt.model.requests;
  expect(system.split('\n').slice(2)).toEqual([
    expect.stringMatching(/^Mode: read-only/),
    expect.stringMatching(/^Nobody can answer/),
    expect.stringMatching(/^Today is 20\d\d-\d\d-\d\d\.$/),
    'This run is stopped after 600 s.',
    'Git branch: größe',
    expect.stringMatching(/^Top-level files at the start: a b\/, some-file-0.txt, .*\.txt, …$/),
  ]);
  expect(Buffer.byteLength(raw)).toBeLessThan(6000);
});

test('what changes comes as a notice, once, behind a prefix that later runs and forks share', async () => {
  const agt = await useAgt();
  agt.sh('git init -q -b one');
  await agt.ok(['run', '-n', 'c', '--timeout', '600', 'go']);
  agt.sh('git switch -qc two && touch new');
  await agt.ok(['send', 'c', '--mode', 'yolo', 'more']);
  await agt.ok(['send', 'c', 'again']);
  await agt.ok(['wait', await agt.ok(['fork', 'c', '-m', 'test/b'])]);
  expect(new Set(agt.model.requests.map(({ system }) => system)).size).toBe(1);
  const notices = (await agt.log('c')).filter(({ kind, topic }) => kind === 'situation' && topic !== 'date');
  expect(notices.map(({ text }) => text).sort()).toEqual([
    'Git branch: two',
    expect.stringMatching(/^Mode: yolo/),
    'This run has no time limit.',
  ]);
  expect(agt.model.requests[1].users.at(-1)).toContain('[agt] Git branch: two');
});

test('a run is told of a new day, and when its time is nearly up', () => {
  const scope = { conversation: { mode: 'ask', term: null, machine: null }, onRequest: 'wait' };
  const start = new Date(2030, 0, 1, 23, 58);
  const after = (seconds) =>
    presentSituation(scope, { seconds: 400, at: +start + 400_000 }, new Date(+start + seconds * 1000));
  const toldAfter = (seconds) => noticesOfChanges(after(0), [], after(seconds)).map(({ text }) => text);
  expect(toldAfter(60)).toEqual([]);
  expect(toldAfter(310)).toEqual([
    'Under 100 s are left before this run is stopped. Finish up.',
    'Today is 2030-01-02.',
  ]);
});
