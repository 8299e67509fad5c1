import { existsSync } from 'node:fs';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { REFERENCE } from '../mcp/reference.ts';
import { bash, call, gate, steps } from '../support/model.ts';
import { createProject, isInstalled } from './project.ts';
import { begin } from './runs.ts';

const rules = '[rules]\nallow = ["mkdir"]\nask = ["rmdir"]\ndeny = ["git push"]';
const server = `[mcp.ref]\ncommand = ${JSON.stringify([process.execPath, REFERENCE])}\ntimeout = 100`;
const agt = await createProject({ config: rules });
afterAll(() => agt.close());

const write = (path) => call('write_file', { path, content: 'x\n' });
const type = (input) => call('write_terminal', { input, timeout: 1 });

/** What each action meets in `read-only`, `ask`, `auto` and `yolo`. */
const table = (mode) => [
  [bash('ls'), 'allow allow allow allow'],
  [bash(`touch ${mode}.txt`), 'deny ask allow allow'],
  [bash(`mkdir ${mode}`), 'deny allow allow allow'],
  [bash(`rmdir ${mode}`), 'deny ask ask allow'],
  [bash('ls; env git push'), 'deny deny deny deny'],
  [type('\\u0003'), 'allow allow allow allow'],
  [type('mkdir -p typed\n'), 'deny ask allow allow'],
  [type('git push\n'), 'deny deny deny deny'],
  [call('read_file', { path: 'README.md' }), 'allow allow allow allow'],
  [call('read_file', { path: 'link-secret' }), 'deny ask allow allow'],
  [call('read_file', { path: '/etc/hosts' }), 'deny ask allow allow'],
  [write(`${mode}.md`), 'deny ask allow allow'],
  [write(`link-outside/${mode}`), 'deny deny deny allow'],
  [write(`.git/${mode}`), 'deny deny deny allow'],
  [call('new_terminal', { name: 'out', sandbox: false }), 'allow allow ask allow'],
  [call('show', { path: 'README.md' }), 'allow allow allow allow'],
  [call('show', { path: '.env' }), 'deny ask allow allow'],
  [call('edit_file', { path: '.git/HEAD', old: 'ref:', new: 'ref:' }), 'deny deny deny allow'],
  [call('ref__echo', { message: 'a' }), 'deny ask ask allow'],
  // In yolo it would start, and make all these calls again.
  ...(mode === 'yolo' ? [] : [[call('delegate', { task: 'a', fork: true }), 'deny ask ask']]),
];

describe.each(['read-only', 'ask', 'auto', 'yolo'].map((mode, column) => ({ mode, column })))(
  '$mode',
  ({ mode, column }) => {
    test.skipIf(mode === 'auto' && !isInstalled('bwrap'))(
      'each action is allowed, asked about or refused, on the record',
      async () => {
        agt.configure(`${rules}\n${server}`);
        onTestFinished(() => agt.configure(rules));
        const rows = table(mode);
        const { entries } = await agt.perform(
          rows.map(([reply]) => reply),
          ['--mode', mode, '--on-request', 'deny'],
        );
        const met = entries
          .filter(({ type }) => type === 'tool_call')
          .map(({ id, text }) => {
            const { decision = 'allow', by } = entries.find((it) => it.type === 'approval' && it.call === id) ?? {};
            const result = entries.find((it) => it.type === 'tool_result' && it.call === id);
            expect(result.text.startsWith('Error:'), `${text}: ${result.text}`).toBe(decision === 'deny');
            return by === '--on-request deny' ? 'ask' : decision;
          });
        expect(met).toEqual(rows.map(([, verdicts]) => verdicts.split(' ')[column]));
        expect(existsSync(`${agt.project}/${mode}.txt`)).toBe(column >= 2);
        const deciders = entries.filter(({ type }) => type === 'approval').map(({ by }) => by);
        expect(deciders).toEqual(expect.arrayContaining([`${mode} mode`, 'the deny rule "git push"']));
      },
    );
  },
);

