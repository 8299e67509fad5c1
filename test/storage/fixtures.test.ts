// Databases written by released versions. Every later version must open each of them whole.
import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { migrations } from '../../storage/migrations.ts';
import { CHECKOUT, useAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';

const FIXTURES = join(CHECKOUT, 'test/storage/fixtures');
const versions = readdirSync(FIXTURES).flatMap((name) => /^(\d+)\.db$/.exec(name)?.[1] ?? []);

/** All that the commands show of a database. */
async function contentsOf(agt) {
  const conversations = await agt.json(['ls', '--all']);
  return {
    conversations,
    transcripts: await Promise.all(conversations.map(({ id }) => agt.log(id))),
    pending: await agt.json(['pending']),
    rules: await agt.json(['rules', 'ls', '--all']),
    matches: await agt.json(['search', 'café']),
  };
}

async function open(version, prepare = () => {}) {
  const agt = await useAgt();
  copyFileSync(join(FIXTURES, `${version}.db`), agt.paths.database);
  prepare(agt);
  return agt;
}

test.each(versions)('a database of format %s opens whole', async (version) => {
  const expected = JSON.parse(readFileSync(join(FIXTURES, `${version}.json`), 'utf8'));
  expect(await contentsOf(await open(version))).toMatchObject(expected);
});

test.each(versions)(
  'an interrupted run of format %s goes on, with its approval, its queue and its exports',
  async (version) => {
    const agt = await open(version, ({ paths, project }) => {
      const database = new Database(paths.database);
      database.prepare("UPDATE conversations SET workspace = ? WHERE name = 'unfinished'").run(project);
      database.close();
    });
    agt.model.script = ({ results, users }) => `${results.at(-1)} / ${users.at(-1)}`;
    expect(await agt.ok(['resume', 'unfinished', '--mode', 'yolo'])).toMatch(
      /^blue\n\[exit code 0\] \/ .*a queued message/s,
    );
  },
);

test('the present format has a fixture (WRITE_FIXTURE=1 writes it)', async () => {
  const stem = join(FIXTURES, `${migrations.length}`);
  if (process.env.WRITE_FIXTURE) await writeFixture(stem);
  expect(existsSync(`${stem}.db`)).toBe(true);
});

async function writeFixture(stem) {
  const agt = await useAgt({
    files: { 'menu.txt': 'tea\n' },
    config: '[models."test/a"]\ninput_price = 1\noutput_price = 2',
  });
  const work = steps(
    { text: 'Reading.', reasoning: 'Look first.', ...call('read_file', { path: 'menu.txt' }) },
    call('edit_file', { path: 'menu.txt', old: 'tea', new: 'café 日本語' }),
    call('delegate', { task: 'check it' }),
    'The menu has café now.',
  );
  agt.model.script = (request) =>
    request.users[0] === 'check it' || request.tools.length === 0 ? 'Checked.' : work(request);
  await agt.ok(['run', '-n', 'finished', '--mode', 'yolo', '--effort', 'low', '--budget', '5', 'put café on the menu']);
  agt.model.script = steps('Another way.');
  await agt.ok(['wait', await agt.ok(['fork', 'finished', '-m', 'test/a'])]);
  await agt.ok(['send', 'finished', 'thanks']);
  await (await agt.connect()).call('conversation.compact', { conversation: 'finished', caller: agt.caller() });

  agt.model.script = () => ({ status: 400, body: { error: { message: 'not today' } } });
  await agt.run(['run', '-n', 'failed', 'try']);

  agt.model.script = steps(bash('export COLOUR=blue'), bash('touch made'), bash('echo $COLOUR | tee colour'));
  await agt.ok(['run', '-d', '-n', 'unfinished', 'paint it']);
  for (const command of ['export', 'touch']) {
    const { id } = await agt.request(({ input }) => input.command.startsWith(command));
    await agt.ok(['approve', '--always', id]);
  }
  await agt.request(({ input }) => input.command.startsWith('echo'));
  await agt.ok(['send', '-d', 'unfinished', 'a queued message']);
  await agt.ok(['daemon', 'stop', '--all']);

  // Copied first, because showing an answer marks it as read.
  copyFileSync(agt.paths.database, `${stem}.db`);
  writeFileSync(`${stem}.json`, `${JSON.stringify(await contentsOf(agt), null, 2)}\n`);
}
