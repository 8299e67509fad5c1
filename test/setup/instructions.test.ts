import { expect, test } from 'vitest';
import { GIT_INIT } from '../sandbox/support.ts';
import { useAgt } from '../support/agt.ts';
import { bash, call } from '../support/model.ts';
import { noticesIn } from './support.ts';

const rulesIn = (text) => text.match(/RULE-[\w-]+/g) ?? [];

test("the person's instructions come first, then the project's from its root down, with imports, each once", async () => {
  const agt = await useAgt({
    files: {
      '../home/.codex/AGENTS.md': 'RULE-codex @~/style.md',
      '../home/style.md': 'RULE-style',
      '../home/.claude/CLAUDE.md': 'RULE-claude',
      'AGENTS.md':
        'RULE-root. See @docs/my\\ notes.md, and ask @someone. Not `@docs/code.md`.\n```\n@docs/code.md\n```',
      'CLAUDE.md': 'RULE-displaced',
      'docs/my notes.md': 'RULE-notes @../AGENTS.md',
      'docs/code.md': 'RULE-code',
      'app/CLAUDE.md': Buffer.from('\ufeffRULE-app\r\n@../AGENTS.md\r\n', 'utf16le'),
      'other/AGENTS.md': 'RULE-other',
    },
  });
  agt.sh(GIT_INIT);
  await agt.ok(['run', '--instructions', 'RULE-flag', 'go'], { cwd: 'app' });
  expect(rulesIn(agt.model.requests[0].system).join(' ')).toBe(
    'RULE-codex RULE-style RULE-root RULE-notes RULE-app RULE-flag',
  );
});

test('no link or import sends a file from outside the project, or a secret one', async () => {
  const agt = await useAgt({
    config: '[sandbox]\nhidden = ["private"]',
    files: {
      'AGENTS.md': 'RULE-root @../home/a.md @~/a.md @link.md @.env @env.md @.git/config @private/a.md',
      '../home/a.md': 'RULE-outside',
      '.env': 'RULE-secret',
      'private/a.md': 'RULE-hidden',
    },
  });
  agt.sh(
    `${GIT_INIT}; git config a.b RULE-git; ln -s ../home/a.md link.md; ln -s .env env.md; mkdir sub; ln -s ../../home/a.md sub/AGENTS.md`,
  );
  const { entries } = await agt.perform([bash('ls sub/')]);
  expect(rulesIn(agt.model.requests.at(-1).raw)).toEqual(['RULE-root']);
  expect(noticesIn(entries, 'setup')).toEqual([
    expect.stringMatching(/a\.md is skipped: it leads outside the project.*6 more/),
  ]);
});

test("a directory's instructions are given when a tool first touches it", async () => {
  const files = {
    'a/AGENTS.md': 'RULE-a',
    'a/b/CLAUDE.md': 'RULE-b',
    'a/b/f': '',
    'c/AGENTS.md': 'RULE-c',
    'node_modules/d/AGENTS.md': 'RULE-d',
  };
  const agt = await useAgt({ files });
  const read = call('read_file', { path: 'a/b/f' });
  await agt.perform([bash('ls'), read, read, bash('ls node_modules/d/; cd c')]);
  expect(agt.model.requests.map(({ raw }) => rulesIn(raw).join(' '))).toEqual([
    '',
    '',
    'RULE-a RULE-b',
    'RULE-a RULE-b',
    'RULE-a RULE-b RULE-c',
  ]);
});
