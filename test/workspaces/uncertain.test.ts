// The person's say over uncertain files: over the socket, on a tty and in the view.
import { expect, test } from 'vitest';
import { keys, open, WIDE } from '../view/support.ts';
import { release, shareAgt } from './support.ts';

const project = shareAgt();
let runs = 0;

/** A run that wrote `sure`, and whose job was alive while `one` and `new/two` were written. */
async function withDoubts() {
  const p = project();
  const hold = `doubts-${++runs}`;
  const id = await p.startUntilHeld(`a> echo sure > sure; sleep 60 &\nhold ${hold}\nb> echo fork > forked`);
  p.sh('echo 1 > one; mkdir new; echo 2 > new/two');
  release(hold);
  await p.ok('wait', id);
  return { p, id, tty: (...args) => open(p.agt, args, { cwd: p.path, ...WIDE }) };
}

test('on a tty, undo asks with the command, can be cancelled, and takes back the chosen files', async () => {
  const { p, id, tty } = await withDoubts();
  const all = p.files();
  const cancelled = tty('undo', id);
  await cancelled.until(/new\/two\n.*one\nRunning at the time: echo sure > sure; sleep 60 &\nTake them back too\?/);
  cancelled.type('q');
  await cancelled.until('No file was changed');
  expect(p.files()).toEqual(all);

  const undo = tty('undo', id);
  for (const [question, key] of [
    ['Take them back', 'e'],
    ['Take back new/two', 'y'],
    ['Take back one', 'n'],
  ]) {
    await undo.until(question);
    undo.type(key);
  }
  await undo.until('Took back');
  expect(p.sh('ls')).toBe('one');
  await p.ok('redo', id);
  expect(p.files()).toEqual(all);

  const rewind = tty('rewind', id);
  await rewind.until('Take them back');
  rewind.type('y');
  await rewind.until('Rewound');
  expect(p.files()).toEqual({});
});

test('the view asks too, and what was kept can still be taken back by force', async () => {
  const { p, id, tty } = await withDoubts();
  const view = tty('attach', id);
  await view.until('✓ done');
  view.type('/undo\r');
  await view.until(/Take back 2 files too\? Running at the time: echo sure/);
  view.type(keys.enter);
  await view.until('Took back');
  expect(Object.keys(p.files())).toEqual(['new/two', 'one']);
  await p.ok('undo', id, '--force');
  expect(p.files()).toEqual({});
});

test('a pick asks before it changes anything, and a path that is not in doubt is refused', async () => {
  const { p, id, tty } = await withDoubts();
  const [fork] = await p.fork('-m', 'test/b');
  const daemon = await p.agt.connect();
  await expect(daemon.call('workspace.undo', { conversation: id, take: ['typo'] })).rejects.toThrow(
    /typo is not among/,
  );
  const picking = tty('pick', fork);
  await picking.until('Take them back');
  expect(p.files().forked).toBeUndefined();
  picking.type('y');
  await picking.until('Picked');
  expect(p.files()).toEqual({ forked: 'fork\n' });
});
