// Tells a contestant's own commits from those that it pulled, merged or checked out.
import { join } from 'node:path';
import type { Name } from '../../../system/names.ts';
import type { Git } from '../plumbing/git.ts';
import {
  asLines,
  commitsBetween,
  commitsOfRefs,
  emptyTreeOf,
  existing,
  idsIn,
  namesChangedBy,
} from '../plumbing/queries.ts';
import { originOf, reflogOf } from '../plumbing/reflog.ts';
import { readText } from '../plumbing/repository.ts';
import { outputIfAny } from '../plumbing/repository-git.ts';
import type { CopyRepository } from './copy-repository.ts';

export interface Ancestry {
  /** The contestant's commits that HEAD holds, each with its parents, oldest first. */
  own: Map<string, string[]>;
  /** The other commits that those, or else HEAD, stand on. */
  bases: string[];
  /** The changes that git made in getting from the starting commit to `bases`, each from one tree to another. */
  moves: [string, string][];
  /** Files that are changed in its stashes, or on branches that it has left. */
  setAside: Name[];
}

export async function ancestryOf(repository: CopyRepository): Promise<Ancestry> {
  const { git, refs, start } = repository;
  const tip = refs.get('HEAD');
  const atStart = [...start.tips, ...(start.head ? [start.head] : [])];
  const isAtStart = new Set(atStart);
  const aside = commitsOfRefs(refs, /^refs\/(heads\/|stash)/).filter((each) => each !== tip && !isAtStart.has(each));
  const fetched = [
    ...commitsOfRefs(refs, /^refs\/remotes\//),
    ...idsIn(await readText(join(repository.own, 'FETCH_HEAD'))),
  ].filter((commit) => !isAtStart.has(commit));

  const left = await commitsBetween(git, [...atStart, ...fetched, ...(tip ? [tip] : [])], aside);
  const setAside = await namesChangedBy(git, left);
  if (tip === start.head) return { own: new Map(), bases: tip ? [tip] : [], moves: [], setAside };

  const { own, bases } = await splitAt(git, tip, await commitsMade(git, tip, atStart, fetched));
  return { own, bases, moves: await movesTo(repository, own, bases), setAside };
}

/** The commits below `tip` that the contestant made. Those that it has pushed are on a remote, but in its reflog too. */
async function commitsMade(git: Git, tip: string | undefined, atStart: string[], fetched: string[]) {
  const added = await commitsBetween(git, atStart, tip ? [tip] : []);
  if (added.size === 0 || fetched.length === 0) return added;
  const unpublished = await commitsBetween(git, [...atStart, ...fetched], [...added.keys()]);
  const logged = new Set((await reflogOf(git, 'HEAD')).filter(originOf).map(({ commit }) => commit));
  return new Map([...added].filter(([commit]) => unpublished.has(commit) || logged.has(commit)));
}

/** Walks down from `tip` through the commits in `made`, first parents first, to the first others. */
async function splitAt(git: Git, tip: string | undefined, made: Map<string, string[]>) {
  const reached = new Set<string>();
  const pending = tip ? [tip] : [];
  for (let commit = pending.pop(); commit; commit = pending.pop()) {
    if (!reached.has(commit)) pending.push(...(made.get(commit) ?? []).toReversed());
    reached.add(commit);
  }
  const others = [...reached].filter((commit) => !made.has(commit));
  const latest = others.length > 1 ? idsIn((await git(['merge-base', '--independent', ...others])).output) : others;
  return {
    own: new Map([...made].filter(([commit]) => reached.has(commit))),
    bases: others.filter((commit) => latest.includes(commit)),
  };
}

async function movesTo(repository: CopyRepository, own: Ancestry['own'], bases: string[]): Promise<Ancestry['moves']> {
  const { git, refs, start } = repository;
  if (bases.length === 1 && bases[0] === start.head) return [];
  // Without the starting commit, as after a fresh `git init`, only the files can be compared.
  const [head] = await existing(git, start.head ? [start.head] : []);
  if (!head) return [];
  const empty = await emptyTreeOf(git);
  const dropped = await commitsBetween(git, commitsOfRefs(refs, /^HEAD$/), [head]);
  const isKept = dropped.size === 0 || (await wereRewritten(repository, [...dropped.keys()], [...own.keys()]));

  // The first base takes the place of a starting commit that was left behind. Any other is merged with what is there.
  const [first = empty, ...rest] = bases;
  const moves: Ancestry['moves'] = isKept ? [] : [[head, first]];
  const held = [isKept ? head : first];
  for (const base of isKept ? bases : rest) {
    const common = (await outputIfAny(git, ['merge-base', base, ...held])) ?? empty;
    if (common !== base && !start.merging.includes(base)) moves.push([common, base]);
    held.push(base);
  }
  return moves;
}

/** Whether the person's latest commits were amended or rebased: no branch has them, and a new one has an old one's author. */
async function wereRewritten({ git, refs }: CopyRepository, dropped: string[], own: string[]): Promise<boolean> {
  const latest = dropped.slice(-1);
  if (own.length === 0) return false;
  if ((await commitsBetween(git, commitsOfRefs(refs, /^refs\/heads\//), latest)).size === 0) return false;
  const authorsOf = async (commits: string[]) => {
    const { output } = await git(['rev-list', '--no-walk', '--format=by %at %ae', '--stdin'], {
      input: asLines(commits),
    });
    return new Set(output.match(/^by .*/gm));
  };
  const [before, after] = await Promise.all([authorsOf(dropped), authorsOf(own)]);
  return [...before].some((author) => after.has(author));
}
