import { followLinks } from '../../system/links.ts';
import { isWithin, mayBeWithin, type Paths } from '../../system/paths.ts';

/**
 * Whether a file is agt's own. Keys are secret, and the daemon would lose its locks on a database by merely opening and
 * closing it. `real` has its links followed.
 */
export function isAgtsOwn(paths: Paths, real: string, access: 'read' | 'write', workspace: string): boolean {
  const state = followLinks(paths.state);
  const within = (path: string) => isWithin(followLinks(path), real);
  if (mayBeWithin(followLinks(paths.keys), real)) return true;
  if (!mayBeWithin(state, real) || [paths.config, paths.workspaces, paths.sandboxes].some(within)) return false;
  if (within(paths.terminals)) return access === 'write' || !real.endsWith('.txt');
  return !within(workspace) || isWithin(workspace, state);
}
