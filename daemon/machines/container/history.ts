import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import type { Environment } from '../../../base/environment.ts';
import { AgtError } from '../../../base/errors.ts';
import type { GitStamps } from '../../../protocol/machine.ts';
import { homeOf } from '../../../system/home.ts';
import { coveredBy, type Name, nameOf, textOf } from '../../../system/names.ts';
import { runProgram } from '../../../system/run-program.ts';
import { GLOBAL_IGNORES } from '../../../system/tree/ignores.ts';
import { type Git, git as plainGit, splitRecords } from '../../workspaces/plumbing/git.ts';
import { readText } from '../../workspaces/plumbing/repository.ts';
import { branchOf, openRepository, resolveRef } from '../../workspaces/plumbing/repository-git.ts';
import { excerptOf } from '../engines/engine.ts';
import { download, scratchFile, upload } from './disk.ts';
import {
  adoptState,
  keepStashAsBranches,
  MAX_MOVES,
  parseState,
  restaged,
  type Staging,
  stagingOf,
  stashOf,
  updateRefs,
} from './git-state.ts';
import type { RemoteCaller } from './link.ts';
import type { CopyPlace } from './place.ts';
import receive from './receive-history.bash?raw';
import receiveIndex from './receive-index.bash?raw';
import report from './report-history.bash?raw';

/** Enough for `git log` and `git blame` to help, without sending years of history to each contestant. */
const DEPTH = 100;
const SCRIPT = { seconds: 300, keep: 4_000_000 };

/**
 * Moves commits as packs. A git directory itself never travels: the person's has remotes with tokens in it, and the
 * container's may have hooks.
 */
export class History {
  /** The container's stamps and report at the last fetch. */
  #fetched: (GitStamps & { report: string }) | undefined;
  /** The mirror's index and stash when they were last like the container's. */
  #staging: Staging | undefined;

  constructor(private readonly place: CopyPlace) {}

