import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { AgtError, UsageError } from '../../../base/errors.ts';
import { nameOf, textOf } from '../../../system/names.ts';
import { runProgram } from '../../../system/run-program.ts';
import { GIT_TIMEOUT_MS, type Git, gitWith } from '../plumbing/git.ts';
import { repositoryAt } from '../plumbing/repository.ts';
import type { Archive } from '../snapshots/archive.ts';

/** No hook runs, and the temporary indexes are plain ones. */
const SETTINGS = ['hooksPath=/dev/null', 'fsmonitor=false', 'sparseCheckout=false', 'splitIndex=false'].flatMap(
  (setting) => ['-c', `core.${setting}`],
);

/** The person's repository, with their git config and filters. Only what they ask to be put on a branch goes through it. */
export class PersonsGit {
  private constructor(
    private readonly archive: Archive,
    readonly git: Git,
  ) {}

  static async at(home: string, archive: Archive, env: Environment): Promise<PersonsGit> {
    const repository = await repositoryAt(home);
    if (!repository)
      throw new AgtError(`${home} is not a git repository, so it can have no branch. \`git init\` makes it one.`);
    const own = Object.entries(env).filter(([name]) => !/^GIT_(?!AUTHOR|COMMITTER|CONFIG)/.test(name));
    const git: Git = (args, invocation) =>
      runProgram('git', [...SETTINGS, ...args], {
        cwd: home,
        timeout: GIT_TIMEOUT_MS,
        ...invocation,
        env: { ...Object.fromEntries(own), LC_ALL: 'C', GIT_DIR: repository.own, ...invocation?.env },
      });
    return new PersonsGit(archive, git);
  }

  /** Runs `work` with an empty temporary directory, and a git with an empty index. */
  withScratch<T>(work: (directory: string, git: Git) => Promise<T>): Promise<T> {
    return this.archive.withScratch((directory) =>
      work(directory, gitWith({ GIT_INDEX_FILE: join(directory, 'index') }, this.git)),
    );
  }

  async requireNewBranch(name: string): Promise<void> {
    const ask = (...args: string[]) => this.git(args, { mayFail: true });
    if (name.includes('\0') || (await ask('check-ref-format', '--branch', name)).output !== `${nameOf(name)}\n`) {
      throw new UsageError(`"${name}" cannot be the name of a branch. \`git help check-ref-format\` has the rules.`);
    }
    const isCheckedOut = (await ask('symbolic-ref', '--quiet', 'HEAD')).output === `refs/heads/${nameOf(name)}\n`;
    if (isCheckedOut || (await ask('show-ref', '--verify', '--quiet', `refs/heads/${name}`)).code === 0) {
      throw new AgtError(`The branch ${name} exists already. Choose another name.`);
    }
  }

  async createBranch(name: string, commit: string): Promise<void> {
    await this.git(['update-ref', '-m', 'agt', `refs/heads/${name}`, commit, '']);
  }

  /** Adds a bundle's commits, on no branch. Returns the commit of each ref in it. */
  async unbundle(path: string): Promise<Map<string, string>> {
    const { output } = await this.git(['bundle', 'list-heads', path]);
    // An agent can write any object, and `git bundle unbundle` checks none.
    const input = createReadStream(path, { start: await startOfPack(path) });
    await this.git(['index-pack', '--strict', '--fix-thin', '--stdin'], { input });
    return new Map([...output.matchAll(/^(\w+) (.+)$/gm)].map(([, commit = '', ref = '']) => [textOf(ref), commit]));
  }
}

/** A bundle is a header, an empty line, and a pack. */
async function startOfPack(bundle: string): Promise<number> {
  let header = '';
  for await (const text of createReadStream(bundle, 'latin1')) {
    header += text;
    if (header.includes('\n\n')) break;
  }
  return header.indexOf('\n\n') + 2;
}
