/** More than can be under way at once. */
const MAX_KEPT = 32;

/** Keeps the latest calls that must not be made twice, for a daemon whose link dropped before the answer. */
export class Results {
  readonly #kept = new Map<string, Promise<unknown>>();

  once<T>(id: string, work: () => Promise<T>): Promise<T> {
    const result = (this.#kept.get(id) as Promise<T> | undefined) ?? work();
    this.#kept.set(id, result);
    for (const oldest of [...this.#kept.keys()].slice(0, -MAX_KEPT)) this.#kept.delete(oldest);
    return result;
  }
}
