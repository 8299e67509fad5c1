// npm runs this before it packs agt, and when it installs agt from git.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = realpathSync(fileURLToPath(new URL('..', import.meta.url)));
const { _PACOTE_NO_PREPARE_: isTemporaryClone, npm_config_global_prefix: prefix = '' } = process.env;

// To prepare a git URL, npm runs `npm install` in a temporary clone, and npm 10 and 11 pass `--global` on to it. The
// clone then gets no dependencies, and a link to it takes the place of the directory that agt is about to be unpacked in.
// This undoes both. The entry in `bundleDependencies` keeps npm from unpacking other packages there in the meantime.
// Both can go with those versions: https://github.com/npm/cli/issues/8440 and https://github.com/npm/cli/issues/6984.
if (isTemporaryClone && !existsSync(join(root, 'node_modules'))) {
  const installed = join(prefix, 'lib/node_modules/agt');
  if (lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() && realpathSync(installed) === root) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
  const locally = ['--global=false', '--location=project', `--prefix=${root}`];
  // npm 11 also passes on `--allow-scripts`, which it refuses in a local install.
  delete process.env.npm_config_allow_scripts;
  execFileSync('npm', ['install', '--no-save', '--include=dev', '--ignore-scripts', ...locally], {
    stdio: ['ignore', 2, 2],
  });
}

await import('./build.mjs');
