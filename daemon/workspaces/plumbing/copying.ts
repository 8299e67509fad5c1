import { chmod, mkdir, readdir, stat } from 'node:fs/promises';
import { basename, join, normalize } from 'node:path';
import { isWithin } from '../../../system/paths.ts';
import { runProgram } from '../../../system/run-program.ts';
import { finishCopy } from './finish-copy.ts';

/** With `always`, a copy shares its blocks with the original or fails. */
export type Reflinks = 'auto' | 'always';

export interface CopyOptions {
  reflinks: Reflinks;
  /** Paths that are left out. */
  except?: string[];
  onFiles?: (count: number) => void;
}

/** Bytes on disk. */
export async function sizeOf(directory: string, except: string): Promise<number> {
  const measure = async (path: string) =>
    (Number.parseInt((await runProgram('du', ['-sk', path], { mayFail: true })).output, 10) || 0) * 1024;
  return (await measure(directory)) - (isWithin(directory, except) ? await measure(except) : 0);
}

/** Copies what `from` holds into `to`, with modes and times, and no hard link between the two. Returns the unreadable paths. */
export async function copyDirectory(from: string, to: string, options: CopyOptions): Promise<string[]> {
  const except = options.except?.filter((path) => isWithin(from, path)) ?? [];
  await mkdir(to, { recursive: true });
  if (except.length === 0) return copyInto(to, [`${from}/.`], options);

  const children = (await readdir(from)).filter((name) => !except.includes(join(from, name)));
  const partial = children.filter((name) => except.some((path) => isWithin(join(from, name), path)));
  const whole = children.filter((name) => !partial.includes(name)).map((name) => join(from, name));
  const unreadable = whole.length > 0 ? await copyInto(to, whole, options) : [];
  for (const name of partial) unreadable.push(...(await copyDirectory(join(from, name), join(to, name), options)));
  await chmod(to, (await stat(from)).mode);
  return unreadable;
}

/** Waits until the file system that holds `path` has written everything out. Syncing file by file takes far longer. */
export async function flushFileSystem(path: string): Promise<void> {
  await runProgram('sync', process.platform === 'darwin' ? [] : ['-f', path]);
}

async function copyInto(to: string, sources: string[], { reflinks, onFiles }: CopyOptions): Promise<string[]> {
  const flags = process.platform === 'darwin' ? ['-pRc'] : ['-a', `--reflink=${reflinks}`];
  const { code } = await runProgram('cp', [...flags, '-v', ...sources, to], {
    mayFail: true,
    onOutput(chunk) {
      let lines = 0;
      for (let at = chunk.indexOf(10); at !== -1; at = chunk.indexOf(10, at + 1)) lines++;
      onFiles?.(lines);
    },
  });
  if (code === 0) return [];
  const unreadable: string[][] = [];
  for (const source of sources)
    unreadable.push(await finishCopy(source, `${to}/${basename(source)}`, reflinks === 'always'));
  return unreadable.flat().map((path) => normalize(path));
}
