// Finds what may be work, although the project ignores it.
import { dirname } from 'node:path';
import { type Name, textOf } from '../names.ts';
import { runProgram } from '../run-program.ts';

type Git = (args: string[]) => Promise<{ output: string }>;

/** The directories at or below `root` that hold a `.git`, ignored ones too, outermost first. */
export async function findRepositories(root: string): Promise<string[]> {
  // `find` fails on a directory that it cannot read, and lists the rest.
  const { output } = await runProgram('find', [root, '-name', '.git', '-prune', '-print0'], { mayFail: true });
  return (output.match(/[^\0]+/g) ?? []).map((dotGit) => dirname(textOf(dotGit))).sort((a, b) => a.length - b.length);
}

/** The files that are staged, modified or untracked. */
export async function uncommittedFiles(git: Git): Promise<Name[]> {
  const options = ['--porcelain', '-z', '--untracked-files=all', '--no-renames', '--ignore-submodules'];
  const { output } = await git(['--no-optional-locks', 'status', ...options]);
  return (output.match(/[^\0]+/g) ?? []).map((record) => record.slice(3)).filter((name) => !name.endsWith('/'));
}

/** The ignored files that lie outside ignored directories. */
export async function looseIgnoredFiles(git: Git): Promise<Name[]> {
  const { output } = await git(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  return (output.match(/[^\0]+/g) ?? []).filter((name) => !name.endsWith('/'));
}
