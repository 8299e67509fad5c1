// Says what the model may have meant by a path that does not exist.
import { basename, dirname, join } from 'node:path';
import { nearest } from '../../../base/nearest.ts';
import type { Scope } from '../../core/scope.ts';
import { rowsOf } from '../../terminals/addresses.ts';
import type { FileContext } from './target.ts';
import { findTarget, type Target } from './target.ts';

/** The error for `path`, which led to `target`. */
export async function missing(core: FileContext, scope: Scope, path: string, target: Target): Promise<Error> {
  const hint = (await noteOnShell(core, scope, path)) ?? (await similarName(target));
  return new Error(`${target.name} does not exist. ${hint}`);
}

async function similarName({ real, disk }: Target): Promise<string> {
  const names = (await disk.list(dirname(real)).catch(() => [])).map((entry) => entry.name);
  const lowered = names.map((each) => each.toLowerCase());
  const similar = names[lowered.indexOf(nearest(basename(real), lowered) ?? '')];
  return similar ? `Did you mean ${similar}?` : 'List its directory to find the name.';
}

/** Points out that a relative path leads to something from the directory of one of the conversation's shells. */
export async function noteOnShell(core: FileContext, scope: Scope, path: string): Promise<string | undefined> {
  if (/^(\/|~|file:)/.test(path)) return undefined;
  for (const { key } of rowsOf(core, scope.conversation)) {
    const cwd = core.store.terminals.state(key)?.cwd;
    const other = cwd ? await findTarget(core, scope, join(cwd, path), 'read').catch(() => undefined) : undefined;
    // What is outside the workspace may need an approval even to be looked for.
    if (!other || (other.inside === undefined && scope.conversation.mode !== 'yolo')) continue;
    if (await other.disk.withFile(other.real, async ({ kind }) => kind !== 'missing').catch(() => false))
      return `File tools start at the workspace, not at the shell's directory. Did you mean ${other.name}?`;
  }
  return undefined;
}
