import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { call } from '../support/model.ts';

test('trust holds in the worktrees that the repository lists, for what is the same there', async () => {
  const hooks = { PreToolUse: [{ matcher: 'Write', hooks: [{ type: 'command', command: 'sh guard.sh' }] }] };
  const agt = await useAgt({
    files: { '.claude/settings.json': JSON.stringify({ hooks }), 'guard.sh': 'echo guarded >&2; exit 2' },
  });
  agt.sh(`git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm start
    for tree in .claude/worktrees/in ../beside ../changed; do git worktree add -q $tree; done
    echo true >../changed/guard.sh; cp -r ../beside ../forged`);
  await agt.ok(['trust', '--yes']);
  const writeIn = async (tree) => {
    const args = ['--mode', 'ask', '--allow', 'Write', '--on-request', 'deny'];
    const cwd = join(agt.project, tree);
    const { results } = await agt.perform([call('write_file', { path: 'new', content: 'x' })], args, { cwd });
    return results[0];
  };
  expect(await writeIn('.claude/worktrees/in')).toContain('guarded');
  expect(await writeIn('../beside')).toContain('guarded');
  expect(await writeIn('../changed')).toContain('Denied');
  expect(await writeIn('../forged')).toContain('Created');

  await agt.ok(['trust', '--yes'], { cwd: join(agt.project, '../beside') });
  await agt.ok(['trust', '--revoke']);
  expect(await writeIn('../beside')).toContain('Created');
});
