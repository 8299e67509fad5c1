// What deleting a copy would destroy: `agt rm` refuses, or keeps it for a recall.
import { join, relative } from 'node:path';
import { AgtError } from '../../../base/errors.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Recall } from '../../../storage/recalls.ts';
import type { Store } from '../../../storage/store.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import { coveredBy, inBatches, inspect, listNames, type Name, nameOf, pathOf } from '../../../system/names.ts';
import { findRepositories } from '../../../system/tree/uncommitted.ts';
import { newId } from '../../core/conversations.ts';
import type { Core } from '../../core/core.ts';
import { withoutBuildOutput } from '../copies/build-output.ts';
import { detachedRefs, type NewCommits, newCommitsIn } from '../copies/commits.ts';
import { openInCopy } from '../copies/copy-repository.ts';
import { changedInCopy, ignoredWork, isSameAtHome, writtenByFileTools } from '../copies/ignored-work.ts';
import { ownChanges } from '../copies/own-work.ts';
import { contentOf } from '../plumbing/git.ts';
import { commitsOfRefs, existing } from '../plumbing/queries.ts';
import { openRepository } from '../plumbing/repository-git.ts';
import type { Archive } from '../snapshots/archive.ts';
import type { ArchiveHandle } from '../snapshots/archives.ts';
import { filesIn } from '../snapshots/delta.ts';
import type { GitState } from '../snapshots/git-state.ts';
import { mergeFile } from '../snapshots/merge.ts';
import { type Change, type Snapshot, uncapturedChanges } from '../snapshots/snapshot.ts';
import { withIgnored } from '../snapshots/with-ignored.ts';
import { keep } from '../writing/keep.ts';

const KEPT_REFS = /^(HEAD$|refs\/(heads\/|tags\/|stash|detached-))/;
/** A linked worktree's other refs are those of its main one. */
const WORKTREE_REFS = /^(HEAD$|refs\/detached-)/;

/**
 * Whether a conversation with these files in its copy has changes that were never picked. For the loser of a decided
 * race only files that are too big for a recall count, and those count for a winner too.
 */
export async function hasUnpickedChanges(
  store: Store,
  archive: Archive,
  { id, origin }: Conversation,
  { copy, files, isLoser }: { copy: Copy; files: Snapshot; isLoser: boolean },
): Promise<boolean> {
  const start = await archive.load(copy.start);
  const tooBig = new Set(files.uncaptured.map(([name]) => name));
  if (uncapturedChanges(start, files).some((name) => tooBig.has(name))) return true;
  if (isLoser) return false;
  const isChanged = origin !== null && files.tree !== start.tree && files.tree !== copy.branched;
  const own = store.changeSets.ofFamily(copy.family).filter(({ conversation }) => conversation === id);
  return isChanged || own.some(({ state, before, after }) => state === 'withdrawn' && before !== after);
}

/**
 * Keeps for a recall what only this copy has: files that no pick or branch took, and the commits, stashes and branches
 * of each of its repositories. With `force`, it keeps what it can, whatever fails. Returns the recalls' numbers.
 */
export async function keepLeftovers(
  { store, log }: Core,
  handle: ArchiveHandle,
  conversation: Conversation,
  copy: Copy,
  force: boolean,
): Promise<number[]> {
  const { archive } = handle;
  const excuse = (error: unknown): undefined => {
    if (!force) throw error;
    log(error);
  };
  const what = `rm of ${conversation.name ?? conversation.id} (${conversation.model})`;
  const nested = (await findRepositories(copy.root)).filter((directory) => directory !== copy.root);
  const recalls: Omit<Recall, 'id' | 'at'>[] = [];
  for (const path of ['', ...nested.map((directory) => relative(copy.root, directory))]) {
    const files = path ? undefined : await keepFiles(store, handle, conversation, copy, force).catch(excuse);
    const commits = await keepCommits(archive, copy, path && nameOf(`${path}/`)).catch(excuse);
    if (!files && !commits) continue;
    recalls.push({
      ...(files ?? (await keep(archive, await archive.load(copy.base), [], 'to'))),
      ...(commits ?? { commits: 0, bundle: null }),
      home: copy.home,
      root: join(copy.home, path),
      what: path ? `${what}, in ${path}` : what,
      removed: conversation.id,
    });
  }
  return store.transaction(() => recalls.map((recall) => store.recalls.add(recall)));
}

async function keepCommits(archive: Archive, copy: Copy, prefix: Name) {
  const repository = await openInCopy(copy, prefix);
  if (!repository) return undefined;
  const refs = new Map([...repository.refs, ...(await detachedRefs(repository))]);
  const pattern = repository.own === repository.common ? KEPT_REFS : WORKTREE_REFS;
  const commits = await newCommitsIn(copy, { ...repository, refs }, pattern);
  return bundleUp(archive, commits);
}

