import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { AgtError, attempt } from '../base/errors.ts';
import { quote } from '../base/shell-quote.ts';

/** Only bounds a hang: an addon loads at once, even on a busy machine. */
const LOAD_TIMEOUT_MS = 30_000;

interface Addon {
  name: string;
  /** The file that its build makes in build/Release. */
  binary: string;
  /** An expression that loads it from `directory`. */
  load: string;
  /** What its build needs in the environment. */
  variables: string[];
}

const addons: Addon[] = [
  { name: 'better-sqlite3', binary: 'better_sqlite3.node', load: "require(directory)(':memory:')", variables: [] },
  // node-pty ships its binaries, and would keep one that does not load.
  {
    name: 'node-pty',
    binary: 'pty.node',
    load: 'require(directory)',
    variables: ['npm_config_build_from_source=true'],
  },
];

/** Throws, with the command that mends it, if a native addon does not load in this Node. */
export async function checkAddons(): Promise<void> {
  for (const addon of addons) {
    const { name } = addon;
    const directory = attempt(() => dirname(createRequire(import.meta.url).resolve(`${name}/package.json`)));
    if (!directory) {
      throw new AgtError({
        problem: `The package ${name} is missing`,
        fix: 'Install agt again, or in a clone run `npm start`.',
      });
    }
    const reason = await loadFailure(addon, directory);
    if (reason) {
      throw new AgtError({
        problem: `The addon ${name} is not built for this Node (${reason})`,
        fix: howToBuild(addon, directory),
      });
    }
  }
}

/** The first sentence of the loader's error. A child process loads the addon, since a bad one can crash Node. */
function loadFailure({ load }: Addon, directory: string): Promise<string | undefined> {
  const probe = `const directory = process.argv[1];
    try { ${load} } catch (error) { console.log(error.message); process.exit(1) }`;
  const args = ['--input-type=commonjs', '-e', probe, directory];
  return promisify(execFile)(process.execPath, args, { cwd: '/', timeout: LOAD_TIMEOUT_MS }).then(
    () => undefined,
    ({ stdout = '', signal, code }) => {
      const [sentence] = stdout.trim().split(/\.\s|\nRequire stack/);
      return sentence.replaceAll('\n', ' ') || `loading it ends in ${signal ?? code}`;
    },
  );
}

/**
 * Names the package's own install script, which works for a clone, a local install and a global one alike.
 * `npm rebuild` would skip that script, and still exit 0, under `ignore-scripts` and by default in npm 12.
 */
function howToBuild({ binary, variables }: Addon, directory: string): string {
  // With this Node's own headers, the addon compiles for this Node, and without a download.
  const prefix = dirname(dirname(process.execPath));
  const headers = existsSync(join(prefix, 'include/node/node.h')) ? [`npm_config_nodedir=${quote(prefix)}`] : [];
  // A download overwrites the old binary in place, which would crash a server that another Node still runs with it.
  const old = join(directory, 'build/Release', binary);
  const removal = existsSync(old) ? [`rm -f ${quote(old)} &&`] : [];
  const command = [...removal, ...variables, ...headers, 'npm run install --prefix', quote(directory)].join(' ');
  const isWritable = attempt(() => accessSync(directory, constants.W_OK) ?? true);
  return `Run \`${command}\`${isWritable ? '' : ' as the user who installed agt'}.`;
}
