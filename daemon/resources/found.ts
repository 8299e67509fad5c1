import { messageOf } from '../../base/errors.ts';
import type { Resource } from '../../protocol/methods/setup.ts';
import { Unusable } from './files.ts';

/** Something that was found and cannot be used. */
export interface Skipped extends Pick<Resource, 'kind' | 'name' | 'path'> {
  reason: string;
  /** It is sound, but agt lacks a feature that it needs. Runs do not warn of it. */
  unsupported?: boolean;
}

/** What is found of one kind. A file that cannot be used costs only itself. */
export class Found<Item extends { name: string }> {
  readonly items: Item[] = [];
  readonly skipped: Skipped[] = [];

  constructor(private readonly kind: Resource['kind']) {}

  /** Runs `read`, and records why if it throws. */
  try<T>(name: string, path: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      const line = error instanceof Unusable && error.line ? `line ${error.line}: ` : '';
      this.skip(name, path, line + messageOf(error));
      return undefined;
    }
  }

  skip(name: string, path: string, reason: string, unsupported?: boolean): void {
    this.skipped.push({ kind: this.kind, name, path, reason, unsupported });
  }

  named(name: string): Item | undefined {
    return this.items.find((item) => item.name === name);
  }
}
