// Snapshots and forks, on 5,000 source files of agt's dependencies with agt's node_modules beside them, and on ten times that.

import { execFile } from 'node:child_process';
import { appendFileSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { roomAt } from '../../daemon/workspaces/plumbing/limits.ts';
import { Archive } from '../../daemon/workspaces/snapshots/archive.ts';
import { Folder } from '../../daemon/workspaces/snapshots/folder.ts';
import { CHECKOUT, useAgt } from '../support/agt.ts';
import { bash, steps } from '../support/model.ts';
import { COMMIT, GIT_ENV } from '../workspaces/support.ts';
import { enter } from './contest.ts';
import { inTurns, median, repeat, report, THINK_MS, timed } from './measure.ts';

const SOURCE_FILES = 5_000;
const ROUNDS = 11;
const MODULES = realpathSync(join(CHECKOUT, 'node_modules'));
const run = promisify(execFile);

function makeProject(agt, scale) {
  const find = "find . -type f -size -100k \\( -name '*.js' -o -name '*.ts' \\) ! -path '*/node_modules/*'";
  const names = agt.sh(`${find} | sort | sed ${SOURCE_FILES}q`, { cwd: MODULES }).trim().split('\n');
  for (let part = 0; part < scale; part++) {
    // Each part differs, or git would store all ten as one.
    const source = (name) => [`part-${part}/${name}`, `${readFileSync(join(MODULES, name), 'utf8')}\n// ${part}\n`];
    agt.write(Object.fromEntries(names.map(source)));
    agt.sh(`cp -a '${MODULES}' part-${part}/node_modules`);
  }
  agt.sh(`git config --global gc.auto 0; echo node_modules > .gitignore; ${COMMIT}; git repack -adq --window=0`);
}

async function timeSnapshots({ root, project, paths, env }) {
  const folder = new Folder(new Archive(join(root, 'archive')), { home: project, root: project }, paths.state);
  folder.watch();
  const snapshot = () => timed(() => folder.snapshot());
  const first = await snapshot();
  // Taken in turn, so that both see the same load. Both are started from Node.
  const pairs = await repeat(ROUNDS, async () => [
    await timed(() => run('git', ['status'], { cwd: project, env })),
    await snapshot(),
  ]);
  const edited = await repeat(ROUNDS, () => {
    appendFileSync(join(project, 'edited'), 'more\n');
    return snapshot();
  });
  const [status, unchanged] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  return { 'git status': status, 'nothing changed': unchanged, 'one file changed': median(edited), first };
}

/** Until `agt fork` returns. It is run synchronously, so that the model in this process is not on the clock. */
async function timeFork(agt, id) {
  let fork = '';
  const time = await timed(() => {
    fork = agt.sh(`agt fork ${id} -p 'go on'`).trim();
  });
  expect(await agt.json(['wait', fork])).toMatchObject([{ status: 'done' }]);
  return time;
}

test.for([1, 10])('workspaces: a project at scale %i', async (scale, { skip }) => {
  const agt = await useAgt({ env: GIT_ENV });
  const megabytesOf = (path) => Number.parseInt(agt.sh(`du -sm '${path}'`), 10);
  // The project, one copy, and their git objects.
  const needed = 2.5 * scale * megabytesOf(MODULES);
  skip((await roomAt(agt.root)) < needed * 2 ** 20, `it needs ${needed} MB in TMPDIR`);
  makeProject(agt, scale);
  const count = (command) => Number(agt.sh(`${command} | wc -l`));
  const size = { 'not ignored': count('git ls-files'), all: count('find . -type f'), MB: megabytesOf('.') };
  report(`Project at scale ${scale}`, 'files; MB', size);
  report(`Snapshots at scale ${scale}`, 'ms', await timeSnapshots(agt));

  const copy = await timed(() => agt.sh('cp -a . ../copy'));
  agt.sh('rm -rf ../copy');
  const { id } = await agt.perform([]);
  report(`Fork at scale ${scale}`, 'ms', { 'cp -a': copy, 'agt fork': await timeFork(agt, id) });
});

test('workspaces: a fork of a short transcript and of a long one', async () => {
  // In one daemon, since a larger one is slower to start git, whatever it is for.
  const agt = await useAgt({ keepRequests: false, config: '[models."test/a"]\ncontext = 10000000' });
  const forks = {};
  for (const entries of [10, 10_000]) {
    agt.model.script = steps({ calls: Array.from({ length: entries / 2 - 1 }, () => ({ name: 'clock' })) });
    const id = await agt.ok(['run', '-d', 'go']);
    await agt.ok(['wait', id]);
    forks[`${entries} entries`] = () => timeFork(agt, id);
  }
  agt.model.script = steps();
  report('Fork with no files', 'ms', await inTurns(ROUNDS, forks));
});

test('workspaces: a large file that grows at every step', async () => {
  const agt = await useAgt({ env: GIT_ENV, keepRequests: false });
  agt.sh(`head -c 15M /dev/urandom | base64 > log; ${COMMIT}`);
  agt.model.script = async ({ step }) => {
    await sleep(THINK_MS);
    return step < 50 ? bash(`echo ${step} >> log`) : 'done';
  };
  await agt.ok(['run', '--mode', 'yolo', 'go']);
  // Packing goes on in the background.
  await sleep(20_000);
  const megabytesOf = (path) => Number.parseInt(agt.sh(`du -sm '${path}'`), 10);
  report('After 50 appends', 'MB', {
    file: megabytesOf('log'),
    snapshots: megabytesOf(join(agt.paths.state, 'snapshots')),
  });
});

test.each([27_000, 190_000])("workspaces: a fork's first request, in %i files", async (size) => {
  const { agt, model } = await enter('agt-yolo', { size });
  const first = async () => {
    Object.assign(model, { replies: [], requests: [] });
    const began = performance.now();
    const fork = await agt.ok(['fork', '-p', 'go on']);
    await agt.ok(['wait', fork]);
    return model.requests[0].at - began;
  };
  report(`A fork's first request, in ${size} files`, 'ms', await inTurns(size > 100_000 ? 1 : 3, { agt: first }));
});
