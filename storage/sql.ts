import type { Database, Statement } from 'better-sqlite3';
import { AgtError } from '../base/errors.ts';

/** A write to a transcript or a run that came after the daemon began to stop. */
export class Frozen extends AgtError {
  constructor() {
    super('The daemon is stopping. Try again in a moment.');
  }
}

/** A database whose statements are prepared on first use. */
export class Sql {
  isFrozen = false;
  readonly #statements = new Map<string, Statement>();

  readonly #rollbackListeners: (() => void)[] = [];
  readonly #transact: (work: () => unknown) => unknown;

  constructor(readonly database: Database) {
    this.#transact = database.transaction((work: () => unknown) => work());
  }

  get<Row>(source: string, ...values: unknown[]): Row | undefined {
    return this.#prepare(source).get(...values) as Row | undefined;
  }

  all<Row>(source: string, ...values: unknown[]): Row[] {
    return this.#prepare(source).all(...values) as Row[];
  }

  /** Reads rows as they are asked for. Nothing can be written until the loop over them has ended. */
  each<Row>(source: string, ...values: unknown[]): Iterable<Row> {
    return this.#prepare(source).iterate(...values) as Iterable<Row>;
  }

  run(source: string, ...values: unknown[]): { changes: number; id: number } {
    const { changes, lastInsertRowid } = this.#prepare(source).run(...values);
    return { changes, id: Number(lastInsertRowid) };
  }

  transaction<T>(work: () => T): T {
    try {
      return this.#transact(work) as T;
    } catch (error) {
      for (const listener of this.#rollbackListeners) listener();
      throw error;
    }
  }

  /** A transaction that outlasts a kill at once, and a power cut as soon as any later one does. */
  unsynced<T>(work: () => T): T {
    this.database.exec('PRAGMA synchronous = NORMAL');
    try {
      return this.transaction(work);
    } finally {
      this.database.exec('PRAGMA synchronous = FULL');
    }
  }

  refuseIfFrozen(): void {
    if (this.isFrozen) throw new Frozen();
  }

  onRollback(listener: () => void): void {
    this.#rollbackListeners.push(listener);
  }

  #prepare(source: string): Statement {
    const statement = this.#statements.get(source) ?? this.database.prepare(source);
    this.#statements.set(source, statement);
    return statement;
  }
}
