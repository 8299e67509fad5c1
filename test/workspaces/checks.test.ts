import { expect, test } from 'vitest';
import { isAlive } from '../support/process.ts';
import { shareAgt } from './support.ts';

const project = shareAgt();

async function startCheck(name) {
  const p = project('echo 1 > a; echo real > golden');
  const id = await p.work('echo 2 > a', '--copy');
  const check = p.barrier(name);
  const command = `echo junk > golden; touch litter; echo $$ > ${p.path}.pid; ${check.wait}`;
  const comparing = p.agt.start(['compare', id, '--check', command], { cwd: p.path });
  await check.reached();
  return { p, id, check, comparing };
}

test('diff answers during a check, without what the check wrote', async () => {
  const { p, id, check, comparing } = await startCheck('diff');
  expect((await p.json('diff', id)).files.map(({ path }) => path)).toEqual(['a']);
  check.lift();
  expect((await comparing.done).code).toBe(0);
});

test.each([
  ['a restart', (agt) => agt.ok(['daemon', 'restart'])],
  ['a crash', (agt) => agt.crash('daemon')],
])('%s ends a check, and takes its writes back', async (_, interrupt) => {
  const { p, id } = await startCheck('restart');
  const pid = Number(p.read(`../${p.path.split('/').at(-1)}.pid`));
  expect(isAlive(pid)).toBe(true);
  await interrupt(p.agt);
  await expect.poll(() => isAlive(pid)).toBe(false);
  await p.ok('pick', id);
  expect(p.files()).toEqual({ a: '2\n', golden: 'real\n' });
});
