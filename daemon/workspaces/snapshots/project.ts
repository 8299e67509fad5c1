import { isWithin } from '../../../system/paths.ts';

/** What a conversation's snapshots cover. */
export interface Project {
  /** The top of the person's project. */
  home: string;
  /** The top of the files that the conversation works on: `home`, or a copy of it. */
  root: string;
}

export const isCopy = ({ home, root }: Project): boolean => root !== home;

/** A copy shares with nothing else, even where agt's own directory lies inside a project. */
export function sharesFiles(a: Project, b: Project): boolean {
  if (isCopy(a) || isCopy(b)) return a.root === b.root;
  return isWithin(b.root, a.root) || isWithin(a.root, b.root);
}
