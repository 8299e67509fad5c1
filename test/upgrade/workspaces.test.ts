// The snapshots, copies, recalls and containers that a release made, in this build.
import { beforeAll, describe, expect, inject, test } from 'vitest';
import { COMMIT, hasEngine, withMachine } from '../machines/support.ts';
import { bash, steps } from '../support/model.ts';
import { buildRelease } from './release.ts';

/** Options that run the released CLI. */
let released;
beforeAll(async () => {
  released = { cli: await buildRelease(inject('release')) };
});

async function runReleased(agt, name, command, ...flags) {
  agt.model.script = steps(bash(command));
  await agt.ok(['run', '-n', name, '--mode', 'yolo', ...flags, 'go'], released);
}

test('what an undo and an rm kept can be recalled', async () => {
  const agt = await withMachine();
  await runReleased(agt, 'undone', 'echo undone >u.txt');
  await agt.ok(['undo', 'undone'], released);
  await runReleased(agt, 'removed', `echo committed >c.txt; git add .; ${COMMIT} -m work`, '--copy');
  await agt.ok(['rm', '--force', 'removed'], released);
  const recalls = await agt.json(['recall', '--all'], released);
  await agt.ok(['daemon', 'restart']);

  expect(await agt.json(['recall', '--all'])).toMatchObject(recalls);
  const idOf = (word) => `${recalls.find(({ what }) => what.startsWith(word)).id}`;
  await agt.ok(['recall', idOf('undo')]);
  await agt.ok(['recall', idOf('rm'), '--branch', 'back']);
  expect(agt.sh('cat u.txt; git show back:c.txt')).toBe('undone\ncommitted\n');
});

test("a copy's work can be shown, undone, redone, made a branch and picked", async () => {
  const agt = await withMachine();
  agt.sh('git branch other; echo mine >mine.txt');
  await runReleased(agt, 'c', `echo b >a.txt; ${COMMIT} -am first`, '--copy');
  agt.model.script = steps(bash('echo new >new.txt; chmod +x new.txt'));
  await agt.ok(['send', 'c', 'more'], released);
  const diff = await agt.ok(['diff', 'c'], released);
  await agt.ok(['daemon', 'restart']);

  expect(await agt.ok(['diff', 'c'])).toBe(diff);
  expect(await agt.json(['undo', 'c'])).toMatchObject({ files: ['new.txt'] });
  await agt.ok(['redo', 'c']);
  await agt.ok(['pick', 'c', '--branch', 'won']);
  expect(agt.sh('git log --format=%s won; git diff --name-only main won')).toBe('go\nfirst\nstart\na.txt\nnew.txt\n');
  await agt.ok(['pick', 'c']);
  expect(agt.sh('test -x new.txt; cat *.txt')).toBe('b\nmine\nnew\n');
  await agt.ok(['rm', 'c']);
});

describe.skipIf(!hasEngine)('a container (needs bubblewrap)', () => {
  /** Each side has a change that the other lacks, and the mirror has the person's secret. */
  async function leaveContainer() {
    const agt = await withMachine({ files: { 'old.txt': 'old\n' } });
    agt.write({ '.env': 'persons-own\n' });
    await runReleased(agt, 'c', `export KEPT=yes; echo b >a.txt; git commit -qam first`, '--on', 'box');
    const [{ id, workspace }] = await agt.json(['ls'], released);
    agt.inContainer(id, 'echo there | tee there.txt old.txt');
    agt.sh('echo here >here.txt', { cwd: workspace });
    return { agt, id };
  }

  async function expectNothingLost(agt, id) {
    expect(await agt.json(['compare', 'c', '--check', 'rm a.txt; echo x | tee .env report'])).toMatchObject([
      { check: 0 },
    ]);
    await agt.more(['echo wrong >a.txt']);
    await agt.ok(['undo', 'c']);
    expect(agt.inContainer(id, 'ls; cat *.txt; grep -r persons-own . || true')).toBe(
      'a.txt\nhere.txt\nold.txt\nthere.txt\nb\nhere\nthere\nthere\n',
    );
    await agt.ok(['pick', 'c']);
    expect(agt.sh('cat *.txt .env')).toBe('b\nhere\nthere\nthere\npersons-own\n');
  }

  test('that is running keeps its shell and its work, also when it later stops', async () => {
    const { agt, id } = await leaveContainer();
    await agt.ok(['daemon', 'restart']);
    expect(await agt.more(['echo $KEPT'])).toEqual(['yes\n[exit code 0]']);
    await agt.ok(['compare', 'c', '--check', 'touch litter']);
    agt.engine('stop', `agt-${id}`);
    await expectNothingLost(agt, id);
  });

  test('that is stopped keeps its work', async () => {
    const { agt, id } = await leaveContainer();
    await agt.ok(['daemon', 'stop'], released);
    agt.engine('stop', `agt-${id}`);
    await expectNothingLost(agt, id);
  });
});
