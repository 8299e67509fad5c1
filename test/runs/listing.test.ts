import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';

const names = async (agt, ...flags) => (await agt.json(['ls', ...flags])).map(({ name }) => name).sort();

test('an unread answer stays on the list until it is shown', async () => {
  const agt = await useAgt({ script: steps('Which one?') });
  const daemon = await agt.connect();
  await agt.ok(['run', '-d', '-n', 'question', 'go']);
  await agt.ok(['wait', 'question']);
  for (let count = 0; count < 21; count++) await daemon.call('conversation.create', { caller: agt.caller() });
  expect(await agt.json(['ls'])).toContainEqual(expect.objectContaining({ name: 'question', unread: true }));
  await agt.ok(['log', 'question']);
  expect(await names(agt)).not.toContain('question');
});

test('ls filters by directory and status, and rename refuses a name that is taken', async () => {
  const agt = await useAgt({ files: { 'a/x': '', 'b/x': '' } });
  await agt.ok(['run', '-n', 'fine', 'go'], { cwd: 'a' });
  agt.model.script = steps({ status: 400 });
  await agt.run(['run', '-n', 'broken', 'go'], { cwd: 'b' });
  expect(await agt.json(['ls', '--here'], { cwd: 'a' })).toMatchObject([{ name: 'fine', branch: null }]);
  await agt.ok(['rename', 'broken', 'later']);
  expect(await names(agt, '--status', 'failed')).toEqual(['later']);
  expect(await agt.run(['rename', 'later', 'fine'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('taken'),
  });
});

test('rm --done asks, goes by age, and keeps what runs or has unpicked work', async () => {
  const agt = await useAgt({ files: { x: '' } });
  await agt.ok(['run', '-n', 'over', 'go']);
  await agt.perform([call('write_file', { path: 'y', content: 'y' })], ['-n', 'unpicked', '--copy', '--mode', 'yolo']);
  agt.model.script = steps(bash('touch z'));
  await agt.ok(['run', '-d', '-n', 'waits', 'go']);
  await agt.request();
  expect(await agt.run(['rm', '--done'])).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
  expect(await agt.json(['rm', '--done', '--yes', '--older-than', '7d'])).toEqual([]);
  expect(await agt.run(['rm', '--done', '--yes'])).toMatchObject({ code: 1 });
  expect(await names(agt)).toEqual(['unpicked', 'waits']);
});
