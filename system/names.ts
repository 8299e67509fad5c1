import type { Stats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { systemCode } from '../base/errors.ts';

/** A path below a root, with one character for each byte, because file names need not be UTF-8. */
export type Name = string;

/** More would push the advice that follows them off the screen. */
const MAX_LISTED = 20;
/** Keeps Node's few file threads free for other conversations. */
const BATCH = 64;

export const nameOf = (text: string): Name => Buffer.from(text).toString('latin1');
export const textOf = (name: Name): string => Buffer.from(name, 'latin1').toString();
export const pathOf = (root: string, name: Name): Buffer => Buffer.from(`${nameOf(root)}/${name}`, 'latin1');

/** `a/b/` for `a/b/c`, and nothing for `a`. */
export const directoryOf = (name: Name): Name => name.slice(0, name.lastIndexOf('/') + 1);

/** `a` and `a/b`, for `a/b/c`. */
export function parentsOf(name: Name): Name[] {
  const parents = [];
  for (let end = name.indexOf('/'); end !== -1; end = name.indexOf('/', end + 1)) parents.push(name.slice(0, end));
  return parents;
}

/** Whether a name is among `entries`, or below one that ends in a slash. */
export function coveredBy(entries: Iterable<Name>): (name: Name) => boolean {
  const set = new Set(entries);
  return (name) => set.size > 0 && (set.has(name) || parentsOf(name).some((parent) => set.has(`${parent}/`)));
}

/** Leaves out the directories that other names lie in. */
export function withoutParents(names: Name[]): Name[] {
  const parents = new Set(names.flatMap((name) => parentsOf(name.replace(/\/$/, ''))));
  return names.filter((name) => !name.endsWith('/') || !parents.has(name.slice(0, -1)));
}

export function listNames(names: Iterable<Name>): string {
  const all = [...new Set(names)].sort();
  const more = all.length > MAX_LISTED ? ` and ${all.length - MAX_LISTED} more` : '';
  return all.slice(0, MAX_LISTED).map(textOf).join(', ') + more;
}

export const isAbsence = (error: unknown): boolean => ['ENOENT', 'ENOTDIR', 'ELOOP'].includes(systemCode(error) ?? '');

/** Undefined if nothing is there. */
export async function inspect(path: Buffer | string): Promise<Stats | undefined> {
  try {
    return await lstat(path);
  } catch (error) {
    if (isAbsence(error)) return undefined;
    throw error;
  }
}

export async function inBatches<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += BATCH) {
    results.push(...(await Promise.all(items.slice(at, at + BATCH).map(work))));
  }
  return results;
}
