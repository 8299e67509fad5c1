import { realpathSync, statSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { attempt } from '../../../base/errors.ts';
import { textOf } from '../../../system/names.ts';
import { isWithin } from '../../../system/paths.ts';
import { git, makeGitDirectory, splitRecords } from './git.ts';

/** A longer list could not be searched as fast as a person types. */
const MAX_FILES = 50_000;
const TIMEOUT_MS = 3000;

/** The files below `directory` that the `.gitignore` files of `root` do not ignore. It needs no repository, and reads none. */
export async function listFiles(root: string, directory: string): Promise<string[]> {
  const empty = await mkdtemp(join(tmpdir(), 'agt-'));
  try {
    await makeGitDirectory(empty);
    const invocation = { cwd: directory, env: { GIT_DIR: empty, GIT_WORK_TREE: root }, timeout: TIMEOUT_MS };
    const { output } = await git(['ls-files', '-z', '--others', '--exclude-standard'], invocation);
    return splitRecords(output).slice(0, MAX_FILES).map(textOf);
  } finally {
    await rm(empty, { recursive: true, force: true });
  }
}

/** The paths that are regular files in `directory`. A link to elsewhere, which an agent can plant, is left out. */
export function filesAmong(directory: string, paths: string[]): string[] {
  const isOwn = (path: string) => {
    const real = realpathSync(resolve(directory, path));
    return isWithin(realpathSync(directory), real) && statSync(real).isFile();
  };
  return paths.filter((path) => attempt(() => isOwn(path)));
}
