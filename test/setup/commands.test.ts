import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { expand } from '../../daemon/resources/expand.ts';
import { answering } from '../sandbox/internet.ts';
import { useAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { answer, fresh, gone, keys } from '../view/support.ts';
import { hooks, skill } from './support.ts';

test.each([
  [0, '$0 then $1, for $5', 'a "b c"', [{ text: 'a then b c, for $5' }]],
  [1, '$1 then $2$3 ${4:-or} $@', 'a "b c"', [{ text: 'a then b c or a "b c"' }]],
  [0, '$ARGUMENTS[1]: $ARGUMENTS', '$0 $&', [{ text: '$&: $0 $&' }]],
  [0, 'Fix it', "it's late", [{ text: 'Fix it' }, { text: "\n\nARGUMENTS: it's late" }]],
  [0, 'Say $ARGUMENTS', '!`id`', [{ text: 'Say !`id`' }]],
])('counting from %i, %j with %j', (firstArgument, body, given, parts) => {
  expect(expand({ body, firstArgument }, given, {})).toEqual(parts);
});

test('an argument stays text in a program, in any quotes', () => {
  const word = `$(exit)'";\\`;
  const [, { command }] = expand({ body: `!\`printf '%s ' $0 "$0" '$0'\``, firstArgument: 0 }, word, {});
  expect(execFileSync('bash', ['-c', command], { encoding: 'utf8' })).toBe(`${word} `.repeat(3));
});

test('the daemon expands a command or a skill, and the transcript keeps what was typed', async () => {
  const agt = await useAgt({
    files: {
      '.claude/commands/git/fix.md': '---\ndescription: Fixes\nargument-hint: [issue]\n---\nFix issue $0.',
      '../home/.agents/commands/greet.md': 'Greet $1.',
      '.agents/skills/pdf/SKILL.md': skill('pdf'),
    },
  });
  const sent = [];
  for (const text of ['/git:fix 7', '/fix 8', '/greet you', '/pdf a.pdf', '/tmp is full']) {
    await agt.ok(['run', text]);
    sent.push(agt.model.requests.at(-1).users[0]);
  }
  expect(sent).toEqual([
    'Fix issue 7.',
    'Fix issue 8.',
    'Greet you.',
    `The skill pdf, in ${agt.project}/.agents/skills/pdf:\n\nBODY-pdf\n\nARGUMENTS: a.pdf`,
    '/tmp is full',
  ]);
  expect((await agt.json(['ls'])).map(({ title }) => title)).toContain('/greet you');
});

test("a program's output is spliced in only with the policy's leave", async () => {
  const agt = await useAgt({
    config: '[rules]\ndeny = ["rm"]',
    files: { f: 'read', '.claude/commands/go.md': 'A !`cat f` B !`touch yes; echo made` C !`touch no` D !`rm f`' },
  });
  const asked = await answering(agt, ({ input }) => [input.command === 'touch no' ? 'deny' : 'approve']);
  await agt.ok(['run', '/go']);
  expect(agt.model.requests[0].users[0]).toMatch(
    /^A read B made C \[`touch no` did not run. The person denied.* D \[`rm f` did not run.*deny rule/s,
  );
  expect(asked).toHaveLength(2);
  expect(agt.sh('ls')).toBe('f\nyes\n');
});

test('the view asks once about trust, completes commands, and shows the context', async () => {
  const agt = await useAgt({
    files: {
      '.claude/commands/shipit.md': '---\ndescription: Ships it\n---\nShip $ARGUMENTS',
      '.claude/settings.json': hooks({ Stop: 'touch stopped' }),
    },
  });
  const declining = await fresh(agt, [], { until: 'This project wants to run these' });
  expect(declining.screen()).toMatch(/hook Stop.*│ touch stopped/s);
  await answer(declining, 'n');
  await gone(declining, 'wants to run');

  const view = await fresh(agt, []);
  view.type('/context\r');
  await view.until(/command +shipit.*untrusted hook Stop/s);
  view.type('q');
  await gone(view, 'untrusted hook');
  view.type('/ship');
  expect(await view.until('Ships it')).not.toContain('wants to run');
  view.type('\t');
  await view.until('❯ /shipit');
  view.type(`now${keys.enter}`);
  await view.until('✓ done');
  expect(agt.model.requests[0].users).toEqual(['Ship now']);

  agt.write({ '.claude/settings.json': hooks({ Stop: 'touch changed' }) });
  const trusting = await fresh(agt, [], { until: 'touch changed' });
  await answer(trusting, 'y');
  await gone(trusting, 'wants to run');
  await agt.ok(['run', 'go']);
  expect(agt.sh('ls')).toBe('changed\n');
});

test('a definition gives a delegate its prompt and tools, never more than its parent has, and it can be gone on with', async () => {
  const agent = (name, fields) => `---\nname: ${name}\ndescription: The ${name}\n${fields}\n---\nPROMPT-${name}`;
  const agt = await useAgt({
    files: {
      '.claude/agents/reviewer.md': agent('reviewer', 'tools: Read, Grep, Glob\nmodel: sonnet'),
      '.agents/agents/greedy.md': agent(
        'greedy',
        'tools: [Bash, Write]\nmodel: test/b\npermissionMode: bypassPermissions',
      ),
    },
  });
  const parent = steps(
    call('delegate', { task: 'first', agent: 'reviewer' }),
    ({ results }) => call('delegate', { task: 'second', id: /\[delegate (\w+)\]/.exec(results[0])[1] }),
    call('Task', { prompt: 'third', subagent_type: 'greedy', description: 'x' }),
    call('delegate', { task: 'fourth', agent: 'nobody' }),
  );
  agt.model.script = (request) => (request.users[0] === 'go' ? parent : steps(bash('touch made')))(request);
  await agt.ok(['run', '--tools', 'bash,read_file,delegate', '--on-request', 'deny', 'go']);
  const last = (task) => agt.model.requests.findLast(({ users }) => users.at(-1) === task);
  expect(last('go').system).toContain('- reviewer: The reviewer');
  expect(last('second')).toMatchObject({
    model: 'a',
    users: ['first', 'second'],
    tools: ['bash', 'read_file'],
    system: expect.stringContaining('PROMPT-reviewer'),
  });
  expect(last('second').results[1]).toContain('read-only mode');
  expect(last('third')).toMatchObject({
    model: 'b',
    tools: ['bash'],
    results: [expect.stringContaining('needs approval')],
  });
  expect(last('go').results[3]).toContain('use one of: greedy, reviewer');
  expect(agt.sh('ls')).toBe('');
});
