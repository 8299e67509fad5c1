import { quote } from '../../base/shell-quote.ts';
import type { Core } from '../core/core.ts';
import { serviceVariables } from '../core/credential-paths.ts';
import type { Scope } from '../core/scope.ts';
import { canMount, program, restrictions } from '../sandbox/bubblewrap.ts';
import { sandboxLayout } from '../sandbox/layout.ts';
import { coveredSockets, mountOptions, neededFromRun } from '../sandbox/mount-options.ts';
import type { Mount } from '../sandbox/mounts.ts';
import { SandboxedCode } from '../sandbox/outside.ts';

/**
 * Shell text that starts a git filter in the person's directory `home`, where its scripts are. An agent may have edited
 * those, so the filter sees what a sandbox sees, and has no network and nothing to write but its own `/tmp`.
 */
export async function filterLauncher(
  core: Core,
  scope: Scope,
  home: string,
  tmp: string,
  commands: string[],
): Promise<string> {
  const inProject = ['/usr/bin/env', '-u', 'GIT_INDEX_FILE', `GIT_WORK_TREE=${home}`, `PATH=${scope.env.PATH ?? ''}`];
  const conversation = { ...scope.conversation, workspace: home, origin: null, machine: null };
  if (!canMount()) {
    const finder = new SandboxedCode(conversation, scope.env, false);
    const written = (await Promise.all(commands.map((each) => finder.list(finder.read(each, home), home)))).flat();
    if (written.length === 0) return `cd ${quote(home)} && ${inProject.map(quote).join(' ')}`;
    // The refusal waits until git needs a filter for one of the files.
    const why = `a filter runs ${written.join(', ')}, which a sandbox or container may have written, and there is no bubblewrap to confine it`;
    return `printf '%s\\n' ${quote(why)} >&2; exit 1;`;
  }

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
