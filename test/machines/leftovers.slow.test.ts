import { describe, expect, test } from 'vitest';
import { dropLink, hasEngine, withMachine } from './support.ts';

test.skipIf(!hasEngine)(
  "the person's ! sees a container's latest files at the original's path, and writes to them",
  async () => {
    const agt = await withMachine();
    agt.sh('git config user.name Tester');
    const [author] = await agt.work(['git init -q build/own; git -C build/own config user.name']);
    expect(author).toContain('Tester');
    const conversation = await agt.idOf();
    agt.inContainer(conversation, 'echo late > a.txt');
    const daemon = await agt.connect();
    const command = `cat ${agt.project}/a.txt; echo mine > b.txt`;
    const { address } = await daemon.call('shell.start', {
      conversation,
      command,
      size: { cols: 80, rows: 24 },
      caller: agt.caller(),
    });
    expect(await daemon.call('shell.finish', { terminal: address })).toEqual({ output: 'late', exit_code: 0 });
    daemon.close();
    expect(agt.inContainer(conversation, 'cat b.txt')).toBe('mine\n');
  },
);

describe.skipIf(!hasEngine)('what a pick leaves in a container (needs an engine, or bubblewrap)', () => {
  test('is kept by rm: a secret, ignored work, and what came too late', async () => {
    const agt = await withMachine();
    agt.sh('echo mine > .env');
    await agt.work([
      'echo 2 > a.txt; echo own | tee .env > notes.local; git worktree add -q build/w; echo 3 > build/w/a.txt; echo built > build/out',
    ]);
    const id = await agt.idOf();
    agt.shadowEngine('exit 1');
    await dropLink(agt, id);
    agt.inContainer(id, 'echo late > late');
    for (const args of [
      ['diff', 'c'],
      ['pick', 'c', '--branch', 'work'],
      ['pick', 'c'],
    ]) {
      expect(await agt.run(args)).toMatchObject({ code: 0, stderr: expect.stringContaining('last checkpoint') });
    }
    agt.shadowEngine();
    await expect.poll(async () => (await agt.run(['rm', 'c'])).code).toBe(0);
    const kept = (await agt.json(['recall'])).find(({ removed }) => removed === id);
    await agt.ok(['recall', String(kept.id), '--to', `${agt.root}/kept`]);
    expect(agt.sh(`cd ${agt.root}/kept; grep -r . | LC_ALL=C sort`).trim()).toBe(
      '.env:own\nbuild/w/a.txt:3\nlate:late\nnotes.local:own',
    );
  });
});
