import { setTimeout as sleep } from 'node:timers/promises';
import { inBatches, inspect, type Name, pathOf } from '../../../system/names.ts';
import { databaseOf } from '../snapshots/databases.ts';
import { type Delta, filterDelta, namesIn } from '../snapshots/snapshot.ts';
import { Conflict } from '../writing/apply.ts';

/** How long a file in conflict is watched, to see whether a program keeps rewriting it. */
const WATCH_MS = 600;
const MAX_ATTEMPTS = 4;

/** The files that an undo leaves wholly as they are, so that they do not block the rest of it. */
export class Sparing {
  readonly names = new Set<Name>();
  readonly #uncertain: Set<Name>;

  /** `deltas` are those whose files may be spared. `except` is spared in any case. */
  constructor(
    private readonly root: string,
    private readonly deltas: Delta[],
    except: (name: Name) => boolean = () => false,
  ) {
    this.#spare(deltas.flatMap(namesIn).filter(except));
    this.#uncertain = new Set(deltas.flatMap(({ uncertain = [] }) => uncertain));
  }

  /** The deltas without the spared files, which are named as uncertain instead. */
  get remaining(): Delta[] {
    const kept = this.deltas.map((delta) => filterDelta(delta, (name) => !this.names.has(name)));
    return [...kept, { changes: [], directories: [], skipped: [], uncertain: [...this.names] }];
  }

  /** Tries again while every file in conflict has uncertain changes, or is still being changed. */
  async attempt<T>(work: () => Promise<T>): Promise<T> {
    for (let attempts = 1; ; attempts++) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof Conflict) || attempts === MAX_ATTEMPTS) throw error;
        const blocking = await this.#atRest(error.names.filter((name) => !this.#uncertain.has(name)));
        if (blocking.length > 0) throw new Conflict(blocking);
        this.#spare(error.names);
      }
    }
  }

  /** One file of a database takes the others with it. */
  #spare(names: Name[]): void {
    const databases = new Set(names.map(databaseOf));
    const related = this.deltas.flatMap(namesIn).filter((name) => databases.has(databaseOf(name)));
    for (const name of [...names, ...related]) this.names.add(name);
  }

  async #atRest(names: Name[]): Promise<Name[]> {
    if (names.length === 0) return [];
    const stamps = () =>
      inBatches(names, async (name) => {
        const file = await inspect(pathOf(this.root, name)).catch(() => undefined);
        return file?.isFile() && `${file.ino} ${file.size} ${file.mtimeMs}`;
      });
    const before = await stamps();
    await sleep(WATCH_MS);
    const after = await stamps();
    return names.filter((_, at) => before[at] === after[at]);
  }
}
