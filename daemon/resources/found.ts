import { messageOf } from '../../base/errors.ts';
import type { Resource } from '../../protocol/methods/setup.ts';
import { Unsupported, Unusable } from './files.ts';

/** Something that was found and cannot be used. */
export interface Skipped extends Pick<Resource, 'kind' | 'name' | 'path'> {
  reason: string;
  /** It is sound, but agt lacks a feature that it needs. Runs do not warn of it, unless it is a guard. */
  unsupported?: boolean;
  guard?: Guard;
}

/** What is known of a rule or a hook that might have refused a call. */
export interface Guard {
  personal: boolean;
  /** The tools that it is for, as a hook names them. */
  matcher: string;
  /** The definition or skill that it belongs to. */
  owner?: string;
  /** Differs when it is written differently. */
  written: string;
}

/** A guard that agt cannot run. The first call that it covers asks. */
export type Gap = Skipped & { guard: Guard };

/** What is found of one kind. A file that cannot be used costs only itself. */
export class Found<Item extends { name: string }> {
  readonly items: Item[] = [];
  readonly skipped: Skipped[] = [];

  constructor(private readonly kind: Resource['kind']) {}

  get gaps(): Gap[] {
    return this.skipped.filter((each): each is Gap => each.guard !== undefined);
  }

  /** Runs `read`, and records why if it throws. `guard` says what then goes unguarded. */
  try<T>(name: string, path: string, read: () => T, guard?: (error: unknown) => Guard | undefined): T | undefined {
    try {
      return read();
    } catch (error) {
      const line = error instanceof Unusable && error.line ? `line ${error.line}: ` : '';
      const [reason, unsupported] = [line + messageOf(error), error instanceof Unsupported];
      this.skipped.push({ kind: this.kind, name, path, reason, unsupported, guard: guard?.(error) });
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
