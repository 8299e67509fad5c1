/** Keeps calls that must not be made twice, for a daemon whose link dropped before the answer. */
export class Results {
  readonly #kept = new Map<string, Promise<unknown>>();
  readonly #ended: string[] = [];

  /** `most` is how many are kept once they have ended: no fewer than can be under way at once. */
  constructor(private readonly most: number) {}

  once<T>(id: string, work: () => Promise<T>): Promise<T> {
    const result = (this.#kept.get(id) as Promise<T> | undefined) ?? work().finally(() => this.#end(id));
    this.#kept.set(id, result);
    return result;
  }

  #end(id: string): void {
    this.#ended.push(id);
    if (this.#ended.length > this.most) this.#kept.delete(this.#ended.shift() ?? '');
  }
}
