import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Archive } from './archive.ts';
import { contentOf, modeOf, type Version } from './git.ts';
import { type Name, parentsOf } from './names.ts';
import { type Change, type Delta, leftAlone, type Snapshot, unseenIn } from './snapshot.ts';

export const CONFLICT = Symbol('conflict');

/** Makes the change from `from` to `to` in a file that is now `current`. */
export async function mergeFile(
  archive: Archive,
  current: Version | undefined,
  { from, to }: Change,
): Promise<Version | undefined | typeof CONFLICT> {
  if (current === from || current === to) return to;
  if (!current || !from || !to || [current, from, to].some((version) => !version.startsWith('100'))) return CONFLICT;
  const mode = modeOf(modeOf(current) === modeOf(from) ? to : current);
  const [ours, base, theirs] = [contentOf(current), contentOf(from), contentOf(to)];
  if (ours === base || ours === theirs) return `${mode} ${theirs}`;
  if (theirs === base) return `${mode} ${ours}`;
  return archive.withScratch(async (cwd, git) => {
    for (const id of [ours, base, theirs]) {
      await writeFile(join(cwd, id), (await git(['cat-file', 'blob', id])).output, 'latin1');
    }
    const { code, output } = await git(['merge-file', '-p', ours, base, theirs], { cwd, mayFail: true });
    if (code !== 0) return CONFLICT;
    return `${mode} ${(await git(['hash-object', '-w', '--stdin'], { input: output })).output.trim()}`;
  });
}

/** What a directory would hold after some deltas were merged into it. Nothing on disk changes. */
export class Draft {
  readonly #merged: Delta[] = [];
  readonly #unsure = new Set<Name>();
  readonly #conflicts = new Set<Name>();
  readonly #changes = new Map<Name, Change>();
  readonly #isUnseen: (name: Name) => boolean;

  private constructor(
    private readonly archive: Archive,
    readonly start: Snapshot,
    private readonly files: Map<Name, Version>,
  ) {
    // Ignored files that a delta touches were taken into `start`, so one that it lacks is absent.
    this.#isUnseen = unseenIn({ ...start, ignored: [] });
  }

  static async of(archive: Archive, start: Snapshot): Promise<Draft> {
    return new Draft(archive, start, await archive.files(start.tree));
  }

  async merge(delta: Delta): Promise<void> {
    this.#merged.push(delta);
    for (const change of delta.changes) {
      const { name } = change;
      const current = this.files.get(name);
      const isHidden = !current && this.#isUnseen(name);
      if (change.blind && (isHidden || (current && current !== change.to))) {
        this.#unsure.add(name);
        continue;
      }
      const merged = isHidden ? CONFLICT : await mergeFile(this.archive, current, change);
      if (merged === CONFLICT) this.#conflicts.add(name);
      else {
        const from = this.#changes.has(name) ? this.#changes.get(name)?.from : current;
        this.#changes.set(name, { name, from, to: merged, private: change.private });
        if (merged) this.files.set(name, merged);
        else this.files.delete(name);
      }
    }
  }

  get changes(): Change[] {
    return [...this.#changes.values()].filter(({ from, to }) => from !== to);
  }

  get skipped(): Name[] {
    return [...new Set([...this.#unsure, ...leftAlone(this.#merged, (name) => this.#changes.has(name))])];
  }

  /** Files that cannot be merged, and those that would have to be a file and a directory at once. */
  get conflicts(): Name[] {
    const added = this.changes.filter(({ from, to }) => to && !from);
    const clashes = added.flatMap(({ name }) => parentsOf(name).filter((parent) => this.files.has(parent)));
    return [...this.#conflicts, ...clashes];
  }

  async save(): Promise<Snapshot> {
    const { changes, start, archive } = this;
    if (changes.length === 0) return start;
    const entries = changes.map(({ name, to }): [Name, Version | undefined] => [name, to]);
    const newlyPrivate = changes.filter((change) => change.private).map(({ name }) => name);
    return archive.save({
      ...start,
      tree: await archive.buildTree(entries, start.tree),
      private: [...new Set([...start.private, ...newlyPrivate])],
    });
  }
}
