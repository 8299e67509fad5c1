// The lock files of git that would keep a revision from updating an index or a stash.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgtError } from '../../../base/errors.ts';
import { inspect } from '../../../system/names.ts';
import type { Repository } from '../plumbing/repository.ts';

/** Outlasts the `git status` of an editor or a prompt. */
const LOCK_WAIT_MS = 2_000;
const POLL_MS = 50;

export class Locked extends AgtError {}

export const indexLocksOf = ({ own }: Repository): string[] => [join(own, 'index.lock')];

export const stashLocksOf = ({ common }: Repository): string[] =>
  ['refs/stash.lock', 'reftable/tables.list.lock'].map((name) => join(common, name));

/** Waits briefly for these lock files to go. */
export async function requireUnlocked(locks: string[]): Promise<void> {
  const deadline = performance.now() + LOCK_WAIT_MS;
  for (const lock of locks) {
    while (await inspect(lock)) {
      if (performance.now() > deadline) throw new Locked(`git has locked ${lock}`);
      await sleep(POLL_MS);
    }
  }
}
