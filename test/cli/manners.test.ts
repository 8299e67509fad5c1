import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { commands } from '../../cli/commands/index.ts';
import { nameOf } from '../../cli/parse.ts';
import { createAgt, useAgt } from '../support/agt.ts';
import { bash, gate, steps } from '../support/model.ts';
import { start } from '../support/process.ts';

let agt = null;
beforeAll(async () => {
  agt = await createAgt();
});
afterAll(() => agt.close());

const echo = ({ users }) => JSON.stringify(users.at(-1));
const paths = commands
  .flatMap((command) => [
    [nameOf(command)],
    ...(command.subcommands ?? []).map((sub) => [nameOf(command), nameOf(sub)]),
  ])
  .filter(([name]) => name !== '$0');

test.each(paths.map((path) => path.join(' ')))('`agt %s --help` has an example', async (path) => {
  expect(await agt.ok([...path.split(' '), '--help'])).toMatch(/Examples:\n.*agt /);
});

test.each([
  [['sl'], 'Did you mean `agt ls`?'],
  [['daemon', 'restrat'], 'Did you mean `agt daemon restart`?'],
  [['fix the test'], 'agt run "fix the test"'],
  [['daemon'], 'Say which: start, stop'],
  [['run', '--mode', 'wild', 'go'], '"yolo"'],
  [['run', '--budget', 'lots', 'go'], '--budget takes a number above 0'],
  [['run', '--max-steps', '1.5', 'go'], 'whole number'],
  [['run', '--colour', 'go'], 'agt run --help'],
  [['run', '--tools', 'bsh', 'go'], 'Choose from: bash'],
  [['run', '-C', 'nowhere', 'go'], 'not a directory'],
  [['run', '-n', 'a:b', 'go'], 'cannot be a name'],
  [['run', ' '], 'The prompt is empty'],
  [['send', 'nobody', 'hi'], 'agt ls --all'],
  [['wait'], 'An argument is missing: agt wait <ids..>. See `agt wait --help`.'],
  [['term', 'send', 'x'], 'An argument is missing: agt term send <'],
  [['wait', 'x', '--timeout', ''], '--timeout takes a number from 0'],
  [['run', '-C', '', 'go'], '-C is empty'],
  [['kill', 'x'], 'Did you mean `agt stop`?'],
])('%j is bad usage, in a line or two', async (args, advice) => {
  const { code, stdout, stderr } = await agt.run(args);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toContain(advice);
  expect(stderr.trim().split('\n').length).toBeLessThanOrEqual(2);
});

test.each([
  [['fix', 'issue', '007'], 'fix issue 007'],
  [['- one\n- two'], '- one\n- two'],
  [['help'], 'help'],
  [['"quoted"'], '"quoted"'],
  [['--', '--json', 'is broken'], '--json is broken'],
])('the words %j arrive intact', async (words, prompt) => {
  agt.model.script = echo;
  expect(JSON.parse(await agt.ok(['run', ...words]))).toBe(prompt);
});

test('stdin is read only for a `-` or no prompt, and an unread pipe is noted', async () => {
  agt.model.script = echo;
  const input = 'piped\n';
  expect(await agt.ok(['run'], { input })).toBe('"piped"');
  expect(await agt.ok(['run', 'review', '-'], { input })).toBe('"review\\n\\npiped"');
  const piped = start(['sh', '-c', 'echo piped | agt run alone 2>&1'], { cwd: agt.project, env: agt.env });
  expect((await piped.done).stdout).toMatch(/^Stdin was not read.*\n"alone"\n/);
  expect(await agt.run(['run'], { input: 'x'.repeat(4 * 1024 * 1024 + 1) })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('4 MB'),
  });
});

test('a table fits the window, in colour unless NO_COLOR is set', async () => {
  agt.model.script = () => '日本語 '.repeat(40);
  await agt.ok(['run', 'a long task '.repeat(20)]);
  const [coloured, plain] = [{}, { NO_COLOR: '1' }].map((env) => agt.tty(['ls'], { cols: 70, rows: 60, env }));
  await Promise.all([coloured.exited, plain.exited]);
  expect(plain.screen().split('\n')).toHaveLength((await agt.json(['ls'])).length + 1);
  expect(plain.screen()).toMatch(/a long.*… +done .*日本語.*…/);
  expect(coloured.raw).toContain('\x1b[32mdone');
  expect(plain.raw).not.toContain('\x1b[');
});

test('control characters are shown and never obeyed', async () => {
  const hostile = 'a\x1b]0;title\x07b\u202ec\x9bd';
  const { id } = await agt.perform([{ text: hostile, ...bash(`: '${hostile}'`) }, hostile]);
  for (const args of [
    ['log', id],
    ['log', id, '--markdown'],
    ['log', id, '--json'],
    ['ls'],
    ['search', 'title'],
    ['inspect', id],
    ['send', id, 'again'],
  ]) {
    const { stdout, stderr } = await agt.run(args);
    expect(stdout, args.join(' ')).toContain('title');
    expect(stdout + stderr, args.join(' ')).not.toMatch(/[\x1b\x07\x9b\u202e]/);
  }
  expect((await agt.log(id))[1].text).toBe(hostile);
});

test('`| head` ends a command quietly', async () => {
  const { id } = await agt.perform(['line\n'.repeat(100_000)]);
  expect(agt.sh(`set -o pipefail; { agt log ${id} | head -1; } 2>&1`)).toBe('> go\n');
});

test('`log -f` follows to the end of the run, and --markdown fences what it quotes', async () => {
  const later = gate();
  agt.model.script = steps(bash("echo '```'"), () => later.opened.then(() => 'The end.'));
  const id = await agt.ok(['run', '-d', '--mode', 'yolo', 'a task']);
  const following = agt.start(['log', '-f', id]);
  await following.until('[exit code 0]');
  later.open();
  expect((await following.done).stdout).toBe(`${await agt.ok(['log', id])}\n`);
  expect(await agt.ok(['log', id, '--markdown'])).toMatch(
    /^# a task\n[\s\S]*````text\n```\n\[exit code 0\]\n````\n\nThe end\.$/,
  );
});

test('any typed text is a valid search', async () => {
  const { id } = await agt.perform(['Zebras call foo.bar("x") AND café']);
  for (const text of ['zebras', 'foo.bar("x")', 'AND zebras', 'cafe zebras', 'zebras * "']) {
    expect(await agt.json(['search', text]), text).toMatchObject([{ conversation: id, type: 'assistant' }]);
  }
  for (const text of ['"', 'zebras NOT okapi', 'text:', '(', '^NEAR(a'])
    expect(await agt.json(['search', text]), text).toEqual([]);
});

test('the demo fixes a test, ends with a race, and leaves nothing behind', async () => {
  const fresh = await useAgt();
  const { code, stdout, stderr } = await fresh.run(['demo'], { env: { TMPDIR: fresh.project } });
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/The model is scripted[\s\S]*✗ three pens[\s\S]*✓ three pens[\s\S]*agt race/);
  expect(stdout).toMatch(/Fixed\.[\s\S]*scripted\/hasty/);
  expect(readdirSync(fresh.project)).toEqual([]);
});
