import { join } from 'node:path';
import { inspect, type Name, textOf } from '../../../system/names.ts';
import { type Git, makeGitDirectory, splitRecords } from '../plumbing/git.ts';
import { writePrivateFile } from '../plumbing/private.ts';
import { readText, repositoryAt } from '../plumbing/repository.ts';

const SHA256_CONFIG = '[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n';

/** Finds the files that the person's repositories track, and that an ignore rule may match all the same. */
export class TrackedFiles {
  /** What each repository tracks, while its index stays as it was. */
  readonly #known = new Map<Name, { stamp: string; names: Name[] }>();

  constructor(
    private readonly root: string,
    private readonly gitDirectory: string,
    private readonly git: Git,
  ) {}

  async list(nested: Name[]): Promise<Name[]> {
    return (await Promise.all(['', ...nested].map((prefix) => this.#trackedAt(prefix)))).flat();
  }

  async #trackedAt(prefix: Name): Promise<Name[]> {
    const repository = await repositoryAt(join(this.root, textOf(prefix)));
    const index = repository && join(repository.own, 'index');
    const file = index ? await inspect(index) : undefined;
    if (!index || !file?.isFile()) return [];
    const stamp = `${file.ino} ${file.mtimeMs}`;
    const known = this.#known.get(prefix);
    if (known?.stamp === stamp) return known.names;
    const only = prefix ? [] : ['--ignored', '--exclude-standard'];
    const invocation = { env: { GIT_INDEX_FILE: index, ...(await this.#readerOf(repository.common)) }, mayFail: true };
    const { output } = await this.git(['ls-files', '-z', '--cached', ...only], invocation);
    const names = splitRecords(output)
      .filter((name) => !/(^|\/)(\.\.?|\.git)(\/|$)/.test(name))
      .map((name) => prefix + name);
    this.#known.set(prefix, { stamp, names });
    return names;
  }

  /** An index can be read only from a git directory with the same hash function. */
  async #readerOf(common: string): Promise<Record<string, string>> {
    if (!/^\s*objectformat\s*=\s*sha256/im.test((await readText(join(common, 'config'))) ?? '')) return {};
    const path = join(this.gitDirectory, 'sha256');
    // A crash may have left it empty.
    if (!(await readText(join(path, 'config')))) {
      await makeGitDirectory(path);
      await writePrivateFile(join(path, 'config'), SHA256_CONFIG);
    }
    return { GIT_DIR: path, GIT_OBJECT_DIRECTORY: join(path, 'objects') };
  }
}
