// A proved command must be the program that was proved. So it runs without the shell's functions, aliases, hashed paths
// and exported variables, and git runs none of the programs that a repository's configuration can name.

import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { findOnPath, isProgram, isTrustedPath } from '../../system/programs.ts';
import { argvOf, runScript } from '../../system/script.ts';
import { quote } from '../shell/words.ts';
import type { Reach } from './proof/reach.ts';
import { Unproved } from './shell/unproved.ts';

/** What a reading program needs of the environment that its conversation was started with. */
const kept = /^(HOME|USER|LOGNAME|TERM|TZ|LANG|LC_[A-Z]+|XDG_CONFIG_HOME|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/;

/** System directories, which are trusted even in a workspace as wide as `/`. */
const systemProgram = /^(\/usr)?\/s?bin(\/|$)/;

/** Limits on `look`. Beyond them, asking the person is quicker. */
const LOOK_TIMEOUT_MS = 5000;
const MAX_LOOK_BYTES = 8 * 1024 * 1024;

const gitEnvironment = {
  // `status` would otherwise rewrite the index.
  GIT_OPTIONAL_LOCKS: '0',
  // A partial clone fetches what it lacks, with the configured ssh or upload-pack command.
  GIT_ALLOW_PROTOCOL: '',
  GIT_NO_LAZY_FETCH: '1',
};

const gitSettings = [
  'core.fsmonitor=',
  'core.hooksPath=/dev/null',
  'diff.submodule=short',
  'status.submoduleSummary=false',
  'submodule.recurse=false',
  'log.diffMerges=separate',
  'log.showSignature=false',
  // A format can still ask for a signature to be checked.
  ...['gpg.program', 'gpg.ssh.program', 'gpg.x509.program'].map((key) => `${key}=false`),
];

/** The options that go before a git subcommand. `filters` are the names of the configured filter drivers. */
export function gitOptions(filters: string[] = []): string[] {
  if (filters.some((name) => name.includes('='))) throw new Unproved('a git filter here cannot be switched off');
  const unfiltered = filters.flatMap((name) =>
    ['clean=', 'smudge=', 'process=', 'required=false'].map((setting) => `filter.${name}.${setting}`),
  );
  return ['--no-pager', ...[...gitSettings, ...unfiltered].flatMap((setting) => ['-c', setting])];
}

/** Finds and starts programs as a proved command will. */
export class Launcher {
  #env: Environment | undefined;

  constructor(
    private readonly path: string,
    private readonly started: Environment,
    private readonly reach: Reach,
  ) {}

  /** The file that runs as `name`, if there is one. Throws if an agent could have put it there. */
  find(name: string, reach: Reach, path = this.path): string | undefined {
    const file = findOnPath(name, path, (it) => isProgram(reach.real(it)));
    if (file && (!file.startsWith('/') || isPlanted(dirname(file), reach) || isPlanted(file, reach))) {
      throw new Unproved(`${name} is ${file} here, which is not a program of the system's`);
    }
    return file;
  }

  /** Throws if `name` is in a directory that a proved command's PATH leaves out, where it would not be found. */
  checkVisible(name: string, reach: Reach): void {
    for (const directory of this.path.split(':')) this.find(name, reach, directory);
  }

  /** Shell text that runs `words`, which are shell text too. */
  command(name: string, words: string[], assignments: string[]): string {
    const env = Object.entries(this.#envOf(name)).map(([key, value]) => quote(`${key}=${value}`));
    return ['/usr/bin/env -i', ...env, ...assignments, ...words].join(' ');
  }

  /** Asks a program, with arguments that only read, which files a command would show. Undefined if it is not installed. */
  async look([name = '', ...args]: string[], reach: Reach, input = ''): Promise<LookResult | undefined> {
    const file = this.find(name, reach);
    if (!file || !reach.stat('.')?.isDirectory()) return undefined;
    const env = { ...this.#envOf(name), LANGUAGE: 'en' };
    const options = { cwd: reach.real('.'), env, timeout: LOOK_TIMEOUT_MS, maxBuffer: MAX_LOOK_BYTES };
    return new Promise((resolve, reject) => {
      const child = execFile(file, args, { ...options, killSignal: 'SIGKILL' }, (error, stdout, stderr) => {
        if (!error || typeof error.code === 'number') resolve({ failed: Boolean(error), stdout, stderr });
        else reject(new Unproved('what it would show is too much to check for secret files'));
      });
      child.stdin?.on('error', () => {}).end(input);
    });
  }

  /**
   * Runs a proved script now and returns its output. Undefined if it reports an error, or in a mounted copy, whose
   * paths the daemon resolves differently.
   */
  async output(script: string, reach: Reach): Promise<string | undefined> {
    if (!reach.files.seesAsDaemon || !reach.stat('.')?.isDirectory()) return undefined;
    // ripgrep would search its input if that were a pipe.
    const spec = { text: `exec </dev/null; ${script}`, seconds: LOOK_TIMEOUT_MS / 1000, keep: MAX_LOOK_BYTES };
    const launch = { argv: await argvOf(spec), env: this.#envOf('bash'), cwd: reach.real('.') };
    const { stdout, stderr, timedOut } = await runScript(launch, spec, new AbortController().signal);
    return timedOut || stderr || stdout.length === MAX_LOOK_BYTES || /[\0\ufffd]/.test(stdout) ? undefined : stdout;
  }

  #envOf(name: string): Environment {
    this.#env ??= bareEnvironment(this.path, this.started, this.reach);
    return name === 'git' ? { ...this.#env, ...gitEnvironment } : this.#env;
  }
}

export interface LookResult {
  failed: boolean;
  stdout: string;
  stderr: string;
}

function bareEnvironment(path: string, env: Environment, reach: Reach): Environment {
  const isTrusted = (directory: string) => directory.startsWith('/') && !isPlanted(directory, reach);
  const trusted = (list: string) => list.split(':').filter(isTrusted).join(':');
  const libraries = trusted(env.LD_LIBRARY_PATH ?? '');
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => kept.test(name))),
    ...(libraries && { LD_LIBRARY_PATH: libraries }),
    // An empty PATH means the current directory.
    PATH: trusted(path) || '/dev/null',
  };
}

function isPlanted(path: string, { files }: Reach): boolean {
  const { shown } = files.locate(path);
  return (files.belowOwn(shown) !== undefined && !systemProgram.test(shown)) || !isTrustedPath(path);
}