/** Keeps the commits that putting a copy's HEAD back to `head` would leave on no branch. Returns the recall's number. */
export async function keepCommitsSince(
  store: Store,
  archive: Archive,
  copy: Copy,
  { head }: GitState,
  what: string,
): Promise<number | undefined> {
  const repository = await openInCopy(copy);
  if (!repository) return undefined;
  const { start, refs } = repository;
  const staying = new Map([...refs].filter(([ref]) => ref !== head?.branch));
  const tips = [...start.tips, ...commitsOfRefs(staying, /^refs\/(heads|tags)\//), ...(head ? [head.commit] : [])];
  const commits = await newCommitsIn(copy, { ...repository, start: { ...start, tips } }, /^(HEAD$|refs\/heads\/)/);
  const bundled = await bundleUp(archive, commits);
  if (!bundled) return undefined;
  const noFiles = await keep(archive, await archive.load(copy.base), [], 'to');
  return store.recalls.add({ ...noFiles, ...bundled, home: copy.home, root: copy.home, what, removed: null });
}

async function bundleUp(archive: Archive, commits: NewCommits | undefined) {
  if (!commits?.count) return undefined;
  const bundle = `${newId(16)}-bundle`;
  await commits.writeBundle(archive.bundlePath(bundle));
  return { commits: commits.count, bundle };
}

/** Keeps the contestant's changes that the person does not have, apart from build output. */
async function keepFiles(
  store: Store,
  { archive, folder }: ArchiveHandle,
  conversation: Conversation,
  copy: Copy,
  force: boolean,
) {
  const [base, visible] = await Promise.all([archive.load(copy.base), folder(copy.root).snapshot()]);
  const { names, excess } = await ignoredWork(archive, copy, visible, conversation.machine !== null);
  const ignored = [...writtenByFileTools(store, conversation, copy), ...names];
  const files = await withIgnored(archive, copy.root, visible, ignored);
  const isIgnoredNow = coveredBy(visible.ignored);
  const held = await filesIn(archive.git, files.tree);
  const unheld = [...ignored, ...excess].filter((name) => isIgnoredNow(name) && !held.has(name));
  const lost = force ? [] : await withoutBuildOutput(store, copy, await changedInCopy(copy, conversation, unheld));
  if (lost.length > 0) {
    throw new AgtError(`it changed ignored files in ${copy.root} that are too big or too many: ${listNames(lost)}`);
  }

  const { changes } = await ownChanges(archive, copy, base, files);
  const isIgnored = ({ name, blind }: Change) => blind || isIgnoredNow(name);
  const plain = changes.filter((change) => !isIgnored(change));
  const unpicked = conversation.origin === null ? await notInPick(store, archive, copy, plain) : plain;
  const kept = copy.branched === visible.tree ? await notInRepository(copy.home, unpicked) : unpicked;
  const edited: Change[] = [];
  for (const change of changes.filter(isIgnored)) {
    if (!(await isSameAtHome(copy, change.name))) edited.push(change);
  }
  // A container starts without the person's ignored files.
  kept.push(...(conversation.machine === null ? await withBases(store, archive, copy, base, edited) : edited));
  return kept.length > 0 ? keep(archive, files, kept, 'to') : undefined;
}

/** No snapshot has what an ignored file was copied from, but the person does, if theirs has not changed since. */
async function withBases(store: Store, archive: Archive, copy: Copy, base: Snapshot, changes: Change[]) {
  // A fork of a copy has the ignored files of that copy, which may be as old as the family.
  const began = store.conversations.get(copy.family)?.created ?? 0;
  const untouched = await inBatches(changes, async ({ name }) => {
    const file = await inspect(pathOf(copy.home, name));
    return file?.isFile() && file.ctimeMs < began ? [name] : [];
  });
  if (untouched.flat().length === 0) return changes;
  const versions = await filesIn(archive.git, (await withIgnored(archive, copy.home, base, untouched.flat())).tree);
  return changes.map((change) => ({ ...change, from: change.from ?? versions.get(change.name) }));
}

/** The changes that a winner's pick did not bring: those that it left alone, and those that came after it. */
async function notInPick(store: Store, archive: Archive, copy: Copy, changes: Change[]): Promise<Change[]> {
  const pick = store.changeSets
    .ofFamily(copy.family)
    .findLast(
      ({ conversation, before, details }) => conversation === copy.conversation && before && details.pick?.moved,
    );
  const merged = pick?.details.pick?.merged[1];
  if (!merged) return changes;
  const picked = await filesIn(archive.git, (await archive.load(merged)).tree);
  const left: Change[] = [];
  for (const change of changes) {
    const version = picked.get(change.name);
    if ((await mergeFile(archive, version, change)) !== version) left.push(change);
  }
  return left;
}

/** The changes whose new content a branch has not brought into the person's repository, such as those in a submodule. */
async function notInRepository(home: string, changes: Change[]): Promise<Change[]> {
  const repository = await openRepository({ home, root: home });
  const contents = changes.flatMap(({ to }) => (to ? contentOf(to) : []));
  const stored = new Set(repository && (await existing(repository.git, contents)));
  return changes.filter(({ to }) => to && !stored.has(contentOf(to)));
}
