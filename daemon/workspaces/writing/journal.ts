import { lstatSync, mkdirSync, readFileSync, readlinkSync, renameSync, rmdirSync, rmSync, type Stats } from 'node:fs';
import type { Journal } from '../../../storage/workspaces.ts';
import { flushSync } from '../../../system/durable.ts';
import { isAbsence, type Name, parentsOf, pathOf } from '../../../system/names.ts';
import type { Core } from '../../core/core.ts';
import { contentOf, idOf, type Version } from '../plumbing/git.ts';
import type { Change } from '../snapshots/snapshot.ts';

/**
 * What a change of several files will do. Change N waits in the staging directory as `new-N`, and the file that it
 * displaces is moved there as `old-N`. Those two say how far it got, so it can be rolled back from any point.
 */
export interface Plan {
  root: string;
  changes: Change[];
  /** Directories that it will make. */
  directories: Name[];
}

export const stagedPath = (staging: string, which: 'new' | 'old', at: number): string => `${staging}/${which}-${at}`;

export const hasContent = (bytes: Buffer, version: Version): boolean => idOf(bytes) === contentOf(version);

/** Rolls back what a killed daemon left half done. Synchronous, so that no client sees it half done. */
export function recoverJournals({ store, log }: Pick<Core, 'store' | 'log'>): void {
  for (const journal of store.workspaces.journals()) {
    try {
      abandon(store, journal);
    } catch (error) {
      log(error);
    }
  }
}

/** If this throws, the journal and the staging directory stay, and the next daemon tries again. */
export function abandon({ workspaces }: Core['store'], { staging, phase, plan }: Journal): void {
  if (phase === 'swapping' && look(staging)) {
    rollBack(staging, JSON.parse(plan));
    flushSync(staging);
    workspaces.setPhase(staging, 'settled');
  }
  rmSync(staging, { recursive: true, force: true });
  workspaces.deleteJournal(staging);
}

function rollBack(staging: string, { root, changes, directories }: Plan): void {
  for (const [at, { name, to }] of changes.entries()) {
    const path = pathOf(root, name);
    const staged = stagedPath(staging, 'new', at);
    if (to && !look(staged) && holds(path, to)) renameSync(path, staged);
  }
  for (const name of directories.toSorted().reverse()) {
    try {
      rmdirSync(pathOf(root, name));
    } catch {
      // It was never made, or somebody has put a file in it since.
    }
  }
  for (const [at, { name }] of changes.entries()) {
    const displaced = stagedPath(staging, 'old', at);
    if (look(displaced)) renameSync(displaced, freePath(root, name));
  }
}

/** The file's own path, or one near it if something was written there since the crash. Both are kept. */
function freePath(root: string, name: Name): Buffer {
  const parents = parentsOf(name).map((parent) => pathOf(root, parent));
  const isBlocked = parents.some((parent) => look(parent)?.isDirectory() === false);
  const parent = parents.at(-1);
  if (parent && !isBlocked) mkdirSync(parent, { recursive: true });
  let free = isBlocked ? name.replaceAll('/', '-') : name;
  while (look(pathOf(root, free))) free += '.orig';
  return pathOf(root, free);
}

function holds(path: Buffer, version: Version): boolean {
  const file = look(path);
  if (file?.isSymbolicLink()) return hasContent(readlinkSync(path, 'buffer'), version);
  return file?.isFile() === true && hasContent(readFileSync(path), version);
}

function look(path: Buffer | string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch (error) {
    if (isAbsence(error)) return undefined;
    throw error;
  }
}
