import { join } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import { isDirectory, namesIn } from './files.ts';
import { type Place, type Places, realOf } from './places.ts';

const MAX_DEPTH = 3;
const MAX_FOLDERS = 200;

/** The Markdown files in a folder and below it. `sub/name.md` is named `sub:name`. */
export function markdownFiles({ root }: Places, { directory, personal }: Place): { name: string; path: string }[] {
  let left = MAX_FOLDERS;
  const search = (parent: string, above: string[]): { name: string; path: string }[] =>
    namesIn(parent).flatMap((entry) => {
      const path = join(parent, entry);
      if (/^readme\.md$/i.test(entry)) return [];
      if (/\.md$/i.test(entry)) return { name: [...above, entry.slice(0, -3)].join(':'), path };
      const mayEnter = above.length < MAX_DEPTH && isDirectory(path) && (personal || isWithin(root, realOf(path)));
      return mayEnter && left-- > 0 ? search(path, [...above, entry]) : [];
    });
  return search(directory, []);
}
