// The released agt is left in the middle of its work, and `agt daemon restart` moves that work onto this build.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, inject, test, vi } from 'vitest';
import { CLI, createAgt, jsonLines } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { buildRelease } from './release.ts';

const yolo = ['--mode', 'yolo'];
/** A project for each task, so that none takes another's changes for its own. */
const projects = ['edit', 'undone', 'race', 'ask', 'job', 'other'];
const relay = ({ results }) => results.at(-1);

/** What the model does, by the latest `task:NAME` that it was sent. */
const tasks = {
  edit: steps(
    bash('export KEPT=yes; echo edited > notes.txt; echo new > added.txt; rm old.txt'),
    call('read_file', { path: 'notes.txt' }),
    bash('echo mistaken; false'),
    call('no_such_tool'),
    { text: 'Edited the marmalade notes.', reasoning: 'All went well.' },
  ),
  undone: steps(bash('echo undone > notes.txt')),
  race: steps(({ model }) => bash(`echo ${model} > notes.txt`)),
  ask: steps(bash('echo approved >> notes.txt')),
  job: steps(
    bash('echo start >> starts; echo before; until [ -e go-on ]; do sleep 0.05; done; echo after; (exit 7)', {
      timeout: 600,
    }),
    relay,
  ),
  delegate: steps(call('delegate', { task: 'task:answer' }), relay),
  answer: steps('The answer.'),
  limited: steps(bash('true'), bash('true')),
  refused: steps({ status: 400, body: { error: { message: 'Not today' } } }),
  shell: steps(bash('echo "kept: $KEPT"'), relay),
  keys: steps(
    bash('read -p "Name? " name; echo "hello $name"'),
    call('write_terminal', { input: 'Ada\n' }),
    call('read_terminal'),
    relay,
  ),
};
const script = (request) => {
  const words = request.users.join('\n').match(/(?<=task:)\w+/g) ?? [];
  return tasks[words.at(-1)](request);
};

let agt;
/** Options that run the released CLI. */
let released;
let contestants;
let daemonBefore;
let jsonBefore;
let diffsBefore;
let undoBefore;
let runBefore;

const finished = ['edit', 'undone', 'delegate', 'limited', 'refused'];
const notes = (project) => agt.read(`${project}/notes.txt`);
const exists = (path) => existsSync(join(agt.project, path));
const commandLineOf = (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8');
const resultsOf = async (id) => (await agt.log(id)).filter(({ type }) => type === 'tool_result');

const untilShown = (terminal, pattern, options) =>
  vi.waitFor(async () => expect(await agt.ok(['term', 'read', terminal], options)).toMatch(pattern), 60_000);

const runWithJson = async (options) =>
  jsonLines(await agt.ok(['run', '--json', ...yolo, 'task:limited'], { ...options, cwd: 'other' }));

async function leaveWorkBehind() {
  const start = (name, cwd, ...flags) => agt.run(['run', '-n', name, ...flags, `task:${name}`], { ...released, cwd });
  expect(await start('edit', 'edit', ...yolo)).toMatchObject({ code: 0 });
  expect(await start('undone', 'undone', ...yolo)).toMatchObject({ code: 0 });
  undoBefore = await agt.json(['undo', 'undone'], released);
  runBefore = await runWithJson(released);
  expect(await start('delegate', 'other', ...yolo)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('The answer.'),
  });
  expect(await start('limited', 'other', ...yolo, '--max-steps', '1')).toMatchObject({ code: 3 });
  expect(await start('refused', 'other')).toMatchObject({ code: 1 });

  const race = ['race', 'task:race', '-n', 'race', '-m', 'test/a', '-m', 'test/b', '--check', 'grep -qx b notes.txt'];
  contestants = await agt.json([...race, ...yolo], { ...released, cwd: 'race' });

  await agt.ok(['term', 'new', 'mine'], { ...released, cwd: 'other' });
  await agt.ok(['term', 'send', 'mine', 'MINE=41; echo "typed $MINE"\n'], released);
  await untilShown('mine', /^typed 41\n./m, released);

  await start('ask', 'ask', '-d', '--mode', 'ask');
  await agt.request();
  await start('job', 'job', '-d', ...yolo);
  await untilShown('job', /^before$/m, released);
  await agt.ok(['send', '-d', 'ask', 'A postscript'], released);
}

