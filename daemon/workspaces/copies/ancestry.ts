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
import { originOf, type ReflogEntry, reflogOf } from '../plumbing/reflog.ts';
import { readText } from '../plumbing/repository.ts';
import { outputIfAny, resolveRef } from '../plumbing/repository-git.ts';
import type { CopyRepository } from './copy-repository.ts';

/** Bounds the search of the reflog, which asks git about each step. */
const MAX_STEPS = 100;

export interface Ancestry {
  /** The contestant's commits that HEAD holds, each with its parents, oldest first. */
  own: Map<string, string[]>;
  /** The other commits that those, or else HEAD, stand on. */
  bases: string[];
  /** The changes that git made in getting from the starting commit to `bases`, each from one tree to another. */
  moves: [string, string][];
  /** `moves` if the reset that left the starting commit kept the files. git does not record whether it did. */
  movesIfSoft?: [string, string][];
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

  const steps = tip && (aside.length > 0 || tip !== start.head) ? await stepsOf(git) : [];
  const known = [...atStart, ...fetched, ...(tip ? [tip] : [])];
  const left = await commitsBetween(git, known, await withoutBackups(git, aside, steps));
  const setAside = await namesChangedBy(git, left);
  if (tip === start.head) return { own: new Map(), bases: tip ? [tip] : [], moves: [], setAside };

  const { own, bases } = await splitAt(git, tip, await commitsMade(git, tip, atStart, fetched, steps));
  return { own, bases, ...(await movesTo(repository, own, bases, steps)), setAside };
}

/** An entry of HEAD's reflog, with the commit that HEAD was at before. */
type Step = ReflogEntry & { from: string | undefined };

async function stepsOf(git: Git): Promise<Step[]> {
  const entries = await reflogOf(git, 'HEAD');
  return entries.map((entry, at) => ({ ...entry, from: entries[at + 1]?.commit }));
}

/** Leaves out the commits whose work went on in the checkout: those that were amended, and a stash that was applied. */
async function withoutBackups(git: Git, tips: string[], steps: Step[]): Promise<string[]> {
  if (tips.length === 0) return [];
  const amended = new Set(steps.map(({ from, message }) => message.startsWith('commit (amend)') && from));
  // `git stash apply` leaves the tree that it made here, until the next commit, reset or stash.
  const applied = await resolveRef(git, 'AUTO_MERGE');
  const { output } = await git(['rev-list', '--no-walk', '--format=%H %T', '--stdin'], { input: asLines(tips) });
  return tips.filter((tip) => !amended.has(tip) && !output.includes(`${tip} ${applied}`));
}

/** The commits below `tip` that the contestant made. Those that it has pushed are on a remote, but in its reflog too. */
async function commitsMade(git: Git, tip: string | undefined, atStart: string[], fetched: string[], steps: Step[]) {
  const added = await commitsBetween(git, atStart, tip ? [tip] : []);
  if (added.size === 0 || fetched.length === 0) return added;
  const unpublished = await commitsBetween(git, [...atStart, ...fetched], [...added.keys()]);
  const logged = new Set(steps.filter(originOf).map(({ commit }) => commit));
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

async function movesTo(
  repository: CopyRepository,
  own: Ancestry['own'],
  bases: string[],
  steps: Step[],
): Promise<Pick<Ancestry, 'moves' | 'movesIfSoft'>> {
  const { git, refs, start } = repository;
  if (bases.length === 1 && bases[0] === start.head) return { moves: [] };
  // Without the starting commit, as after a fresh `git init`, only the files can be compared.
  const [head] = await existing(git, start.head ? [start.head] : []);
  if (!head) return { moves: [] };
  const empty = await emptyTreeOf(git);
  const merging = async (first: string, others: string[]) => {
    const moves: Ancestry['moves'] = [];
    for (const [at, base] of others.entries()) {
      const common = (await outputIfAny(git, ['merge-base', base, first, ...others.slice(0, at)])) ?? empty;
      if (common !== base && !start.merging.includes(base)) moves.push([common, base]);
    }
    return moves;
  };
  const dropped = await commitsBetween(git, commitsOfRefs(refs, /^HEAD$/), [head]);
  const leftBy = dropped.size > 0 ? await actionThatLeft(git, head, steps) : '';
  if (dropped.size === 0 || (await wereRewritten(repository, [...dropped.keys()], [...own.keys()], leftBy))) {
    return { moves: await merging(head, bases) };
  }
  // The first base takes the place of a starting commit that was left behind. Any other is merged with what is there.
  const [first = empty, ...rest] = bases;
  return {
    moves: [[head, first], ...(await merging(first, rest))],
    movesIfSoft: leftBy.startsWith('reset') ? await merging(head, bases) : undefined,
  };
}

/** The latest action that took HEAD from a commit that holds `head`. Empty if the reflog does not tell. */
async function actionThatLeft(git: Git, head: string, steps: Step[]): Promise<string> {
  for (const { from, message } of steps.slice(0, MAX_STEPS)) {
    if (from && (await commitsBetween(git, [from], [head])).size === 0) return message;
  }
  return '';
}

/**
 * Whether the person's latest commits were amended or rebased: a new one has an old one's author, and no branch has
 * the old ones, unless as a backup.
 */
async function wereRewritten(
  { git, refs }: CopyRepository,
  dropped: string[],
  own: string[],
  leftBy: string,
): Promise<boolean> {
  if (own.length === 0) return false;
  const isOnBranch = (await commitsBetween(git, commitsOfRefs(refs, /^refs\/heads\//), dropped.slice(-1))).size === 0;
  if (isOnBranch && !/^(commit \(amend\)|rebase)/.test(leftBy)) return false;
  const authorsOf = async (commits: string[]) => {
    const { output } = await git(['rev-list', '--no-walk', '--format=by %at %ae', '--stdin'], {
      input: asLines(commits),
    });
    return new Set(output.match(/^by .*/gm));
  };
  const [before, after] = await Promise.all([authorsOf(dropped), authorsOf(own)]);
  return [...before].some((author) => after.has(author));
}
