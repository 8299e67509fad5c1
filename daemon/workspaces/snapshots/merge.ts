import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { contentOf, modeOf, type Version } from '../plumbing/git.ts';
import type { Archive } from './archive.ts';
import type { Change } from './snapshot.ts';

export const CONFLICT = Symbol('conflict');

/** Makes the change from `from` to `to` in a file that is now `current`. With `changeWins`, no lines are in conflict. */
export async function mergeFile(
  objects: Pick<Archive, 'withScratch'>,
  current: Version | undefined,
  { from, to }: Pick<Change, 'from' | 'to'>,
  { changeWins = false } = {},
): Promise<Version | undefined | typeof CONFLICT> {
  if (current === from || current === to) return to;
  if (from === to) return current;
  if (!current || !from || !to || [current, from, to].some((version) => !version.startsWith('100'))) return CONFLICT;
  const mode = modeOf(modeOf(current) === modeOf(from) ? to : current);
  const ours = contentOf(current);
  const base = contentOf(from);
  const theirs = contentOf(to);
  if (ours === base || ours === theirs) return `${mode} ${theirs}`;
  if (theirs === base) return `${mode} ${ours}`;
  return objects.withScratch(async (cwd, git) => {
    for (const id of [ours, base, theirs]) {
      await writeFile(join(cwd, id), (await git(['cat-file', 'blob', id])).output, 'latin1');
    }
    const { code, output } = await git(['merge-file', '-p', ...(changeWins ? ['--theirs'] : []), ours, base, theirs], {
      cwd,
      mayFail: true,
    });
    if (code !== 0) return CONFLICT;
    return `${mode} ${(await git(['hash-object', '-w', '--stdin'], { input: output })).output.trim()}`;
  });
}
