import { expect, test } from 'vitest';
import { SCRIPTED, withAgent } from './support.ts';

test('in auto, what would show a secret file asks, and what only uses one runs', async () => {
  const agt = await withAgent({ files: { '.env': 'TOKEN=Aa1Bb2Cc3\n', '.env.example': 'TOKEN=\n', 'src/a': 'a\n' } });
  const showing = ['ask grep -rn TOKEN .', 'ask cd src && awk 1 ../.en*', 'ask echo $(cat .env)', 'read .env'];
  const using = [
    ...['. ./.env', 'export $(grep -v "^#" .env)', 'node --env-file=.env -e 1', 'ls -l .env', 'cat .env.example'],
    ...['grep -r TOKEN . --exclude=.env', 'sed -i s/x/y/ .env', 'cp .env.example .env'],
  ].map((command) => `ask ${command}`);
  await agt.ok(agt.args('auto', `do ${[...showing, ...using].join(' | ')}`, '-d'));
  let last;
  for (const _ of showing) {
    last = await agt.request(({ id }) => id !== last?.id);
    expect(last.reason).toContain('it would show .env');
    await agt.ok(['approve', last.id]);
  }
  await agt.ok(['wait', 'c']);
  expect(await agt.results()).toHaveLength(showing.length + using.length);
});

test.each(['auto', 'read-only'])('in %s a tracked file under a Read rule is hidden, also from a diff', async (mode) => {
  const agt = await withAgent({
    files: { 'notes/p.txt': 'dear diary\n', 'a [1].txt': 'dear diary\n', 'open.txt': 'open\n' },
  });
  agt.write({ '.claude/settings.json': '{"permissions":{"deny":["Read(./notes/**)","Read(./a *.txt)"]}}' });
  agt.sh('git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm a; echo more >>open.txt');
  await agt.ok(agt.args(mode, 'do run grep -r dear notes a*; git diff -- notes open.txt; git diff; git show'));
  const [output] = await agt.results();
  expect(output).toContain('+more');
  expect(output).not.toContain('diary');
});

test('a call that the agent drops after its hook is shown once, as not run', async () => {
  const agt = await withAgent({ config: `[agents.codex]\ncommand = ${JSON.stringify(SCRIPTED)}` });
  const orders = 'do hooked forbidden ls -a | hooked . cat a.txt | hooked forbidden ls -l';
  const { stderr } = await agt.run(['run', '-n', 'c', '-m', 'agent/codex', '--mode', 'read-only', orders]);
  const notRun = expect.stringContaining('The agent did not run it');
  expect(await agt.results()).toEqual([notRun, 'a\n', notRun]);
  expect(stderr.match(/\$ ls -\w/g)).toEqual(['$ ls -a', '$ ls -l']);
});
