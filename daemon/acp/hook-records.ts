// The logs and state that the person's hooks keep in an agent's directory. In a sandbox they are the conversation's own.
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { tryLstat } from '../sandbox/mounts.ts';
import { readPlainFile, replaceFile } from './settings.ts';

/** Larger state stays read-only, since copying it would hold the daemon up. */
const MAX_STATE_BYTES = 1024 * 1024;

const scriptFolders = ['hooks', 'scripts'];
const dataName = /^\.?[^.]+$|\.(txt|jsonl?|ndjson|log|csv|tsv)$/;
const logName = /(^|[-_.])(logs?|jsonl|ndjson)([-_.]|$)|(audit|history)(\.txt)?$/;
const stateName = /(^|[-_.])(state|count(er)?s?|stats)([-_.]|$)/;

/** The entries of `persons` that are such records, among these and in those of them that hold scripts. */
export function recordsAmong(entries: string[], persons: string): string[] {
  const nested = entries
    .filter((folder) => scriptFolders.includes(folder))
    .flatMap((folder) => (attempt(() => readdirSync(join(persons, folder))) ?? []).map((name) => join(folder, name)));
  return [...entries, ...nested].filter((entry) => {
    const name = basename(entry);
    const stats = dataName.test(name) ? tryLstat(join(persons, entry)) : undefined;
    if (stats?.isDirectory()) return /(^|[-_.])logs?$/.test(name);
    if (!stats?.isFile() || stats.mode & 0o100) return false;
    return logName.test(name) || (stateName.test(name) && stats.size <= MAX_STATE_BYTES);
  });
}

/** Makes the conversation's own record. A log or a folder starts empty, and state as the person's whenever theirs is newer. */
export function startRecord(persons: string, own: string): void {
  const [theirs, ours] = [persons, own].map(tryLstat);
  const startsEmpty = theirs?.isDirectory() || logName.test(basename(persons));
  // A file that cannot be written is a mount point that bubblewrap left.
  const isUsable = ours && ours.mode & 0o200 && ours.isDirectory() === theirs?.isDirectory();
  if (isUsable && (startsEmpty || ours.mtimeMs >= (theirs?.mtimeMs ?? 0))) return;
  rmSync(own, { force: true, recursive: true });
  mkdirSync(theirs?.isDirectory() ? own : dirname(own), { recursive: true });
  if (!theirs?.isFile()) return;
  // A hook that logs to JSON parses the file first.
  const empty = persons.endsWith('.json') ? '[]' : '';
  replaceFile(own, (!startsEmpty && readPlainFile(persons)) || empty);
}
