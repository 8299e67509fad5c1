import { contentOf, type Version } from '../plumbing/git.ts';
import type { Archive } from '../snapshots/archive.ts';

/** Whether a file, as it is `now`, has at least half of the lines added between `from` and `to`, or is still deleted. */
export async function survives(
  { git }: Archive,
  from: Version | undefined,
  to: Version | undefined,
  now: Version | undefined,
): Promise<boolean> {
  if (now === from || to === from) return false;
  if (now === to) return true;
  if (!now || !to) return false;
  // A line without a word, such as a closing brace, can be anybody's.
  const linesOf = async (version: Version | undefined) =>
    new Set(version ? (await git(['cat-file', 'blob', contentOf(version)])).output.match(/^.*?[\w\x80-\xff].*/gm) : []);
  const [old, changed, present] = await Promise.all([linesOf(from), linesOf(to), linesOf(now)]);
  const added = [...changed].filter((line) => !old.has(line));
  return added.length > 0 && added.filter((line) => present.has(line)).length >= added.length / 2;
}
