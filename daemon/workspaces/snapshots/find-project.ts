import { dirname, relative } from 'node:path';
import type { Conversation } from '../../../storage/conversations.ts';
import { rootsOf } from '../../core/copy-roots.ts';
import { whyNoProject } from '../plumbing/limits.ts';
import { repositoryAt } from '../plumbing/repository.ts';
import type { Archives } from './archives.ts';
import type { Project } from './project.ts';

/** The whole repository around the workspace, unless that is a home directory or ignores the workspace. */
export async function findProject(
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
