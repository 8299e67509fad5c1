import { realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../../base/errors.ts';

/** The directory that a caller names, from its own if the name is relative. */
export function realDirectory(from: string, named = '.'): string {
  const path = resolve(from, named);
  try {
    if (statSync(path).isDirectory()) return realpathSync(path);
  } catch {
    // Missing, unreadable and not a directory all have the same remedy.
  }
  throw new UsageError(`${path} is not a directory that agt can enter. Check the path, or create it.`);
}
