import { dirname, relative } from 'node:path';
import type { Conversation } from '../../../storage/conversations.ts';
import { isWithin } from '../../../system/paths.ts';
import { rootsOf } from '../../core/copy-roots.ts';
import { whyNoProject } from '../plumbing/limits.ts';
import { repositoryAt } from '../plumbing/repository.ts';
import type { Archives } from './archives.ts';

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

/** The whole repository around the workspace, unless that is a home directory or ignores the workspace. */
export async function projectOf(
  conversation: Pick<Conversation, 'workspace' | 'origin'>,
  archives: Archives,
): Promise<Project> {
  const roots = rootsOf(conversation);
  if (roots) return { home: roots.origin, root: roots.copy };
  const { workspace } = conversation;
  let top = workspace;
  while (!whyNoProject(top) && !(await repositoryAt(top))) top = dirname(top);
  if (top !== workspace && (whyNoProject(top) || (await isIgnored(top, workspace, archives)))) top = workspace;
  return { home: top, root: top };
}

const isIgnored = (top: string, directory: string, archives: Archives): Promise<boolean> =>
  archives.use(top, ({ folder }) => folder(top).ignores(relative(top, directory))).catch(() => false);
