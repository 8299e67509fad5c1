import { readFile, realpath, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { isWithin } from '../../../system/paths.ts';
import { copyAround } from '../../sandbox/locate.ts';

/** Where a repository's git directories are. Finding them starts no git, since every run's start needs them. */
export interface Repository {
  /** Holds `HEAD` and the index. */
  own: string;
  /** Holds objects, refs and config. It differs from `own` in a linked worktree. */
  common: string;
}

/** Far more than any config or list of refs. An agent could otherwise have the daemon read any amount. */
const MAX_TEXT_BYTES = 64 * 1024 * 1024;

/** A regular file's text, if it can be read. */
export async function readText(path: string): Promise<string | undefined> {
  try {
    const file = await stat(path);
    return file.isFile() && file.size <= MAX_TEXT_BYTES ? (await readFile(path, 'utf8')).trim() : undefined;
  } catch {
    return undefined;
  }
}

/** The repository whose top is `directory`, if any. */
export async function repositoryAt(directory: string): Promise<Repository | undefined> {
  const dotGit = join(directory, '.git');
  const pointer = (await readText(dotGit))?.match(/^gitdir: (.+)$/)?.[1];
  try {
    const own = await realpath(resolve(directory, pointer ?? '.git'));
    const [common] = await Promise.all([readText(join(own, 'commondir')), stat(join(own, 'HEAD'))]);
    const repository = { own, common: await realpath(resolve(own, common ?? '.')) };
    // An agent can write a copy's `.git`, and have it name a repository that its sandbox hides.
    const copy = copyAround(directory);
    return copy && !Object.values(repository).every((path) => isWithin(copy, path)) ? undefined : repository;
  } catch {
    return undefined;
  }
}
