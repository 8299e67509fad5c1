// Ignored files come back, and go nowhere else.
import { closeSync, openSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { COMMIT, reached, release, shareAgt, tool } from './support.ts';

const project = shareAgt();
const SETUP = `printf '.env\\n*.db\\n*.o\\nprivate/\\ndist/\\n' > .gitignore; echo 1 > a; ${COMMIT}
  echo KEY=real > .env; chmod 600 .env; mkdir data private dist; echo rows > data/dev.db; touch -d 2020-01-01 data/dev.db
  echo real > private/key; echo built > dist/app`;

test('after git clean, with their modes and times, and a deleted ignored directory is named', async () => {
  const p = project(`${SETUP}; for n in $(seq 1100); do : > $n.o; done`);
  await p.work('git clean -fdxq');
  expect(await p.ok('diff')).toBe('');
  const { stderr } = await p.run('undo');
  expect(stderr).toMatch(/cannot come back.*\n {2}dist\/\n {2}private\//);
  expect(p.files()).toMatchObject({ '.env': 'KEY=real\n', 'data/dev.db': 'rows\n' });
  expect(statSync(`${p.path}/.env`).mode & 0o777).toBe(0o600);
  expect(statSync(`${p.path}/data/dev.db`).mtime.getFullYear()).toBe(2020);
});

test("after a file tool's or a command's write, around the person's own, and into no diff or branch", async () => {
  const p = project(`${SETUP}; echo >> .env`);
  const before = p.files();
  const writes = ['private/key', 'private/new'].map((path) => tool('write_file', { path, content: 'agent-secret' }));
  const commands = 'sed -i s/real/agent-secret/ .env; rm data/dev.db; echo 2 > a\necho fresh > data/dev.db; touch x.o';
  const id = await p.work(`${writes.join('\n')}\n${commands}`);
  p.sh('printf "\\nMINE=1\\n" >> .env');
  const after = p.files();
  await p.ok('pick', id, '--branch', 'work');
  expect((await p.ok('diff')) + p.sh('git log -p --format= work')).not.toMatch(/secret|fresh/);

  await p.ok('undo');
  expect(p.files()).toEqual({ ...before, '.env': 'KEY=real\n\n\nMINE=1\n', 'x.o': '' });
  await p.ok('redo');
  expect(p.files()).toEqual(after);
  await p.ok('rewind', '--only', 'files');
  expect(p.read('private/key')).toBe('real\n');
});

test("one that an undo restores does not enter another run's diff", async () => {
  const p = project(SETUP);
  const careless = await p.work('rm .env; echo x > data/dev.db');
  const other = await p.startUntilHeld('hold beside\necho leak >> .env; echo leak >> data/dev.db');
  await p.ok('undo', careless);
  release('beside');
  await p.ok('wait', other);
  expect(await p.ok('diff', other)).toBe('');
});

test('one that is open or has been rewritten blocks nothing, and comes back by force', async () => {
  const p = project(SETUP);
  await p.work('echo ruined | tee .env data/dev.db; echo 2 > a');
  p.sh('echo rewritten > .env');
  const held = openSync(`${p.path}/data/dev.db`, 'r');
  const { files, doubts } = await p.json('undo').finally(() => closeSync(held));
  expect(files).toEqual(['a']);
  expect(doubts.map(({ path, reason }) => [path, reason])).toEqual([
    ['.env', 'rewritten'],
    ['data/dev.db', 'open'],
  ]);
  const { recall } = await p.json('undo', '--force');
  expect(p.files()).toMatchObject({ '.env': 'KEY=real\n', 'data/dev.db': 'rows\n' });
  await p.ok('recall', String(recall));
  expect(p.read('.env')).toBe('rewritten\n');
});

test('a database goes back together with its log, or not at all', async () => {
  const p = project(`echo 'dev.db*' > .gitignore; ${COMMIT}`);
  const query = (sql) => {
    const database = new Database(`${p.path}/dev.db`);
    const row = database.prepare(sql).pluck().get();
    database.close();
    return row;
  };
  // The program ends without closing the database, as a killed server does, and so leaves its log.
  const program = `new (require('${createRequire(import.meta.url).resolve('better-sqlite3')}'))('dev.db').exec(process.argv[1]); process.kill(process.pid, 9)`;
  const write = (sql) => `${process.execPath} -e "${program}" '${sql}' || :`;
  p.sh(write('pragma journal_mode=wal; create table t(x); insert into t values (1), (2)'));
  expect(query('select count(*) from t')).toBe(2);
  const ruin = `${write('delete from t; pragma wal_checkpoint(truncate)')}\n${write('insert into t values (9)')}`;
  await p.work(ruin);
  await p.ok('undo');
  expect(Object.keys(p.files())).toEqual(['.gitignore', 'dev.db']);
  expect(query('select sum(x) from t')).toBe(3);

  await p.work(ruin);
  p.sh(write('insert into t values (20)'));
  const changed = p.files();
  expect(await p.json('undo')).toMatchObject({ files: [], uncertain: ['dev.db', 'dev.db-shm', 'dev.db-wal'] });
  await p.ok('undo', '--force', '--except', 'dev.db-wal');
  expect(p.files()).toEqual(changed);
  await p.ok('undo', '--force');
  expect([query('select sum(x) from t'), query('pragma integrity_check')]).toEqual([3, 'ok']);
});

test('one that keeps changing comes back current if it is small, and is named if it is big', async () => {
  const p = project(`${SETUP}; head -c 2000000 /dev/zero | tee big.db > gone.db`);
  const steps = [...Array(8).keys()];
  const holds = steps.map((step) => `hold busy${step}\necho ${step} > a`).join('\n');
  const id = await p.start(`${holds}; echo ruined | tee data/dev.db big.db; rm gone.db`);
  for (const step of steps) {
    await reached(`busy${step}`);
    p.sh(`echo ${step} | tee -a data/dev.db big.db gone.db`);
    release(`busy${step}`);
  }
  await p.ok('wait', id);
  expect(await p.json('undo')).toMatchObject({ skipped: ['big.db', 'gone.db'], lost: ['gone.db'] });
  expect(p.read('data/dev.db')).toBe(`rows\n${steps.join('\n')}\n`);
});

test('they outlast a restart and a collection of garbage, and come back in a copy too', async () => {
  const p = project(SETUP);
  const id = await p.work('rm .env', '--copy');
  await p.ok('rm', await p.work('true'));
  await p.ok('daemon', 'restart');
  expect(await p.json('undo', id)).toMatchObject({ files: ['.env'] });
  expect(p.sh(`cat ${(await p.info(id)).workspace}/.env`)).toBe('KEY=real');
});
