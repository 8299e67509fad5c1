// Questions for a repository's git. Each throws if git fails, so that a failure is never taken for "none".
import { join } from 'node:path';
import { inspect, type Name } from '../../../system/names.ts';
import { type Git, splitRecords, type Version } from './git.ts';
import { outputIfAny } from './repository-git.ts';

/** What lies in a git directory while each of these is unfinished. git has no command that tells. */
const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  sequencer: 'cherry-pick',
};

/** The object ids that begin the lines of a text. */
export const idsIn = (text = ''): string[] => text.match(/^[\da-f]{40,64}\b/gm) ?? [];

/** The commit of `HEAD` and of every ref. The stash's entries are `refs/stash-0`, `refs/stash-1` and so on. */
export async function refsOf(git: Git): Promise<Map<string, string>> {
  const listed = (await outputIfAny(git, ['show-ref', '--head', '--dereference'])) ?? '';
  // An annotated tag is listed twice, the second time with its commit.
  const refs = new Map([...listed.matchAll(/^(\w+) ([^\n^]+)/gm)].map(([, commit = '', ref = '']) => [ref, commit]));
  const top = refs.get('refs/stash');
  if (!top) return refs;
  refs.delete('refs/stash');
  const stashes = new Set([top, ...idsIn((await git(['rev-list', '--walk-reflogs', 'refs/stash', '--'])).output)]);
  for (const [at, commit] of [...stashes].entries()) refs.set(`refs/stash-${at}`, commit);
  return refs;
}

export const commitsOfRefs = (refs: Map<string, string>, pattern: RegExp): string[] =>
  [...refs].flatMap(([ref, commit]) => (pattern.test(ref) ? commit : []));

/** The commits that `tips` reach and `known` do not, each with its parents, oldest first. `known` may be missing. */
export async function commitsBetween(git: Git, known: string[], tips: string[]): Promise<Map<string, string[]>> {
  if (tips.length === 0) return new Map();
  const input = asLines([...tips, ...(await existing(git, known)).map((commit) => `^${commit}`)]);
  const { output } = await git(['rev-list', '--parents', '--topo-order', '--reverse', '--stdin'], { input });
  const lines = (output.match(/.+/g) ?? []).map((line) => line.split(' '));
  return new Map(lines.map(([commit = '', ...parents]) => [commit, parents]));
}

/** The objects among `ids` that the repository has. */
export async function existing(git: Git, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const { output } = await git(['cat-file', '--batch-check=%(objectname)'], { input: asLines(ids) });
  return output.match(/^\w+$/gm) ?? [];
}

/** The files that these commits change from their first parents. */
export async function namesChangedBy(git: Git, commits: Map<string, string[]>): Promise<Name[]> {
  if (commits.size === 0) return [];
  const input = asLines([...commits].map(([commit, parents]) => [commit, ...parents.slice(0, 1)].join(' ')));
  const options = ['-r', '-z', '--root', '--name-only', '--no-renames', '--no-commit-id'];
  return [...new Set(splitRecords((await git(['diff-tree', ...options, '--stdin'], { input })).output))];
}

/** The files and submodules of a commit, with either hash function. */
export async function entriesOf(git: Git, commit: string): Promise<Map<Name, Version>> {
  const { output } = await git(['ls-tree', '-r', '-z', '--full-tree', commit]);
  const records = [...output.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g)];
  return new Map(records.map(([, mode, content, name = '']) => [name, `${mode} ${content}`]));
}

export const emptyTreeOf = async (git: Git): Promise<string> =>
  (await git(['hash-object', '-t', 'tree', '--stdin'], { input: '' })).output.trim();

export interface Index {
  tracked: Set<Name>;
  unmerged: Name[];
  /** Files whose changes git overlooks: those outside a sparse checkout, and those that it assumes unchanged. */
  overlooked: Set<Name>;
}

export async function indexOf(git: Git): Promise<Index> {
  const records = splitRecords((await git(['ls-files', '-z', '-v', '--cached'])).output);
  const tagged = (tag: RegExp) => new Set(records.flatMap((record) => (tag.test(record) ? record.slice(2) : [])));
  return { tracked: tagged(/^./), unmerged: [...tagged(/^M/)], overlooked: tagged(/^[Sa-z]/) };
}

/** `merge`, `rebase` or `cherry-pick`, if one is unfinished. */
export async function operationIn(gitDirectory: string): Promise<string | undefined> {
  for (const [name, operation] of Object.entries(OPERATIONS)) {
    if (await inspect(join(gitDirectory, name))) return operation;
  }
  return undefined;
}

export const asLines = (items: string[]): string => items.map((item) => `${item}\n`).join('');
