import { coveredBy, type Name, nameOf } from '../../../system/names.ts';
import { setEntries, type Version } from '../plumbing/git.ts';
import { emptyTreeOf, entriesOf, type Index, namesChangedBy } from '../plumbing/queries.ts';
import type { Archive } from '../snapshots/archive.ts';
import { differences } from '../snapshots/delta.ts';
import { CONFLICT, mergeFile } from '../snapshots/merge.ts';
import type { Delta, Snapshot } from '../snapshots/snapshot.ts';
import { type PersonsGit, writeTree } from './persons-git.ts';
import { stage } from './staging.ts';

/** What a branch is made of. In a new repository, any of its commits may be missing. */
export interface BranchWork {
  /** The person's files without the contestant's changes, and the commit that their uncommitted changes lie on. */
  start: Snapshot;
  head: string | undefined;
  /** What `start` was as each of the contestant's commits was made, if the person has worked on since. */
  startsOfCommits?: Map<string, Snapshot>;
  /** What was checked out before the contestant's changes in the person's directory. `head` may hold some of those. */
  headBefore: string | undefined;
  /** The contestant's files, its index and its latest commit. */
  end: Snapshot;
  index: Index;
  tip: string | undefined;
  /** Its commits with their parents, oldest first, and the other commits that they stand on. */
  own: Map<string, string[]>;
  bases: string[];
  changes: Delta[];
  /** Files that it took out of the index, and submodules in which it checked out another commit. */
  untracked: Name[];
  submodules: [Name, Version][];
}

export interface BuiltBranch {
  commit: string | undefined;
  /** How many commits it has above the bases, and the files that those change. */
  commits: number;
  files: Name[];
  /** Changed files that are not on it: too big, ignored, or in a nested repository. */
  skipped: Name[];
  /** Files in which the person and the contestant changed the same lines. They are as the contestant left them. */
  entangled: Name[];
}

/** For a person who has told git no name. */
const ANONYMOUS = { GIT_AUTHOR_NAME: 'agt', GIT_AUTHOR_EMAIL: '', GIT_COMMITTER_NAME: 'agt', GIT_COMMITTER_EMAIL: '' };

/** Makes the commits of a contestant's branch in the person's repository, without the person's uncommitted changes. */
export class BranchBuilder {
  readonly #entangled = new Set<Name>();
  /** The changes that reverse the person's uncommitted ones. */
  readonly #reversals = new Map<Name, { from: Version | undefined; to: Version | undefined }>();
  /** The tree whose uncommitted changes those are. */
  #reversedTree: string | undefined;

  constructor(
    private readonly archive: Archive,
    private readonly repository: PersonsGit,
    private readonly work: BranchWork,
  ) {}