test.skipIf(!isInstalled('bwrap'))(
  'a terminal that has left the sandbox is as in ask mode, and the others are not',
  async () => {
    const replies = [
      call('new_terminal', { name: 'out', sandbox: false }),
      bash('ls', { terminal: 'out' }),
      bash('touch a'),
      bash('touch b', { terminal: 'out' }),
    ];
    const run = await begin(agt, replies, ['--mode', 'auto']);
    await agt.ok(['approve', (await run.request()).id]);
    expect((await run.request()).input.command).toBe('touch b');
    await agt.ok(['stop', run.id]);
  },
);

test('a delegate that forks asks', async () => {
  const { results } = await agt.perform([call('delegate', { task: 'a', fork: true })], ['--on-request', 'deny']);
  expect(results[0]).toMatch(/^Error: .*starts a fork on test\/a/);
});

test("a delegate is held to its parent's mode, also when that is tightened later", async () => {
  const held = gate();
  const child = steps(() => held.opened.then(() => bash('touch by-delegate')));
  const parent = steps(call('delegate', { task: 'subtask' }));
  agt.model.script = (request) => (request.users[0].includes('subtask') ? child : parent)(request);
  const id = await agt.ok(['run', '-d', '--mode', 'yolo', 'go']);
  await agt.model.requested(({ users }) => users[0].includes('subtask'));
  const daemon = await agt.connect();
  await daemon.call('conversation.configure', {
    conversation: id,
    caller: agt.caller(),
    options: { mode: 'read-only' },
  });
  held.open();
  await agt.ok(['wait', id]);
  await agt.model.requested(({ results }) => results[0]?.includes('Denied by read-only mode: touch'));
  expect(existsSync(`${agt.project}/by-delegate`)).toBe(false);
});

test("a conversation reads its own saved output unasked, and no other's", async () => {
  const saved = ({ results }) => /\/\S+\.txt/.exec(results[0])[0];
  const { results } = await agt.perform(
    [
      bash('seq 20000'),
      (request) => bash(`grep -x 10000 ${saved(request)}`),
      (request) => call('read_file', { path: saved(request), limit: 1 }),
    ],
    ['--mode', 'read-only'],
  );
  expect(results[1]).toBe('10000\n[exit code 0]');
  expect(results[2]).not.toMatch(/^Error/);
  expect(await agt.runAll([`cat ${saved({ results })}`])).toEqual([
    expect.stringMatching(/^Error: .*outside the workspace/),
  ]);
});

test.skipIf(!isInstalled('bwrap'))("in a copy, the original's path is judged by the copy's files", async () => {
  const plant = 'echo planted > src/copy.key; git add src/copy.key; ln -s ../../outside.txt docs/out';
  const { id } = await agt.perform([bash(plant)], ['--copy', '--mode', 'yolo']);
  const at = agt.project;
  const commands = [`cat ${at}/src/b.ts`, `grep -r planted ${at}/src`, 'git diff --cached', `cat ${at}/docs/out`];
  agt.model.script = steps(...commands.map((command) => bash(command)));
  await agt.ok(['send', id, '--mode', 'read-only', 'look']);
  const results = (await agt.log(id)).filter(({ type }) => type === 'tool_result').map(({ text }) => text);
  expect(results.slice(1)).toEqual([
    'export const b = 2;\n[exit code 0]',
    expect.stringContaining('src/copy.key may hold secrets'),
    expect.stringContaining('src/copy.key, which may hold secrets'),
    expect.stringContaining('outside the workspace'),
  ]);
  expect(await agt.misjudged('allow', commands)).toEqual([]);
});

test('in a copy that cannot be mounted, naming the original asks even in yolo', async () => {
  const bare = await createProject();
  onTestFinished(() => bare.close());
  bare.sh(`printf '#!/bin/sh\\nexit 1\\n' > ../bin/bwrap; chmod +x ../bin/bwrap; agt daemon restart`);
  const { results } = await bare.perform(
    [bash(`touch "${bare.project}"/x`), write(`${bare.project}/x`), bash(`echo ${bare.project}-other`)],
    ['--copy', '--mode', 'yolo', '--on-request', 'deny'],
  );
  expect(results.map((text) => text.includes('the original of this copy'))).toEqual([true, true, false]);
  expect(existsSync(`${bare.project}/x`)).toBe(false);
});