/** What each command that only reads prints with `--json`. */
async function readJson(options) {
  const ids = [...finished, ...contestants.map(({ id }) => id)];
  const commands = [
    ['ls', '--all'],
    ['pending'],
    ['term', 'ls'],
    ['term', 'read', 'mine'],
    ['compare', 'race'],
    ['search', 'marmalade'],
    ['wait', 'edit'],
    ['inspect', 'edit'],
    ['diff', 'edit'],
    ['models'],
    ...[...ids, 'ask', 'job'].map((id) => ['log', id]),
  ];
  const printed = {};
  for (const args of commands) {
    const text = await agt.ok([...args, '--json'], options);
    printed[args.join(' ')] = args[0] === 'log' ? jsonLines(text) : JSON.parse(text);
  }
  return printed;
}

const readDiffs = (options) =>
  Promise.all(['edit', ...contestants.map(({ id }) => id)].map((id) => agt.ok(['diff', id], options)));

beforeAll(async () => {
  released = { cli: await buildRelease(inject('release')) };
  const files = projects.flatMap((name) => ['notes', 'old'].map((file) => [`${name}/${file}.txt`, 'original\n']));
  agt = await createAgt({ script, files: Object.fromEntries(files) });
  const commit = 'git init -q; git add .; git -c user.name=Test -c user.email=test@example.com commit -qm Start';
  for (const cwd of projects) agt.sh(commit, { cwd });

  await leaveWorkBehind();
  daemonBefore = await agt.json(['daemon', 'status'], released);
  expect(commandLineOf(daemonBefore.pid)).toContain(dirname(released.cli));
  jsonBefore = await readJson(released);
  diffsBefore = await readDiffs(released);
  await agt.ok(['daemon', 'restart']);
});
afterAll(() => agt?.close());

// These two come first, since the rest change what they compare.
test("this build's daemon takes over the released pty host", async () => {
  const { pid, version, ...kept } = daemonBefore;
  const status = await agt.json(['daemon', 'status']);
  expect(status).toMatchObject({ ...kept, pid: expect.any(Number), version: expect.any(String) });
  expect(commandLineOf(status.pid)).toContain(join(dirname(CLI), 'daemon.js'));
  expect(commandLineOf(status.pty_host_pid)).toContain(dirname(released.cli));
});

test('released JSON keeps every key and value', async () => {
  const statuses = Object.fromEntries(jsonBefore['ls --all'].map(({ name, status }) => [name, status]));
  expect(statuses).toMatchObject({ edit: 'done', refused: 'failed', ask: 'waiting', job: 'running' });
  await agt.request();
  const jsonAfter = await readJson();
  // The restart resumes the unfinished runs, which counts as an update to them.
  const conversations = jsonBefore['ls --all'].map((row) =>
    ['ask', 'job'].includes(row.name) ? { ...row, updated: expect.toSatisfy((at) => at >= row.updated) } : row,
  );
  // Objects may gain keys. Arrays must keep their length and order.
  for (const [command, before] of Object.entries({ ...jsonBefore, 'ls --all': conversations })) {
    expect.soft({ [command]: jsonAfter[command] }).toMatchObject({ [command]: before });
  }
});

test('a new run prints the JSON that the same run printed in the release', async () => {
  const varying = ['id', 'at', 'call', 'conversation', 'provider_id'];
  const withAnyIds = (line) =>
    Object.fromEntries(
      Object.entries(line).map(([key, value]) => [key, varying.includes(key) ? expect.any(value.constructor) : value]),
    );
  expect(await runWithJson()).toMatchObject(runBefore.map(withAnyIds));
});

