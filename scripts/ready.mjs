// Installs and builds, unless that is up to date. All output goes to stderr, so that `npm start` can be piped.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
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

function addonsLoad() {
  try {
    const Database = createRequire(import.meta.url)('better-sqlite3');
    new Database(':memory:').close();
    return true;
  } catch {
    return false;
  }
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
if (!addonsLoad()) {
  // `npm rebuild` would do nothing under `ignore-scripts`, and still succeed.
  const sqlite = join(root, 'node_modules/better-sqlite3');
  run('compiling SQLite for this Node', 'npm', 'run', 'install', `--prefix=${sqlite}`, '--loglevel=error');
}

const built = Math.min(...['agt', 'daemon', 'pty-host'].map((name) => modified(`dist/${name}.js`)));
if (built < Math.max(...sources.map(newest))) run('building', process.execPath, 'scripts/build.mjs');
