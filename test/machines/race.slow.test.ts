import { expect, test } from 'vitest';
import { bash, steps } from '../support/model.ts';
import { dropLink, hasEngine, withMachine } from './support.ts';

const MODELS = ['test/a', 'test/b', 'test/c', 'test/d'];

test.skipIf(!hasEngine)(
  'four race through a dropped link, a killed daemon and a deleted container (needs an engine, or bubblewrap)',
  async () => {
    const note = (step) => `echo ${step} >>steps`;
    const agt = await withMachine({
      script: steps(
        bash(note(1)),
        bash(`${note(2)}; echo waiting; until [ -e /tmp/first ]; do sleep .1; done`),
        bash(`${note(3)}; echo again; until [ -e /tmp/second ]; do sleep .1; done; echo rejoined`),
        ({ model }) => bash(`${note(4)}; echo ${model} >a.txt`),
      ),
    });
    await agt.ok([
      'race',
      '-d',
      '-n',
      'r',
      '--on',
      'box',
      '--mode',
      'auto',
      ...MODELS.flatMap((model) => ['-m', model]),
      'go',
    ]);
    const all = await agt.json(['ls', '--all']);
    const ids = MODELS.map((model) => all.find((each) => each.model === model).id);
    const reach = async (word) => {
      for (const id of ids)
        await expect
          .poll(async () => (await agt.run(['term', 'read', id])).stdout)
          .toMatch(new RegExp(`^${word}$`, 'm'));
    };

    await reach('waiting');
    expect(await dropLink(agt, ids[0])).toBe(1);
    agt.destroy(ids[1]);
    for (const id of ids.toSpliced(1, 1)) agt.inContainer(id, 'touch /tmp/first');
    await reach('again');
    await agt.crash('daemon');
    for (const id of ids) agt.inContainer(id, 'touch /tmp/second');
    await agt.ok(['resume', '--all']);
    await agt.ok(['wait', 'r']);

    expect(ids.map((id) => agt.inContainer(id, 'xargs <steps'))).toEqual([
      '1 2 3 4\n',
      '1 3 4\n',
      '1 2 3 4\n',
      '1 2 3 4\n',
    ]);
    for (const id of ids) expect((await agt.results(id))[2]).toBe('again\nrejoined\n[exit code 0]');
    const standings = await agt.json(['compare', 'r', '--check', 'grep -x c a.txt && test $(id -u) = 1000']);
    expect(standings.filter(({ check }) => check === 0)).toMatchObject([{ id: ids[2], files: 2 }]);
    await agt.ok(['pick', ids[2]]);
    expect(agt.sh('cat a.txt; xargs <steps')).toBe('c\n1 2 3 4\n');
    await agt.ok(['rm', 'r']);
    await expect.poll(agt.containers).not.toMatch(new RegExp(ids.join('|')));
  },
  400_000,
);
