import { existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';
import { AgtError, messageOf, UsageError } from '../../base/errors.ts';
import { replaceSync } from '../../system/durable.ts';

const Keys = z.record(z.string(), z.string());

/** The keys that `agt login` stored, by provider, in a file that only its owner can read. */
export class KeyFile {
  constructor(private readonly file: string) {}

  read(): Map<string, string> {
    if (!existsSync(this.file)) return new Map();
    try {
      return new Map(Object.entries(Keys.parse(JSON.parse(readFileSync(this.file, 'utf8')))));
    } catch {
      // Do not pass on the parser's message, which could quote a key.
      throw new UsageError({
        problem: `${this.file} is damaged or unreadable`,
        fix: 'Remove it, then run `agt login` again.',
      });
    }
  }

  save(provider: string, key: string): void {
    this.#write(this.read().set(provider, key));
  }

  /** Sets several entries at once. An undefined one is removed. */
  update(entries: Record<string, string | undefined>): void {
    const keys = this.read();
    for (const [name, value] of Object.entries(entries)) {
      if (value === undefined) keys.delete(name);
      else keys.set(name, value);
    }
    this.#write(keys);
  }

  /** Returns whether the provider had a stored key. */
  remove(provider: string): boolean {
    const keys = this.read();
    if (!keys.delete(provider)) return false;
    this.#write(keys);
    return true;
  }

  #write(keys: Map<string, string>): void {
    try {
      replaceSync(this.file, `${JSON.stringify(Object.fromEntries(keys), null, 2)}\n`);
    } catch (error) {
      throw new AgtError(`Cannot write ${this.file} (${messageOf(error)}). The stored keys are as they were.`);
    }
  }
}
