import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { coveredBy, type Name, nameOf } from '../../../system/names.ts';
import { setEntries, splitRecords, type Version } from '../plumbing/git.ts';
import type { Archive } from '../snapshots/archive.ts';
import { differences, filesIn } from '../snapshots/delta.ts';
import { CONFLICT, mergeFile } from '../snapshots/merge.ts';
import { type Snapshot, unseenIn } from '../snapshots/snapshot.ts';
import type { PersonsGit } from './persons-git.ts';

export interface Work {
  /** The commit that the person had checked out, and the contestant's latest. Either may be missing in a new repository. */
  base: string | undefined;
  tip: string | undefined;
  /** The person's files, uncommitted changes included, and those that the contestant made of them. */
  start: Snapshot;
  end: Snapshot;
  /** For the commit of what it left uncommitted. */
  message: string;
}

/** For a person who has told git no name. */
const ANONYMOUS = { GIT_AUTHOR_NAME: 'agt', GIT_AUTHOR_EMAIL: '', GIT_COMMITTER_NAME: 'agt', GIT_COMMITTER_EMAIL: '' };

/** Makes the commits of a contestant's branch in the person's repository, without the person's uncommitted changes. */
export class BranchBuilder {
  /** Files in which the two have changed the same lines. They are as the contestant left them. */
  readonly entangled = new Set<Name>();
  /** Changed files that no commit here can hold. */
  skipped: Name[] = [];
  commits = 0;
  #baseTree = '';
  /** The person's uncommitted changes: each file as it was committed, and as they had it. */
  #personal = new Map<Name, [Version | undefined, Version | undefined]>();

  constructor(
    private readonly archive: Archive,
    private readonly repository: PersonsGit,
    private readonly work: Work,
  ) {}

  /** Returns the branch's last commit, and the files in which it differs from the base. */
  async build(): Promise<{ commit: string | undefined; files: Name[] }> {
    const { git } = this.repository;
    const { base, tip, start, end } = this.work;
    this.#baseTree = await this.#treeOf(base);
    const revisions = tip ? [tip, '--not', '--all', ...(base ? [base] : [])] : [];
    const listed = tip ? (await git(['rev-list', '--topo-order', '--reverse', ...revisions])).output : '';
    const names = await this.#namesIn(listed);
    this.#personal = (await differences(git, this.#baseTree, await this.#overlay(base, start, names))).files;

    const rewritten = new Map<string, string>();
    for (const commit of listed.match(/\w+/g) ?? []) rewritten.set(commit, await this.#rewrite(commit, rewritten));
    this.commits = rewritten.size;
    const parent = tip && (rewritten.get(tip) ?? tip);
    const tree = await this.#withoutPersonal(await this.#overlay(tip, end, names));
    const commit = tree === (await this.#treeOf(parent)) ? parent : await this.#commit(tree, parent);
    return { commit, files: [...(await differences(git, this.#baseTree, tree)).files.keys()] };
  }

  /** The files that these commits or the contestant's last files change, outside nested repositories. */
  async #namesIn(commits: string): Promise<Name[]> {
    const { start, end } = this.work;
    const listing = [
      'diff-tree',
      '-r',
      '-z',
      '-m',
      '--root',
      '--name-only',
      '--no-renames',
      '--no-commit-id',
      '--stdin',
    ];
    const committed = splitRecords((await this.repository.git(listing, { input: commits })).output);
    const { changes, skipped } = await this.archive.delta(start, end);
    const isInNested = coveredBy([...start.repositories, ...end.repositories]);
    const isLeft = ({ name, blind }: (typeof changes)[number]) => blind || isInNested(name);
    this.skipped = [...skipped, ...changes.filter(isLeft).map(({ name }) => name)];
    const changed = changes.filter((change) => !isLeft(change)).map(({ name }) => name);
    return [...new Set([...committed.filter((name) => !isInNested(`${name}/`)), ...changed])];
  }

  /** A commit's tree, with these files as a snapshot has them. They pass through the person's filters, as for `git add`. */
  async #overlay(commit: string | undefined, snapshot: Snapshot, names: Name[]): Promise<string> {
    const [held, isUnseen] = [await filesIn(this.archive.git, snapshot.tree), unseenIn(snapshot)];
    const present = names.filter((name) => held.has(name));
    const absent = names.filter((name) => !held.has(name) && !isUnseen(name));
    return this.repository.withScratch(async (scratch, git) => {
      const directory = join(scratch, 'files');
      await mkdir(directory);
      await this.archive.checkOut(
        present.map((name) => [name, held.get(name)]),
        directory,
      );
      if (commit) await git(['read-tree', commit]);
      const update = (how: string[], some: Name[]) =>
        git(['update-index', ...how, '-z', '--stdin'], {
          cwd: directory,
          env: { GIT_WORK_TREE: directory },
          input: some.map((name) => `${name}\0`).join(''),
        });
      await update(['--force-remove'], absent);
      await update(['--add', '--replace'], present);
      return (await git(['write-tree'])).output.trim();
    });
  }

  async #withoutPersonal(tree: string): Promise<string> {
    const entries: [Name, Version | undefined][] = [];
    const { files } = await differences(this.repository.git, this.#baseTree, tree);
    for (const [name, [committed, uncommitted]] of this.#personal) {
      const [, version] = files.get(name) ?? [];
      if (!files.has(name)) continue;
      const merged = await mergeFile(this.repository, version, { from: uncommitted, to: committed });
      if (merged === CONFLICT) this.entangled.add(name);
      else entries.push([name, merged]);
    }
    if (entries.length === 0) return tree;
    return this.repository.withScratch(async (_, git) => {
      await git(['read-tree', tree]);
      await setEntries(git, entries, tree.length);
      return (await git(['write-tree'])).output.trim();
    });
  }

  /** A commit that needs no change keeps its id. Any other keeps all but its signature. */
  async #rewrite(commit: string, rewritten: Map<string, string>): Promise<string> {
    const { git } = this.repository;
    const { output } = await git(['cat-file', 'commit', commit]);
    const header = output.slice(0, output.indexOf('\n\n') + 1);
    const tree = await this.#withoutPersonal(await this.#treeOf(commit));
    const changed = header
      .replace(/^tree \w+/, `tree ${tree}`)
      .replace(/^parent (\w+)$/gm, (_, parent) => `parent ${rewritten.get(parent) ?? parent}`);
    if (changed === header) return commit;
    const input = changed.replace(/^gpgsig.*\n( .*\n)*/gm, '') + output.slice(header.length);
    return (await git(['hash-object', '-t', 'commit', '-w', '--stdin'], { input })).output.trim();
  }

  async #commit(tree: string, parent: string | undefined): Promise<string> {
    const { git } = this.repository;
    const isKnown = (await git(['var', 'GIT_COMMITTER_IDENT'], { mayFail: true })).code === 0;
    const invocation = { input: `${nameOf(this.work.message)}\n`, env: isKnown ? {} : ANONYMOUS };
    this.commits++;
    return (await git(['commit-tree', tree, ...(parent ? ['-p', parent] : [])], invocation)).output.trim();
  }

  async #treeOf(commit: string | undefined): Promise<string> {
    const { git } = this.repository;
    return (await (commit ? git(['rev-parse', `${commit}^{tree}`]) : git(['mktree'], { input: '' }))).output.trim();
  }
}
