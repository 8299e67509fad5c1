import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import type { Environment } from '../../../base/environment.ts';
import { AgtError } from '../../../base/errors.ts';
import { type Name, nameOf, textOf } from '../../../system/names.ts';
import { runProgram } from '../../../system/run-program.ts';
import { confinedGit } from '../../workspaces/plumbing/confined-git.ts';
import { type Git, gitWith, splitRecords } from '../../workspaces/plumbing/git.ts';
import { readHead, readText, repositoryAt } from '../../workspaces/plumbing/repository.ts';
import { download, scratchFile, upload } from './disk.ts';
import type { RemoteCaller } from './link.ts';
import receive from './receive-history.bash?raw';
import report from './report-history.bash?raw';

/** Enough for `git log` and `git blame` to help, without sending years of history to each contestant. */
const DEPTH = 100;
const SCRIPT = { seconds: 300, keep: 1_000_000 };

/**
 * Moves commits as packs. A git directory itself never travels: the person's has remotes with tokens in it, and the
 * container's may have hooks.
 */
export class History {
  constructor(
    private readonly home: string,
    private readonly mirror: string,
    private readonly root: string,
  ) {}

  /** What the person's repository tracks. The mirror's index would not do, since the container's commits shape it. */
  async tracked(): Promise<Name[]> {
    const repository = await repositoryAt(this.home);
    if (!repository) return [];
    const git = gitWith({ GIT_DIR: repository.own, GIT_WORK_TREE: this.home });
    return splitRecords(
      (await git(['-C', this.home, 'ls-files', '-z', '--recurse-submodules'], { mayFail: true })).output,
    );
  }

  /** Gives the container a repository with the latest commits of HEAD. `env` finds the person's name for new ones. */
  async send(host: RemoteCaller, env: Environment): Promise<void> {
    const [git, repository] = await Promise.all([this.#git('read'), repositoryAt(this.mirror)]);
    if (!git || !repository) return;
    const head = await readHead(repository);
    const recent = head ? [`--max-count=${DEPTH}`, head.commit] : [];
    const text = async (args: string[]) => (await git(args, { mayFail: true })).output.trim();
    const [objects, commits, format, branch, exclude, name, email] = await Promise.all([
      head ? text(['rev-list', '--objects', '--missing=allow-any', ...recent]) : '',
      head ? text(['rev-list', '--parents', ...recent]) : '',
      text(['rev-parse', '--show-object-format']),
      text(['symbolic-ref', '-q', 'HEAD']),
      readText(join(repository.common, 'info/exclude')),
      ...['user.name', 'user.email'].map((key) => this.#configured(key, env)),
    ]);
    const pack = new PassThrough({ highWaterMark: 1024 * 1024 });
    const [file] = await Promise.all([
      upload(host, pack),
      git(['pack-objects', '-q', '--stdout'], { input: objects && `${objects}\n`, into: pack }),
    ]);
    const args = [
      file,
      format,
      textOf(branch),
      head?.commit ?? '',
      name || 'agt',
      email || 'agt@localhost',
      exclude ?? '',
    ];
    const { code, stderr } = await this.#run(host, receive, args, edgeOf(commits));
    if (code !== 0) throw new AgtError(stderr.trim());
  }

  /** Takes the container's commits and HEAD into the mirror's repository, once git has checked every object. */
  async fetch(host: RemoteCaller): Promise<void> {
    const git = await this.#git('write');
    if (!git) return;
    const known = (await git(['rev-list', '--no-walk', '--ignore-missing', '--branches', 'HEAD'])).output;
    const file = scratchFile();
    const { code, stdout } = await this.#run(host, report, [file], known.replace(/^(?=.)/gm, '^'));
    const [, head, branch] = /^([\da-f]+) HEAD (refs\/heads\/\S+)?$/m.exec(stdout) ?? [];
    if (code !== 0 || !head) return;
    try {
      await git(['index-pack', '--strict', '--stdin'], { input: Readable.from(download(host, file)) });
    } finally {
      await this.#run(host, ': >"$1"; rm -f "$1"', [file]);
    }
    const tips = [...stdout.matchAll(/^([\da-f]+) (refs\/heads\/\S+)$/gm)];
    await git(['update-ref', '--stdin'], {
      input: nameOf(tips.map(([, id, ref]) => `update ${ref} ${id}\n`).join('')),
    });
    await git(branch ? ['symbolic-ref', 'HEAD', branch] : ['update-ref', '--no-deref', 'HEAD', head]);
    if (!known.includes(head)) await git(['read-tree', 'HEAD']);
  }

  async #git(access: 'read' | 'write'): Promise<Git | undefined> {
    const repository = await repositoryAt(this.mirror);
    const place = repository && { GIT_DIR: repository.own, GIT_WORK_TREE: this.mirror, GIT_ALLOW_PROTOCOL: '' };
    const git = place && gitWith(place, await confinedGit(this.mirror, this.home, access));
    return git && ((args, invocation) => git(['-C', this.mirror, ...args], invocation));
  }

  async #configured(key: string, env: Environment): Promise<string> {
    return textOf((await runProgram('git', ['config', key], { cwd: this.home, env, mayFail: true })).output.trim());
  }

  #run(host: RemoteCaller, text: string, args: string[], input = '') {
    return host.call('script.run', { ...SCRIPT, id: randomUUID(), cwd: this.root, text, args, input });
  }
}

/** The commits that have a parent which is left out, from lines of a commit and its parents. */
function edgeOf(listed: string): string {
  const commits = listed.split('\n').map((line) => line.split(' '));
  const sent = new Set(commits.map(([id]) => id));
  return commits.flatMap(([id, ...parents]) => (parents.every((each) => sent.has(each)) ? [] : `${id}\n`)).join('');
}
