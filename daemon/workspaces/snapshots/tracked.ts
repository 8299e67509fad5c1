import { join } from 'node:path';
import { type Name, textOf } from '../../../system/names.ts';
import { splitRecords } from '../plumbing/git.ts';
import { openRepository, stampOfFiles } from '../plumbing/repository-git.ts';
import type { Project } from './project.ts';

/** Finds the files that the person's repositories track, and that an ignore rule may match all the same. */
export class TrackedFiles {
  /** What each repository tracks, while its index stays as it was. */
  readonly #known = new Map<Name, { stamp: string; names: Name[] }>();

  constructor(private readonly project: Project) {}

  async list(nested: Name[]): Promise<Name[]> {
    return (await Promise.all(['', ...nested].map((top) => this.#trackedAt(top)))).flat();
  }

  async #trackedAt(top: Name): Promise<Name[]> {
    const repository = await openRepository(this.project, 'read', join(this.project.root, textOf(top)));
    if (!repository) return [];
    const stamp = stampOfFiles([join(repository.own, 'index')]);
    const known = this.#known.get(top);
    if (known?.stamp === stamp) return known.names;
    // The outer project's rules can match any file of a nested repository.
    const only = top ? [] : ['--ignored', '--exclude-standard'];
    const { code, output } = await repository.git(['ls-files', '-z', '--cached', ...only], { mayFail: true });
    // A broken repository must not cost the run its snapshots. The next scan asks again.
    if (code !== 0) return known?.names ?? [];
    const names = splitRecords(output)
      .filter((name) => !/(^|\/)(\.\.?|\.git)(\/|$)/.test(name))
      .map((name) => top + name);
    this.#known.set(top, { stamp, names });
    return names;
  }
}
