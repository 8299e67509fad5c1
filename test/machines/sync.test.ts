// A container's files and its mirror, when something else happens meanwhile.
import { describe, expect, test } from 'vitest';
import { ENGINE } from '../support/engine.ts';
import { hasEngine, withMachine } from './support.ts';

describe.skipIf(!hasEngine)('a container and its mirror (needs an engine, or bubblewrap)', () => {
  test.skipIf(ENGINE === 'kubernetes')('a stopped container is started again, with its files', async () => {
    const agt = await withMachine();
    await agt.work(['echo b >b.txt; mkdir build; echo built >build/out']);
    agt.engine('stop', `agt-${await agt.idOf()}`);
    expect(await agt.more(['cat b.txt build/out'])).toEqual(['b\nbuilt\n[exit code 0]']);
    await agt.ok(['pick', 'c']);
    expect(agt.read('b.txt')).toBe('b\n');
  });
});
