// Runs the person's clean filters on files that lie outside their directory.
import { AgtError } from '../../../base/errors.ts';
import { quote } from '../../../base/shell-quote.ts';
import { textOf } from '../../../system/names.ts';
import { type Git, gitWith } from '../plumbing/git.ts';
import { outputIfAny } from '../plumbing/repository-git.ts';

/** These store files in the git directory, so they cannot be confined. They run nothing of the project's. */
const STORING_FILTER = /^git[- ](lfs|annex) [\w %-]+$/;

/** Shell text that starts any of `commands`, put after it, in the person's directory `home`. `tmp` is for temporary files. */
export type LaunchFilter = (home: string, tmp: string, commands: string[]) => Promise<string>;

/** A git whose filters start behind a launcher. One that fails is an error, where git would add the file unfiltered. */
export async function withFilters(
  git: Git,
  launcherOf: (commands: string[]) => Promise<string> | undefined,
): Promise<Git> {
  const listed = await outputIfAny(git, ['config', '-z', '--get-regexp', '^filter\\..+\\.(clean|process)$']);
  const entries = textOf(listed ?? '').matchAll(/([^\n\0]+)\n([^\0]*)\0/g);
  const filters = new Map([...entries].map(([, key = '', command = '']) => [key, command]));
  const options = [...filters].flatMap(([key, command]) =>
    command ? ['-c', `${key}=${relaunched(key, command)}`, '-c', `${key.replace(/\w+$/, 'required')}=true`] : [],
  );
  if (options.length === 0) return git;
  const launcher = (await launcherOf([...filters.values()].filter((each) => each && !STORING_FILTER.test(each)))) ?? '';
  const launching = gitWith({ AGT_FILTER: `${launcher} /bin/sh -c "$@"` }, git);
  return async (args, invocation) => {
    const result = await launching([...options, ...args], { ...invocation, mayFail: true });
    if (result.code === 0) return result;
    // git's own lines about a filter would only repeat the rewritten command.
    const lines = textOf(result.errors).trim().split('\n');
    const why = lines.filter((line) => !line.includes('AGT_FILTER')).slice(-3);
    throw new AgtError(
      `No branch was made, because git failed to add the files: ${why.join('; ')}. Filters run with a sandbox's view, and without a network. If that is the cause, pick without --branch, and commit the files yourself.`,
    );
  };
}

function relaunched(key: string, command: string): string {
  if (STORING_FILTER.test(command)) return command;
  const launch = '/bin/sh -c "$AGT_FILTER" sh';
  if (key.endsWith('.process')) return `${launch} ${quote(command)}`;
  // In a `clean` command, git puts the file's path for `%f`, and `%` for `%%`.
  const script = command.replace(/%[f%]/g, (placeholder) => (placeholder === '%f' ? '"$1"' : '%'));
  return `${launch} ${quote(script).replaceAll('%', '%%')} sh %f`;
}