test('diff gives the same patches', async () => {
  expect(diffsBefore).toEqual(['+edited', '+a', '+b'].map((line) => expect.stringContaining(`\n${line}`)));
  expect(await readDiffs()).toEqual(diffsBefore);
});

test('the running command is rejoined, with all its output and its exit code, and ran once', async () => {
  agt.write({ 'job/go-on': '' });
  await agt.ok(['wait', 'job']);
  expect((await resultsOf('job')).map(({ text }) => text)).toEqual(['before\nafter\n[exit code 7]']);
  expect(agt.read('job/starts')).toBe('start\n');
});

test('the open approval can be given, and the message queued behind it is read', async () => {
  expect(notes('ask')).toBe('original\n');
  await agt.ok(['approve', jsonBefore.pending[0].id]);
  await agt.ok(['wait', 'ask']);
  expect(notes('ask')).toBe('original\napproved\n');
  expect(agt.model.requests.at(-1).users.at(-1)).toContain('A postscript');
});

test('undo and redo work on a released run', async () => {
  const state = () => [notes('edit'), exists('edit/added.txt'), exists('edit/old.txt')];
  await agt.ok(['undo', 'edit']);
  expect(state()).toEqual(['original\n', false, true]);
  await agt.ok(['redo', 'edit']);
  expect(state()).toEqual(['edited\n', true, false]);
});

test('redo puts back what the release undid', async () => {
  expect(notes('undone')).toBe('original\n');
  await agt.ok(['redo', 'undone']);
  expect(notes('undone')).toBe('undone\n');
  expect(await agt.json(['undo', 'undone'])).toMatchObject({ ...undoBefore, recall: expect.any(Number) });
});

test('a contestant of the race can be picked, and the pick undone', async () => {
  expect(notes('race')).toBe('original\n');
  await agt.ok(['pick', contestants.find(({ model }) => model === 'test/b').id]);
  expect(notes('race')).toBe('b\n');
  await agt.ok(['undo'], { cwd: 'race' });
  expect(notes('race')).toBe('original\n');
});

test('a fork retries a released run from the files that it began with', async () => {
  await agt.ok(['fork', 'edit', '-m', 'test/b']);
  const { id } = (await agt.json(['compare', 'edit'])).find(({ model }) => model === 'test/b');
  await agt.ok(['wait', id]);
  expect(await agt.ok(['diff', id])).toBe(diffsBefore[0]);
});

test('a run that a limit ended can be resumed', async () => {
  await agt.ok(['resume', 'limited']);
  expect(await resultsOf('limited')).toHaveLength(2);
});

test('a conversation goes on in the shell that the release opened', async () => {
  const shellsOf = (terminals) => terminals.map(({ pid }) => pid);
  const before = shellsOf(await agt.json(['term', 'ls']));
  expect(await agt.ok(['send', 'edit', 'task:shell'])).toBe('kept: yes\n[exit code 0]');
  expect(shellsOf(await agt.json(['term', 'ls']))).toEqual(before);
});

test.each([
  ['an old conversation', ['send', 'delegate']],
  ['a new conversation', ['run', ...yolo]],
])('the released host runs, types and reads for %s', async (_, command) => {
  expect(await agt.ok([...command, 'task:keys'], { cwd: 'other' })).toContain('hello Ada');
});

test("the person's own terminal takes keys and can be attached to", async () => {
  await agt.ok(['term', 'send', 'mine', 'echo "then $((MINE + 1))"\n']);
  await untilShown('mine', /^typed 41$.*^then 42$/ms);
  await agt.tty(['attach', 'mine']).until('then 42');
});

test('the model was sent no malformed transcript, and the host was never replaced', async () => {
  expect(agt.model.rejected).toEqual([]);
  expect((await agt.json(['daemon', 'status'])).pty_host_pid).toBe(daemonBefore.pty_host_pid);
});
