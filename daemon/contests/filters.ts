import { quote } from '../../base/shell-quote.ts';
import type { Core } from '../core/core.ts';
import { serviceVariables } from '../core/credential-paths.ts';
import type { Scope } from '../core/scope.ts';
import { canMount, program, restrictions } from '../sandbox/bubblewrap.ts';
import { sandboxLayout } from '../sandbox/layout.ts';
import { coveredSockets, mountOptions, neededFromRun } from '../sandbox/mount-options.ts';
import type { Mount } from '../sandbox/mounts.ts';

/**
 * Shell text that starts a git filter in the person's directory `home`, where its scripts are. An agent may have edited
 * those, so the filter sees what a sandbox sees, and has no network and nothing to write but its own `/tmp`.
 */
export function filterLauncher(core: Core, scope: Scope, home: string, tmp: string): string {
  const inProject = ['/usr/bin/env', '-u', 'GIT_INDEX_FILE', `GIT_WORK_TREE=${home}`, `PATH=${scope.env.PATH ?? ''}`];
  if (!canMount()) return `cd ${quote(home)} && ${inProject.map(quote).join(' ')}`;

  const conversation = { ...scope.conversation, workspace: home, origin: null, machine: null };
  const layout = sandboxLayout(core, { ...scope, conversation });
  const mounts: Mount[] = [...layout.map(readOnly), { at: '/tmp', from: tmp, access: 'write' }, ...neededFromRun()];
  const argv = [
    program('bwrap'),
    ...restrictions,
    ...['--unshare-net', '--new-session', '--chdir', home],
    ...mountOptions([...mounts, ...coveredSockets(mounts)], { empty: '/dev/null' }).options,
    ...['--setenv', 'TMPDIR', '/tmp'],
    ...serviceVariables.flatMap((name) => ['--unsetenv', name]),
    ...['--', ...inProject],
  ];
  return argv.map(quote).join(' ');
}

const readOnly = (mount: Mount): Mount => (mount.access === 'write' ? { ...mount, access: 'read' } : mount);
