// Installs and builds, unless that is up to date. All output goes to stderr, so that `npm start` can be piped.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const sources = [
  'base',
  'cli',
  'daemon',
  'protocol',
  'pty-host',
  'storage',
  'system',
  'systemd',
  'scripts',
  'package.json',
  'package-lock.json',
];

const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function newest(path) {
  const isDirectory = statSync(join(root, path), { throwIfNoEntry: false })?.isDirectory();
  const inside = isDirectory ? readdirSync(join(root, path), { recursive: true }) : [];
  return Math.max(modified(path), ...inside.map((name) => modified(join(path, name))));
}

function run(what, program, ...args) {
  console.error(`agt: ${what}`);
  // With Node's own headers at hand, native addons compile without a download.
  const prefix = dirname(dirname(process.execPath));
  const headers = existsSync(join(prefix, 'include/node/node.h')) ? { npm_config_nodedir: prefix } : {};
  // npm 11 exports the `allow-scripts` of a user's .npmrc to this script, and then refuses it in a project.
  const { npm_config_allow_scripts: _, ...inherited } = process.env;
  const { status } = spawnSync(program, args, {
    cwd: root,
    stdio: ['ignore', 2, 2],
    env: { JOBS: 'max', ...inherited, ...headers },
  });
  if (status === 0) return;
  console.error(
    `agt: \`${program} ${args.join(' ')}\` failed, as shown above. If an addon did not compile, install python3, make and g++.`,
  );
  process.exit(1);
}

/** Asks a child process, since an addon that was built for another Node can crash the one that tried to load it. */
function sqliteLoads() {
  const probe = "require('better-sqlite3')(':memory:')";
  return spawnSync(process.execPath, ['--input-type=commonjs', '-e', probe], { cwd: root }).status === 0;
}

/** npm records what it installed once it has finished. Optional packages differ from one system to another. */
function isInstalled() {
  const packagesIn = (path) => (modified(path) ? JSON.parse(readFileSync(join(root, path), 'utf8')).packages : {});
  const present = packagesIn('node_modules/.package-lock.json');
  const wanted = Object.entries(packagesIn('package-lock.json')).filter(([path, { optional }]) => path && !optional);
  return wanted.every(([path, { version }]) => present[path]?.version === version);
}

if (!isInstalled()) {
  const command = modified('node_modules') ? ['install', '--no-save'] : ['ci'];
  run('installing; compiling SQLite can take a few minutes', 'npm', ...command, '--include=dev', '--loglevel=error');
}
if (!sqliteLoads()) {
  // These are the steps that system/addons.ts advises, for the reasons given there.
  const sqlite = join(root, 'node_modules/better-sqlite3');
  rmSync(join(sqlite, 'build/Release/better_sqlite3.node'), { force: true });
  run('compiling SQLite for this Node', 'npm', 'run', 'install', `--prefix=${sqlite}`, '--loglevel=error');
}

const built = Math.min(...['agt', 'daemon', 'pty-host'].map((name) => modified(`dist/${name}.js`)));
if (built < Math.max(...sources.map(newest))) run('building', process.execPath, 'scripts/build.mjs');
