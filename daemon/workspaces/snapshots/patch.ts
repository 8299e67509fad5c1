import { type Name, textOf } from '../../../system/names.ts';
import type { Version } from '../plumbing/git.ts';
import type { Archive } from './archive.ts';
import { filesIn } from './delta.ts';
import { CONFLICT, mergeFile } from './merge.ts';
import { type Delta, type Snapshot, unseenIn } from './snapshot.ts';

type Versions = Map<Name, Version | undefined>;

export interface FileStat {
  path: string;
  /** Lines. Both are 0 for a binary file. */
  added: number;
  removed: number;
}

/** The net effect of some deltas, without whatever else happened between them. */
export class Patch {
  private constructor(
    private readonly archive: Archive,
    private readonly trees: string[] | undefined,
    /** Changed files that no snapshot holds, or that someone else changed. */
    readonly skipped: string[],
  ) {}

  /** With `now`, the patch leads to the files of that snapshot, and so lacks what has been taken out of them since. */
  static async of(archive: Archive, deltas: Delta[], now?: Snapshot): Promise<Patch> {
    const first: Versions = new Map();
    const last: Versions = new Map();
    const unsure: Name[] = [];
    for (const change of deltas.flatMap(({ changes }) => changes)) {
      const { name, from, to, blind } = change;
      // A file that has only stopped being ignored, such as `.env`, is not the conversation's work.
      if (blind) {
        unsure.push(name);
        continue;
      }
      if (!first.has(name)) first.set(name, from);
      const merged = last.has(name) ? await mergeFile(archive, last.get(name), change) : to;
      last.set(name, merged === CONFLICT ? to : merged);
    }
    if (now && first.size > 0) await moveOnto(archive, now, first, last);
    const present = (files: Versions) => [...files].filter(([, version]) => version);
    const trees =
      first.size > 0 ? await Promise.all([first, last].map((files) => archive.buildTree(present(files)))) : undefined;
    const foreign = deltas.flatMap(({ uncertain = [] }) => uncertain).filter((name) => !first.has(name));
    const skipped = new Set([...unsure, ...deltas.flatMap(({ skipped }) => skipped), ...foreign]);
    return new Patch(archive, trees, [...skipped].map(textOf));
  }

  /** The patch in the form that `git apply` takes. */
  async bytes(): Promise<Buffer> {
    return Buffer.from(await this.#diff('--patch', '--binary'), 'latin1');
  }

  async summary(): Promise<Buffer> {
    return Buffer.from(await this.#diff('--stat'), 'latin1');
  }

  async files(): Promise<FileStat[]> {
    // A rename has an empty name, then the old one and the new.
    const records = (await this.#diff('--numstat', '-z')).matchAll(/([\d-]+)\t([\d-]+)\t(?:\0[^\0]+\0)?([^\0]+)\0/g);
    return [...records].map(([, added, removed, name = '']) => ({
      path: textOf(name),
      added: Number(added) || 0,
      removed: Number(removed) || 0,
    }));
  }

  async #diff(...format: string[]): Promise<string> {
    return this.trees ? (await this.archive.git(['diff-tree', '-r', '-M', ...format, ...this.trees])).output : '';
  }
}

/** Makes `last` the present version of each file, and `first` what that would be with the change taken back. */
async function moveOnto(archive: Archive, now: Snapshot, first: Versions, last: Versions): Promise<void> {
  const present = await filesIn(archive.git, now.tree);
  const isUnseen = unseenIn(now);
  for (const [name, from] of last) {
    const current = present.get(name);
    if (current === from || (!current && isUnseen(name))) continue;
    const to = first.get(name);
    const reverted = await mergeFile(archive, current, { from, to }, { changeWins: true });
    // Nothing is left of a change to a file that has been deleted, or made anew, since.
    const unmerged = current && from ? to : current;
    first.set(name, reverted === CONFLICT ? unmerged : reverted);
    last.set(name, current);
  }
}