  /** Makes a new mirror's repository like the one that its container will get, without the person's other branches. */
  async prepare(env: Environment): Promise<void> {
    const repository = await this.#open('write');
    if (!repository) return;
    const { git, common } = repository;
    const standard = join(env.XDG_CONFIG_HOME || join(homeOf({ env }), '.config'), 'git/ignore');
    const ignores = await readText((await this.#configured(env, '--path', 'core.excludesFile')) || standard);
    await mkdir(join(common, 'info'), { recursive: true });
    await writeFile(join(common, GLOBAL_IGNORES), ignores ?? '');

    const [branch, head] = await Promise.all([branchOf(git), resolveRef(git, 'HEAD')]);
    const branches = (await git(['for-each-ref', '--format=%(refname)', 'refs/heads'])).output.match(/[^\n]+/g) ?? [];
    const others = branches.filter((ref) => textOf(ref) !== branch);
    await updateRefs(
      git,
      others.map((ref) => `delete ${ref}`),
    );
    await adoptState(repository, { ...parseState(''), head, branch });
  }

  /** A container that is made again has no stash, and the next fetch would drop the mirror's. */
  async keepStash(): Promise<void> {
    const repository = await this.#open('write');
    if (repository) await keepStashAsBranches(repository.git);
  }

  /** Gives the container a repository with the latest commits of HEAD. `withheld` names the files that it is not sent. */
  async send(host: RemoteCaller, env: Environment, withheld: Promise<Name[]>): Promise<void> {
    this.#fetched = undefined;
    this.#staging = undefined;
    const repository = await this.#open('read');
    if (!repository) return;
    const { git, common } = repository;
    const [branch, head] = await Promise.all([branchOf(git), resolveRef(git, 'HEAD')]);
    const text = async (...args: string[]) => (await git(args)).output.trim();
    const recent = (...options: string[]) => (head ? text('rev-list', ...options, `--max-count=${DEPTH}`, head) : '');
    const [objects, commits, format, name, email, ...ignores] = await Promise.all([
      recent('--objects', '--missing=allow-any'),
      recent('--parents'),
      text('rev-parse', '--show-object-format'),
      this.#configured(env, 'user.name'),
      this.#configured(env, 'user.email'),
      readText(join(common, GLOBAL_IGNORES)),
      readText(join(common, 'info/exclude')),
    ]);
    const pack = new PassThrough({ highWaterMark: 1024 * 1024 });
    const [packFile] = await Promise.all([
      upload(host, pack),
      git(['pack-objects', '-q', '--stdout'], { input: objects && `${objects}\n`, into: pack }),
    ]);
    const absent = head ? await absentFiles(git, head, await withheld) : [];
    const absentFile = await upload(host, [Buffer.from(absent.map((each) => `${each}\0`).join(''), 'latin1')]);
    const person = [name || 'agt', email || 'agt@localhost', ignores.join('\n')];
    const args = [packFile, format, branch ?? '', head ?? '', ...person, absentFile];
    await this.#run(host, receive, args, shallowEdgeOf(commits));
  }

  /**
   * Takes the container's commits, branches, reflog, stash and index into the mirror's repository, once git has checked every
   * object. A `quick` one does not go by the index, which each `git status` rewrites.
   */
  async fetch(host: RemoteCaller, { refs, index }: GitStamps, quick: boolean): Promise<void> {
    const last = this.#fetched;
    if (last?.refs === refs && (quick || last.index === index)) return;
    // The stamp has a time in it once the container has a repository, which the agent may have made.
    const repository = (await this.#open('write')) ?? (/\d/.test(refs) && (await this.#create()));
    if (!repository) return;
    const { git } = repository;
    const tips = (await git(['rev-list', '--no-walk', '--ignore-missing', '--branches', 'HEAD'])).output;
    const known = [...(tips.match(/\w+/g) ?? []), ...(await stashOf(git))];
    const file = scratchFile();
    try {
      const printed = await this.#run(host, report, [file, `${MAX_MOVES}`], known.map((id) => `^${id}\n`).join(''));
      if (printed && printed !== last?.report) {
        await git(['index-pack', '--strict', '--stdin'], { input: Readable.from(download(host, file)) });
        await adoptState(repository, parseState(nameOf(printed)));
        this.#staging = await stagingOf(git);
      }
      this.#fetched = { refs, index, report: printed };
    } finally {
      // The image need not have rm.
      await this.#run(host, ': >"$1"; rm -f "$1"; true', [file]);
    }
  }

  /** Sends what an undo has staged, unstaged or stashed again in the mirror since the last fetch. */
  async pushStaging(host: RemoteCaller): Promise<void> {
    const before = this.#staging;
    const repository = before && (await this.#open('read'));
    if (!before || !repository) return;
    const after = await stagingOf(repository.git);
    this.#staging = after;
    const entries = restaged(before, after);
    const stashes = after.stash.filter((commit) => !before.stash.includes(commit)).reverse();
    if (entries.length + stashes.length > 0) await this.#run(host, receiveIndex, stashes, entries.join(''));
  }

  #open(access: 'read' | 'write') {
    return openRepository({ home: this.place.home, root: this.place.mirror }, access);
  }

  async #create() {
    await plainGit(['init', '--quiet', '--template=', this.place.mirror]);
    return this.#open('write');
  }

  /** A value from the person's own git config. Empty if it is not set. */
  async #configured(env: Environment, ...args: string[]): Promise<string> {
    const { output } = await runProgram('git', ['config', ...args], { cwd: this.place.home, env, mayFail: true });
    return textOf(output).trim();
  }

  async #run(host: RemoteCaller, text: string, args: string[], input = ''): Promise<string> {
    const script = { ...SCRIPT, id: randomUUID(), cwd: this.place.root, text, args, input };
    const { code, stdout, stderr } = await host.call('script.run', script);
    if (code !== 0) throw new AgtError(excerptOf(stderr) || `git exited with code ${code}`);
    return stdout;
  }
}

/** The files of a commit that the container will lack, though nobody has deleted them: withheld, or not checked out. */
async function absentFiles(git: Git, commit: string, withheld: Name[]): Promise<Name[]> {
  const list = async (...args: string[]) => splitRecords((await git(args)).output);
  const sparse = (await list('ls-files', '-z', '-t')).flatMap((line) => (line.startsWith('S') ? line.slice(2) : []));
  if (sparse.length + withheld.length === 0) return [];
  const isAbsent = coveredBy([...sparse, ...withheld.flatMap((name) => [name, `${name}/`])]);
  return (await list('ls-tree', '-r', '-z', '--name-only', commit)).filter(isAbsent);
}

/** The commits that have a parent which is left out, from lines of a commit and its parents. */
function shallowEdgeOf(listed: string): string {
  const commits = listed.split('\n').map((line) => line.split(' '));
  const sent = new Set(commits.map(([id]) => id));
  return commits.flatMap(([id, ...parents]) => (parents.every((each) => sent.has(each)) ? [] : `${id}\n`)).join('');
}
