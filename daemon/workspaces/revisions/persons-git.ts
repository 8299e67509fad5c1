import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { AgtError, UsageError } from '../../../base/errors.ts';
import { type Name, nameOf, textOf } from '../../../system/names.ts';
import { type Invocation, runProgram } from '../../../system/run-program.ts';
import { GIT_TIMEOUT_MS, type Git, gitWith, NO_HOOKS } from '../plumbing/git.ts';
import { LfsStore, lfsBeside } from '../plumbing/lfs.ts';
import { repositoryAt } from '../plumbing/repository.ts';
import { branchOf, outputIfAny, resolveRef } from '../plumbing/repository-git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { type LaunchFilter, withFilters } from './clean-filters.ts';

/** The temporary indexes are plain ones. */
const SETTINGS = [...NO_HOOKS, '-c', 'core.sparseCheckout=false', '-c', 'core.splitIndex=false'];

export interface GitSetup {
  /** The person's, for their git config. */
  env: Environment;
  launchFilter?: LaunchFilter;
  /** For a nested repository, whose config a sandbox may have written: git then starts no ssh to fetch an object. */
  isOffline?: boolean;
}

/** The person's repository, with their git config and filters. Only what they ask to be put on a branch goes through it. */
export class PersonsGit {
  private constructor(
    private readonly archive: Archive,
    private readonly home: string,
    private readonly setup: GitSetup,
    /** The git directory. */
    readonly directory: string,
    private readonly common: string,
    readonly git: Git,
  ) {}

  static async at(home: string, archive: Archive, setup: GitSetup): Promise<PersonsGit> {
    const repository = await repositoryAt(home);
    if (!repository)
      throw new AgtError(`${home} is not a git repository, so it can have no branch. \`git init\` makes it one.`);
    const own = Object.entries(setup.env).filter(([name]) => !/^GIT_(?!AUTHOR|COMMITTER|CONFIG)/.test(name));
    const offline: Environment = setup.isOffline ? { GIT_ALLOW_PROTOCOL: '' } : {};
    const env = { ...Object.fromEntries(own), LC_ALL: 'C', GIT_DIR: repository.own, ...offline };
    const git: Git = (args, invocation) =>
      runProgram('git', [...SETTINGS, ...args], { cwd: home, timeout: GIT_TIMEOUT_MS, ...invocation });
    return new PersonsGit(archive, home, setup, repository.own, repository.common, gitWith(env, git));
  }

  /** The person's repository below this one, if there is one. */
  async nested(prefix: Name): Promise<PersonsGit | undefined> {
    const directory = join(this.home, textOf(prefix));
    return (
      (await repositoryAt(directory)) && PersonsGit.at(directory, this.archive, { ...this.setup, isOffline: true })
    );
  }

  /** See `withFilters`. */
  withFilters(git: Git, tmp: string): Promise<Git> {
    return withFilters(git, (commands) => this.setup.launchFilter?.(this.home, tmp, commands));
  }

  /** Runs `work` with an empty temporary directory, and a git with an empty index. */
  withScratch<T>(work: (directory: string, git: Git) => Promise<T>): Promise<T> {
    return this.archive.withScratch((directory) =>
      work(directory, gitWith({ GIT_INDEX_FILE: join(directory, 'index') }, this.git)),
    );
  }

  async requireNewBranch(name: string): Promise<void> {
    const checked = () => this.git(['check-ref-format', '--branch', name], { mayFail: true });
    if (name.includes('\0') || (await checked()).output !== `${nameOf(name)}\n`) {
      throw new UsageError(`"${name}" cannot be the name of a branch. \`git help check-ref-format\` has the rules.`);
    }
    const ref = `refs/heads/${name}`;
    if ((await branchOf(this.git)) === ref || (await resolveRef(this.git, ref))) {
      throw new AgtError(`The branch ${name} exists already. Choose another name.`);
    }
  }

  async createBranch(name: string, commit: string): Promise<void> {
    await this.git(['update-ref', '-m', 'agt', `refs/heads/${name}`, commit, '']);
  }

  /** Adds a bundle's commits, on no branch, and their Git LFS objects. Returns the commit of each ref in it. */
  async unbundle(path: string): Promise<Map<string, string>> {
    const { output } = await this.git(['bundle', 'list-heads', path]);
    // An agent can write any object, and `git bundle unbundle` checks none. A partial clone may lack what they link to.
    const isPartial = await outputIfAny(this.git, ['config', '--get-regexp', '^remote\\..+\\.promisor$', 'true']);
    const checks = isPartial ? ['--fsck-objects', '--promisor'] : ['--strict'];
    const input = createReadStream(path, { start: await startOfPack(path) });
    await this.git(['index-pack', ...checks, '--fix-thin', '--stdin'], { input });
    const store = await LfsStore.of({ git: this.git, common: this.common });
    await store.addAll(lfsBeside(path));
    return new Map([...output.matchAll(/^(\w+) (.+)$/gm)].map(([, commit = '', ref = '']) => [textOf(ref), commit]));
  }
}

/** Writes the index as a tree. In a partial clone, git would otherwise fetch every file that it lacks. */
export const writeTree = async (git: Git, invocation?: Invocation): Promise<string> =>
  (await git(['write-tree', '--missing-ok'], invocation)).output.trim();

/** A bundle is a header, an empty line, and a pack. */
async function startOfPack(bundle: string): Promise<number> {
  let header = '';
  for await (const text of createReadStream(bundle, 'latin1')) {
    header += text;
    if (header.includes('\n\n')) break;
  }
  return header.indexOf('\n\n') + 2;
}
