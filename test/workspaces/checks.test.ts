import { expect, test } from 'vitest';
import { isAlive } from '../support/process.ts';
import { at, shareAgt } from './support.ts';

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

test('what somebody writes in the copy during a check can be recalled', async () => {
  const { p, id, check, comparing } = await startCheck('person');
  const copy = at(p.agt, (await p.info(id)).workspace);
  copy.sh('echo mine > notes; echo mine >> a');
  check.lift();
  await comparing.done;
  expect(copy.files()).toEqual({ a: '2\n', golden: 'real\n' });
  const [kept] = await p.json('recall');
  expect(kept.what).toBe(`check of ${id}`);
  await p.ok('recall', String(kept.id));
  expect(copy.files()).toMatchObject({ a: '2\nmine\n', notes: 'mine\n' });
});

test("a job's log is left alone, and a clean-up that is blocked changes no result", async () => {
  const p = project('echo 1 > a; echo 1 > b; echo "*.o" > .gitignore');
  const id = await p.work('(while sleep 0.02; do echo request; done > server.log) &', '--copy');
  const copy = at(p.agt, (await p.info(id)).workspace);
  const log = copy.sh('stat -c %i server.log');
  const check = 'touch report.xml; rm b; mkdir b; touch b/in-the-way.o; sleep 0.1';
  expect(await p.json('compare', id, '--check', check)).toMatchObject([{ check: 0 }]);
  expect(copy.sh('ls; stat -c %i server.log')).toBe(`a\nb\nserver.log\n${log}`);
  expect(await p.ok('log', id)).toContain('could not be taken back: b');
  await p.ok('rm', id, '--force');
});

test('rm ends the checks of a race, and starts no other', async () => {
  const p = project('echo 1 > a');
  await p.race('echo 2 > a', '-n', 'checked');
  const check = p.barrier('rm');
  const comparing = p.agt.start(['compare', 'checked', '--check', check.wait], { cwd: p.path });
  await check.reached();
  await p.ok('rm', 'checked', '--force');
  expect((await comparing.done).stderr).not.toMatch(/internal|bug|SQLITE/i);
});
