import { type Name, textOf } from '../../../system/names.ts';
import { contentOf, modeOf, SUBMODULE, SYMLINK, splitRecords, type Version } from '../plumbing/git.ts';
import { oidIn, oidOf } from '../plumbing/lfs.ts';
import { entriesOf } from '../plumbing/queries.ts';
import type { Archive } from '../snapshots/archive.ts';
import type { CopyRepository } from './copy-repository.ts';

/** The files of a repository's commits as git checks them out, line endings and Git LFS included, stored in the archive. */
export class Checkouts {
  readonly #commits = new Map<string, { entries: Map<Name, Version>; modified: Set<Name> }>();

  /** `onDisk` are the files of the whole copy. */
  constructor(
    private readonly archive: Archive,
    private readonly repository: CopyRepository,
    private readonly onDisk: Map<Name, Version>,
  ) {}

  async versionOf(commit: string, path: Name): Promise<Version | undefined> {
    const { entries, modified } = this.#commits.get(commit) ?? (await this.#read(commit));
    const entry = entries.get(path);
    if (!entry || modeOf(entry) === SUBMODULE) return undefined;
    const present = this.onDisk.get(this.repository.prefix + path);
    if (present && !modified.has(path)) return present;
    const form = modeOf(entry) === SYMLINK ? ['blob'] : ['--filters', `--path=${textOf(path)}`];
    const { output } = await this.repository.git(['cat-file', ...form, contentOf(entry)]);
    const oid = oidIn(output);
    const content = oid && (await this.#lfsContent(oid, present));
    return `${modeOf(entry)} ${await this.archive.saveBlob(content ?? output)}`;
  }

  /** The file on disk is tried first, since the store may lie outside the copy. */
  async #lfsContent(oid: string, present: Version | undefined): Promise<string | undefined> {
    const onDisk = present && (await this.archive.git(['cat-file', 'blob', contentOf(present)])).output;
    return onDisk && oidOf(onDisk) === oid ? onDisk : (await this.repository.lfs())?.read(oid);
  }

  /** Whether the file on disk is as the commit has it, or is missing from both. */
  async isAsIn(commit: string, path: Name): Promise<boolean> {
    const { entries, modified } = this.#commits.get(commit) ?? (await this.#read(commit));
    return entries.has(path) ? !modified.has(path) : !this.onDisk.has(this.repository.prefix + path);
  }

  async #read(commit: string) {
    const { git } = this.repository;
    const options = ['--name-only', '-z', '--no-renames', '--no-ext-diff', '--no-textconv', '--ignore-submodules'];
    const [entries, { output }] = await Promise.all([entriesOf(git, commit), git(['diff', ...options, commit, '--'])]);
    const known = { entries, modified: new Set(splitRecords(output)) };
    this.#commits.set(commit, known);
    return known;
  }
}