  /** `message` is for the commit of what the contestant left uncommitted. */
  async build(message: string): Promise<BuiltBranch> {
    const { start, startsOfCommits, tip, own, end, index, submodules } = this.work;
    const { names, skipped } = await this.#changedFiles();

    const rewritten = new Map<string, string>();
    for (const commit of own.keys()) {
      await this.#findUncommitted(startsOfCommits?.get(commit) ?? start, names);
      rewritten.set(commit, await this.#rewrite(commit, rewritten));
    }
    await this.#findUncommitted(start, names);
    const parent = tip && (rewritten.get(tip) ?? tip);

    const addable = names.filter((name) => !index.overlooked.has(name));
    const staging = { commit: tip, snapshot: end, names: addable, tracked: index.tracked };
    const staged = await stage(this.archive, this.repository, staging);
    const tree = await this.#withoutUncommitted(await this.#withEntries(staged.tree, submodules));
    const isCommitted = tree === (await this.#treeOf(parent));
    const files = await this.#changedFromBases(tree);
    return {
      commit: isCommitted ? parent : await this.#commit(tree, parent, message),
      commits: own.size + (isCommitted ? 0 : 1),
      files: [...files.keys()],
      skipped: [...new Set([...skipped, ...staged.ignored])].filter((name) => !files.has(name)),
      entangled: [...this.#entangled],
    };
  }

  /** The files that the contestant changed, committed or not, and those of them that `git add` would pass over. */
  async #changedFiles(): Promise<{ names: Name[]; skipped: Name[] }> {
    const { start, end, own, index, untracked } = this.work;
    const changes = this.work.changes.flatMap((delta) => delta.changes);
    const isNested = coveredBy([...start.repositories, ...end.repositories]);
    const isLeft = ({ name, blind }: (typeof changes)[number]) => blind || isNested(name);
    const committed = [...(await namesChangedBy(this.repository.git, own)), ...untracked];
    const names = [
      ...committed.filter((name) => !isNested(`${name}/`)),
      ...changes.filter((change) => !isLeft(change)).map(({ name }) => name),
    ];
    const skipped = [
      ...this.work.changes.flatMap((delta) => delta.skipped),
      ...changes.filter((change) => isLeft(change) || index.overlooked.has(change.name)).map(({ name }) => name),
    ];
    return { names: [...new Set(names)], skipped };
  }

  async #findUncommitted(start: Snapshot, names: Name[]): Promise<void> {
    if (start.tree === this.#reversedTree) return;
    this.#reversedTree = start.tree;
    this.#reversals.clear();
    const { git } = this.repository;
    const { head, headBefore } = this.work;
    const { tree } = await stage(this.archive, this.repository, { commit: head, snapshot: start, names });
    const before = headBefore && headBefore !== head ? await entriesOf(git, headBefore) : undefined;
    for (const [name, [committed, persons]] of (await differences(git, await this.#treeOf(head), tree)).files) {
      // `start` lacks the contestant's changes even where they have been committed since, which is not the person's doing.
      const merged = before
        ? await mergeFile(this.repository, persons, { from: before.get(name), to: committed })
        : persons;
      this.#reversals.set(name, { from: merged === CONFLICT ? persons : merged, to: committed });
    }
  }

  async #withoutUncommitted(tree: string): Promise<string> {
    if (this.#reversals.size === 0) return tree;
    const entries: [Name, Version | undefined][] = [];
    for (const [name, version] of await this.#changedFromBases(tree)) {
      const reversal = this.#reversals.get(name);
      const merged = reversal ? await mergeFile(this.repository, version, reversal) : version;
      if (merged === CONFLICT) this.#entangled.add(name);
      else if (merged !== version) entries.push([name, merged]);
    }
    return this.#withEntries(tree, entries);
  }

  /** The files in which a tree differs from every base. */
  async #changedFromBases(tree: string): Promise<Map<Name, Version | undefined>> {
    const { git } = this.repository;
    const [first, ...others] = this.work.bases;
    const { files } = await differences(git, await this.#treeOf(first), tree);
    for (const base of others) {
      const differing = (await differences(git, base, tree)).files;
      for (const name of files.keys()) if (!differing.has(name)) files.delete(name);
    }
    return new Map([...files].map(([name, [, version]]) => [name, version]));
  }

  async #withEntries(tree: string, entries: [Name, Version | undefined][]): Promise<string> {
    if (entries.length === 0) return tree;
    return this.repository.withScratch(async (_, git) => {
      await git(['read-tree', tree]);
      await setEntries(git, entries, tree.length);
      return writeTree(git);
    });
  }

  /** A commit that needs no change keeps its id. Any other keeps all but its signature. */
  async #rewrite(commit: string, rewritten: Map<string, string>): Promise<string> {
    const { git } = this.repository;
    const { output } = await git(['cat-file', 'commit', commit]);
    const header = output.slice(0, output.indexOf('\n\n') + 1);
    const tree = await this.#withoutUncommitted(await this.#treeOf(commit));
    const changed = header
      .replace(/^tree \w+/, `tree ${tree}`)
      .replace(/^parent (\w+)$/gm, (_, parent) => `parent ${rewritten.get(parent) ?? parent}`);
    if (changed === header) return commit;
    const input = changed.replace(/^gpgsig.*\n( .*\n)*/gm, '') + output.slice(header.length);
    return (await git(['hash-object', '-t', 'commit', '-w', '--stdin'], { input })).output.trim();
  }

  async #commit(tree: string, parent: string | undefined, message: string): Promise<string> {
    const { git } = this.repository;
    const isKnown = (await git(['var', 'GIT_COMMITTER_IDENT'], { mayFail: true })).code === 0;
    const invocation = { input: `${nameOf(message)}\n`, env: isKnown ? {} : ANONYMOUS };
    return (await git(['commit-tree', tree, ...(parent ? ['-p', parent] : [])], invocation)).output.trim();
  }

  async #treeOf(commit: string | undefined): Promise<string> {
    const { git } = this.repository;
    return commit ? (await git(['rev-parse', `${commit}^{tree}`])).output.trim() : emptyTreeOf(git);
  }
}
