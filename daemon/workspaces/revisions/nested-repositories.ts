// Keeps the `.git` of a nested repository, a submodule or a worktree with its files, when a revision moves or restores them.
import { rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { messageOf } from '../../../base/errors.ts';
import { inBatches, inspect, type Name, parentsOf, pathOf, textOf } from '../../../system/names.ts';
import { quote } from '../../shell/words.ts';
import { SUBMODULE, splitRecords } from '../plumbing/git.ts';
import { readText } from '../plumbing/repository.ts';
import { type OpenRepository, openRepository, outputIfAny } from '../plumbing/repository-git.ts';
import { dotGitsOf } from '../snapshots/dot-gits.ts';
import type { Folder } from '../snapshots/folder.ts';
import type { Project } from '../snapshots/project.ts';
import type { Change, Delta, DotGit } from '../snapshots/snapshot.ts';
import { succeeds } from '../writing/directories.ts';

type Move = [from: Name, to: Name];

/** The work of a copy, without its `.git` files: an agent may have written them, and they can lead git to any config. */
export const withoutLinks = (delta: Delta): Delta => ({
  ...delta,
  dotGits: delta.dotGits?.map(({ top }) => ({ top })),
});

/** Call it once the deltas are applied. `vacated` are the directories whose repository is no longer there. */
export async function followFiles({ project, root, latest }: Folder, deltas: Delta[], changed: Set<string>) {
  const warnings: string[] = [];
  const vacated = new Set<Name>();
  const moves: Move[] = [];
  const changes = deltas.flatMap(({ changes }) => changes).filter(({ name }) => changed.has(textOf(name)));
  const hasChanges = (top: Name) => changes.some(({ name }) => name.startsWith(top));
  const directories = new Map(deltas.flatMap(({ directories }) => directories).map(({ name, to }) => [name, to]));
  const isRemoved = (top: Name) => directories.has(top) && directories.get(top) === undefined;
  const stranded = await dotGitsOf(root, latest?.repositories.filter(isRemoved).filter(hasChanges) ?? []);
  const due = new Map(deltas.flatMap(({ dotGits = [] }) => dotGits).map(({ top, link }) => [top, link]));

  // An outer repository goes first, since it holds the git directories of its submodules.
  for (const top of [...due.keys()].filter((top) => !isRemoved(top) && hasChanges(top)).sort()) {
    if (await inspect(pathOf(root, `${top}.git`))) continue;
    const source = stranded.find((each) => !vacated.has(each.top) && isMove(changes, each.top, top));
    try {
      if (source && (await isVacant(root, deltas, source.top))) {
        await move(project, source, top);
        vacated.add(source.top);
        moves.push([source.top, top]);
        warnings.push(`Moved ${textOf(source.top)}.git to ${textOf(top)}.git, along with its files.`);
      } else if (!(await restoreLink(project, { top, link: due.get(top) }))) warnings.push(describeMissing(top));
    } catch (error) {
      warnings.push(`${textOf(top)}.git could not be put in place: ${messageOf(error)}.`);
    }
  }
  for (const { top, link } of stranded.filter(({ top }) => !vacated.has(top))) {
    // The snapshot that was just taken holds the link, but no snapshot holds a git directory.
    if (link && (await isVacant(root, deltas, top)) && (await succeeds(rm(pathOf(root, `${top}.git`)))))
      vacated.add(top);
    else warnings.push(`${textOf(top)}.git stays, though files of that repository were removed. Move it or delete it.`);
  }
  const emptied = [...vacated].flatMap(parentsOf).filter((name) => isRemoved(`${name}/`));
  for (const name of emptied.sort().reverse()) await succeeds(rmdir(pathOf(root, name)));
  return { warnings, vacated, moves };
}

/** Says how to stage each moved submodule that the index still has in its old place, where `git submodule` fails on it. */
export async function describeUnstaged({ project, root }: Folder, moves: Move[]): Promise<string[]> {
  const repository = moves.length > 0 && (await openRepository(project));
  if (!repository) return [];
  const entries = splitRecords((await repository.git(['ls-files', '--stage', '-z'])).output);
  const submodules = new Set(
    entries.flatMap((entry) => (entry.startsWith(SUBMODULE) ? `${entry.split('\t')[1]}/` : [])),
  );
  const hasList = await inspect(join(root, '.gitmodules'));
  return moves
    .filter(([from]) => submodules.has(from))
    .map((move) => {
      const paths = move.map((top) => textOf(top.slice(0, -1)));
      const words = [...(hasList ? ['.gitmodules'] : []), ...paths.map(quote)].join(' ');
      return `The index still has the submodule at ${paths[0]}. To stage its move, run \`git add -- ${words}\` in ${root}.`;
    });
}

const describeMissing = (top: Name) =>
  `${textOf(top)} has its files but no .git: checkpoints do not hold a repository's history. Move its .git there if that still exists (a submodule's may be in .git/modules), or else clone it or add it again.`;

/** Whether most of the files that came below `to` went from below `from`, under the same name and with the same content. */
function isMove(changes: Change[], from: Name, to: Name): boolean {
  const below = (top: Name, side: 'from' | 'to') =>
    changes.flatMap((each) =>
      each.name.startsWith(top) && each[side] ? `${each[side]} ${each.name.slice(top.length)}` : [],
    );
  const gone = new Set(below(from, 'from'));
  const arrived = below(to, 'to');
  return arrived.length > 0 && 2 * arrived.filter((file) => gone.has(file)).length >= arrived.length;
}

/** Whether none of the files that the deltas change below `top` was left there. */
async function isVacant(root: string, deltas: Delta[], top: Name): Promise<boolean> {
  const names = deltas.flatMap(({ changes, uncertain = [] }) => [...changes.map(({ name }) => name), ...uncertain]);
  const inside = names.filter((name) => name.startsWith(top));
  return !(await inBatches(inside, (name) => inspect(pathOf(root, name)))).some(Boolean);
}

async function move(project: Project, { top, link }: DotGit, destination: Name): Promise<void> {
  const from = resolve(project.root, textOf(top));
  const to = resolve(project.root, textOf(destination));
  const linked = link && (await openRepository(project, 'write', from));
  const wasRegistered = linked && (await checkoutOf(linked)) === from;
  await rename(join(from, '.git'), join(to, '.git'));
  if (!linked) return;
  const isRelative = !isAbsolute(link.replace('gitdir: ', ''));
  if (isRelative) await replaceLine(join(to, '.git'), `gitdir: ${relative(to, linked.own)}`);
  const moved = wasRegistered && (await openRepository(project, 'write', to));
  if (!moved) return;
  if (moved.own === moved.common) await moved.git(['config', 'core.worktree', relative(moved.own, to)]);
  else await replaceLine(join(moved.own, 'gitdir'), join(to, '.git'));
}

/** Writes a `.git` file as it was, unless its git directory is gone or now serves another checkout. */
async function restoreLink(project: Project, { top, link }: DotGit): Promise<boolean> {
  if (!link) return false;
  const directory = resolve(project.root, textOf(top));
  await writeFile(join(directory, '.git'), `${link}\n`, { flag: 'wx' });
  const repository = await openRepository(project, 'read', directory);
  if (repository && ((await checkoutOf(repository)) ?? directory) === directory) return true;
  await rm(join(directory, '.git'));
  return false;
}

/** Where the git directory of a submodule or a worktree says that its files are. */
async function checkoutOf({ own, common, git }: OpenRepository): Promise<string | undefined> {
  if (own !== common) {
    const dotGit = await readText(join(own, 'gitdir'));
    return dotGit && dirname(resolve(own, dotGit));
  }
  const worktree = await outputIfAny(git, ['config', 'core.worktree']);
  return worktree && resolve(own, textOf(worktree));
}

/** Never writes through a symlink. */
async function replaceLine(path: string, line: string): Promise<void> {
  await rm(path);
  await writeFile(path, `${line}\n`, { flag: 'wx' });
}
