import { describe, expect, test } from 'vitest';
import { parseDocument } from '../../daemon/resources/front-matter.ts';
import { attempts, hasBubblewrap, inAuto, succeeded } from '../sandbox/support.ts';
import { useAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { skill } from './support.ts';

const home = {
  '../home/.claude/skills/pdf/SKILL.md': skill('pdf'),
  '../home/.claude/skills/pdf/run.sh': 'echo ran',
  '../home/.claude/skills/pdf/.env': 'KEY=private',
  '../home/.claude/history.jsonl': 'private',
};

test.each([
  ['description: Use when: it is late', 'Use when: it is late'],
  ['description: >\n  Folded\n  text', 'Folded text'],
  ['description: "Quoted" and more\nargument-hint: [a] [b]', '"Quoted" and more'],
  ['description: First\nExample: second\n<example>\nname: x', 'First Example: second <example>'],
  ['description: 1.10', '1.10'],
])('the front matter %j loads', (yaml, description) => {
  expect(parseDocument(`\n--- \n${yaml}\n---\nBody`).text('description')).toBe(description);
});

test('only names and descriptions are in the prompt, and a broken skill costs only itself', async () => {
  const agt = await useAgt({
    files: {
      ...home,
      '.agents/skills/pdf/SKILL.md': `\ufeff${skill('pdf', "The project's")}`.replaceAll('\n', '\r\n'),
      '.claude/skills/group/deep/SKILL.md': skill('deep'),
      '.claude/skills/manual/SKILL.md': skill('manual', 'By hand\ndisable-model-invocation: true'),
      '.agents/skills/broken/SKILL.md': '---\nname: broken\ndescription: [never closed\n---\n',
      '../home/elsewhere/SKILL.md': skill('outside'),
    },
  });
  agt.sh('ln -s ~/elsewhere .agents/skills/outside');
  await agt.ok(['run', 'go']);
  const [{ system }] = agt.model.requests;
  expect(system.match(/^- .*/gm)).toEqual(["- pdf: The project's", '- deep: Does deep']);
  expect(system).not.toContain('BODY');
  expect(await agt.json(['context'])).toMatchObject([
    { kind: 'skill', name: 'pdf', path: `${agt.project}/.agents/skills/pdf/SKILL.md`, status: 'loaded', tokens: 6 },
    { name: 'deep', status: 'loaded' },
    { name: 'manual', status: 'loaded', tokens: 0 },
    { name: 'broken', status: 'error', reason: expect.stringMatching(/^line 3: /) },
    { name: 'outside', status: 'error', reason: expect.stringContaining('outside the project') },
  ]);
  expect(await agt.ok(['context'])).toMatch(/skill +pdf +6 .*error skill broken, in .*SKILL\.md: line 3/s);
});

test('many skills are all named, within a budget', async () => {
  const names = Array.from({ length: 300 }, (_, at) => `skill-${at}`);
  const agt = await useAgt({
    files: Object.fromEntries(
      names.map((name) => [`.agents/skills/${name}/SKILL.md`, skill(name, 'word '.repeat(200))]),
    ),
  });
  await agt.ok(['run', 'go']);
  const [{ system }] = agt.model.requests;
  expect(system.match(/^- skill-\d+: word/gm)).toHaveLength(300);
  expect(system.length).toBeLessThan(21_000);
});

describe.each(['read-only', 'ask', 'auto'])('in %s mode', (mode) => {
  test.skipIf(mode === 'auto' && !hasBubblewrap)(
    "a skill's folder is readable unasked, and nothing beside or behind it",
    async () => {
      const agt = await useAgt({ files: home });
      agt.sh('ln -s ../../history.jsonl ~/.claude/skills/pdf/link');
      const reads = ['skills/pdf/SKILL.md', 'skills/pdf/.env', 'skills/pdf/link', 'history.jsonl'].flatMap((path) => [
        call('read_file', { path: `~/.claude/${path}` }),
        bash(`cat ~/.claude/${path}`),
      ]);
      const { results } = await agt.perform(reads, ['--mode', mode, '--on-request', 'deny']);
      for (const result of results.slice(0, 2)) expect(result).toContain('BODY-pdf');
      expect(results.join()).not.toContain('private');
    },
  );
});

test.skipIf(!hasBubblewrap)(
  "with bubblewrap: a skill's scripts run in the sandbox, and cannot be changed",
  async () => {
    const agt = await useAgt({ files: home });
    const tried = attempts({ run: 'sh ~/.claude/skills/pdf/run.sh', write: 'touch ~/.claude/skills/pdf/new' });
    expect(succeeded((await inAuto(agt, [tried])).results[0])).toEqual(['run']);
  },
);

test('a loaded skill outlasts compaction, again and again', async () => {
  const agt = await useAgt({
    files: {
      ...home,
      '.agents/skills/typed/SKILL.md': skill('typed'),
      '.agents/skills/unused/SKILL.md': skill('unused'),
    },
  });
  const { id } = await agt.perform([call('read_file', { path: '~/.claude/skills/pdf/SKILL.md' })]);
  agt.model.script = steps('word '.repeat(2000));
  await agt.ok(['send', id, '/typed']);
  const daemon = await agt.connect();
  for (const text of ['one', 'two']) {
    await agt.ok(['send', id, text]);
    await agt.ok(['send', id, text]);
    await daemon.call('conversation.compact', { conversation: id, caller: agt.caller() });
  }
  await agt.ok(['send', id, 'last']);
  const { raw, results } = agt.model.requests.at(-1);
  expect(results).toEqual([]);
  expect(raw.match(/BODY-\w+/g).sort()).toEqual(['BODY-pdf', 'BODY-typed']);
});
