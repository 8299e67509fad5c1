import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { call, gate, steps } from '../support/model.ts';
import { answer, find, fresh, gone, keys, open, WIDE } from './support.ts';

const sign = ({ model }) => call('write_file', { path: 'signed.txt', content: `by ${model}\n` });

test('contestants sit side by side; one that fails leaves the other running, and the input goes to the focus', async () => {
  const rest = gate();
  const script = ({ model, users }) => {
    if (model === 'a') return { status: 400, body: { error: { message: 'broken' } } };
    return users.length > 1 ? 'Steered' : { text: 'Thinking hard', hold: rest.opened, ...call('clock') };
  };
  const agt = await useAgt({ script, files: { 'a.txt': 'a' } });
  await agt.ok(['race', '-d', '-n', 'derby', '-m', 'test/a', '-m', 'test/b', 'go']);
  const view = open(agt, ['attach', 'derby']);
  await view.until(/▸ test\/a.*test\/b.*Thinking hard.*✗ failed.*running/s);
  expect(find(view, 'broken').x).toBeLessThan(40);
  expect(find(view, 'Thinking hard').x).toBeGreaterThan(40);

  view.type(`${keys.shiftTab}faster\r`);
  await view.until(/▸ test\/b.*queued/s);
  rest.open();
  await view.until('Steered');
  view.type(keys.enter);
  expect(await gone(view, 'broken')).toContain('Steered');
  view.type(keys.enter);
  await view.until('broken');
});

test("each contestant's request is answered in turn, and /compare and /pick choose the winner", async () => {
  const agt = await useAgt({ script: steps(sign), files: { 'a.txt': 'a' } });
  await agt.ok(['race', '-d', '-n', 'derby', '-m', 'test/a', '-m', 'test/b', 'go']);
  const view = open(agt, ['attach', 'derby'], WIDE);
  await view.until('1 more request');
  await answer(view, 'y');
  await view.until(/✓ done/);
  await answer(view, 'y');
  await view.until(/✓ done.*✓ done/);

  view.type('/compare grep -q "by b" signed.txt\r');
  await view.until(/test\/a.*fail.*\n.*test\/b.*pass/);
  view.type(`q${keys.shiftTab}/pick\r`);
  await view.until(/Picked.*signed\.txt/);
  expect(agt.read('signed.txt')).toBe('by b\n');
});

test('/diff, /undo, /redo and /fork act as the commands do', async () => {
  const agt = await useAgt({ files: { 'a.txt': 'a' } });
  const view = await fresh(agt, [sign], { flags: ['--mode', 'yolo'], ...WIDE });
  view.type('go\r');
  await view.until('✓ done');
  view.type('/diff\r');
  await view.until(/signed\.txt \+1 -0.*1 \+ by a/s);
  view.type('q/undo\r');
  await view.until(/Took back.*signed\.txt/);
  expect(() => agt.read('signed.txt')).toThrow('ENOENT');
  view.type('/redo\r');
  await view.until(/Put back.*signed\.txt/);

  view.type('/fork test/b\r');
  await view.until(/test\/a.*original.*test\/b.*by a.*by b/s);
  expect(agt.read('signed.txt')).toBe('by a\n');
});

test('a fork of a contestant gets a column, now and on a later attach, and -p gives it a new task', async () => {
  const agt = await useAgt({ script: ({ model, users }) => `${model} did ${users.at(-1)}`, files: { 'a.txt': 'a' } });
  await agt.ok(['race', '-n', 'derby', '-m', 'test/a', '-m', 'test/b', 'go']);
  const view = open(agt, ['attach', 'derby'], WIDE);
  await view.until('b did go');
  view.type('/fork test/c -p "more of it"\r');
  await view.until(/c did more of it.*1 of 3/s);
  await open(agt, ['attach', 'derby'], WIDE).until('c did more of it');
});
