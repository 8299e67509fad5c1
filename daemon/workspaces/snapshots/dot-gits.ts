import { join } from 'node:path';
import { inBatches, inspect, type Name, textOf } from '../../../system/names.ts';
import { readText } from '../plumbing/repository.ts';
import type { DotGit } from './snapshot.ts';

/** Room for `gitdir: ` and the longest path. */
const MAX_LINK_BYTES = 4_200;

/** The `.git` of each of these directories that has one. */
export async function dotGitsOf(root: string, tops: Name[]): Promise<DotGit[]> {
  const found = await inBatches(tops, async (top) => {
    const path = join(root, textOf(top), '.git');
    const file = await inspect(path).catch(() => undefined);
    if (!file) return [];
    return [{ top, link: file.isFile() && file.size <= MAX_LINK_BYTES ? await readText(path) : undefined }];
  });
  return found.flat();
}
