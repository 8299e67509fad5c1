// Times snapshots and forks. Usage: node test/bench/workspaces.mjs [--scales 1,10] [--rounds 21] [--project DIR]
// Without --project, it makes one of 5,000 real source files from agt's dependencies, with agt's node_modules beside them.
// At ten times that, it needs 12 GB in TMPDIR.
import { execFile, execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs, promisify } from 'node:util';
import { build } from 'esbuild';

const SOURCE_FILES = 5_000;
const FORK_ROUNDS = 3;
const checkout = fileURLToPath(new URL('../..', import.meta.url));
const cli = join(checkout, 'dist/agt.js');
const { values: options } = parseArgs({
  options: {
    scales: { type: 'string', default: '1,10' },
    rounds: { type: 'string', default: '21' },
    project: { type: 'string' },
  },
});
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'agt-bench-')));
const run = promisify(execFile);
const sh = (command, cwd) =>
  execFileSync('bash', ['-ec', command], { cwd, encoding: 'utf8', maxBuffer: 2 ** 28 }).trim();

const contents = ['daemon/workspaces/archive', 'daemon/workspaces/folder', 'test/support/model']
  .map((name) => `export * from './${name}.ts';`)
  .join('');
const outfile = join(scratch, 'parts.mjs');
await build({ stdin: { contents, resolveDir: checkout }, bundle: true, platform: 'node', format: 'esm', outfile });
const { Archive, Folder, startModel, steps } = await import(outfile);

const model = await startModel();
const env = {
  PATH: process.env.PATH,
  HOME: scratch,
  AGT_HOME: join(scratch, 'agt'),
  OLLAMA_HOST: model.url,
  LLM_BASE_URL: `${model.url}/v1`,
  LLM_API_KEY: 'bench',
  LLM_MODEL: 'a',
};
const agt = async (cwd, ...args) =>
  (await run(process.execPath, [cli, ...args], { cwd, env, maxBuffer: 2 ** 28 })).stdout.trim();

async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];
const ms = (time) => `${time.toFixed(time < 100 ? 1 : 0)} ms`;

function makeProject(scale) {
  const root = join(scratch, `project-${scale}`);
  const modules = realpathSync(join(checkout, 'node_modules'));
  const sources = sh(
    "find . -type f -size -100k \\( -name '*.js' -o -name '*.ts' \\) ! -path '*/node_modules/*' | sort",
    modules,
  ).split('\n');
  for (let part = 0; part < scale; part++) {
    const directory = join(root, `part-${part}`);
    mkdirSync(directory, { recursive: true });
    if (options.project) {
      sh(`cp -a . '${directory}'; rm -rf '${directory}/.git'`, options.project);
      continue;
    }
    for (const name of sources.slice(0, SOURCE_FILES)) {
      mkdirSync(dirname(join(directory, name)), { recursive: true });
      // Each part differs, or git would store all ten as one.
      writeFileSync(join(directory, name), `${readFileSync(join(modules, name), 'utf8')}\n// ${part}\n`);
    }
    sh(`cp -a '${modules}' node_modules`, directory);
  }
  sh(
    'echo node_modules > .gitignore; git init -q; git add -A; git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm first; git gc -q',
    root,
  );
  return root;
}

async function timeSnapshots(root) {
  const folder = new Folder(new Archive(`${root}.archive`), root, false, env.AGT_HOME);
  const first = await timed(() => folder.snapshot());
  const times = { status: [], unchanged: [], edited: [] };
  // Taken in turn, so that both see the same load. Both are started from Node.
  for (let round = 0; round < Number(options.rounds); round++) {
    times.status.push(await timed(() => run('git', ['status'], { cwd: root, env })));
    times.unchanged.push(await timed(() => folder.snapshot()));
  }
  for (let round = 0; round < Number(options.rounds); round++) {
    appendFileSync(join(root, 'edited'), 'more\n');
    times.edited.push(await timed(() => folder.snapshot()));
  }
  const [status, unchanged, edited] = Object.values(times).map(median);
  return {
    '`git status`': ms(status),
    'Snapshot, nothing changed': `${ms(unchanged)} (${(unchanged / status).toFixed(1)} times)`,
    'Snapshot, one file changed': ms(edited),
    'First snapshot': ms(first),
  };
}

async function timeFork(root, id, rounds = FORK_ROUNDS) {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const started = performance.now();
    // Synchronous, so that the model in this process does not read the fork's first request on the clock.
    const fork = execFileSync(process.execPath, [cli, 'fork', id, '-p', 'go on'], { cwd: root, env, stdio: 'pipe' })
      .toString()
      .trim();
    times.push(performance.now() - started);
    await agt(root, 'wait', fork);
  }
  return ms(median(times));
}

async function converse(root, calls = 0) {
  const sums = Array.from({ length: calls }, (_, at) => ({ name: 'calculator', args: { expression: `${at}` } }));
  model.script = calls > 0 ? steps({ calls: sums }) : steps();
  const id = await agt(root, 'run', '-d', 'go');
  await agt(root, 'wait', id);
  model.script = steps();
  return id;
}

try {
  mkdirSync(env.AGT_HOME);
  console.log(
    `${cpus().length} x ${cpus()[0].model}, Node ${process.version}, ${sh('git --version; stat -fc %T .', scratch).replace('\n', ', ')}`,
  );
  const columns = {};
  for (const scale of options.scales.split(',').map(Number)) {
    const root = makeProject(scale);
    columns[`${scale}x`] = {
      'Files not ignored': sh('git ls-files | wc -l', root),
      'All files': `${sh('find . -type f | wc -l', root)}, ${sh('du -sm . | cut -f1', root)} MB`,
      ...(await timeSnapshots(root)),
      '`cp -a`': ms(await timed(() => run('cp', ['-a', root, `${root}.copy`]))),
    };
    sh(`rm -rf '${root}.copy'`);
    columns[`${scale}x`]['`agt fork`'] = await timeFork(root, await converse(root), 1);
  }
  const rows = Object.keys(Object.values(columns)[0]);
  console.table(
    Object.fromEntries(
      rows.map((row) => [
        row,
        Object.fromEntries(Object.entries(columns).map(([scale, column]) => [scale, column[row]])),
      ]),
    ),
  );

  const empty = join(scratch, 'empty');
  mkdirSync(empty);
  for (const entries of [10, 10_000]) {
    console.log(
      `\`agt fork\` of ${entries} entries, no files: ${await timeFork(empty, await converse(empty, entries / 2 - 1))}`,
    );
  }
} finally {
  await agt(scratch, 'daemon', 'stop', '--all');
  model.close();
  rmSync(scratch, { recursive: true, force: true });
}
