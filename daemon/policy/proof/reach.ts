import { type Dirent, readdirSync, type Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { isWithin } from '../../../system/paths.ts';
import { tryLstat } from '../../sandbox/mounts.ts';
import type { FileAccess } from '../file-access.ts';
import { Unproved } from '../shell/unproved.ts';

/** A large node_modules, and about a second of walking. */
const MAX_WALKED = 200_000;
/** A walk reads synchronously, which is several times faster, and yields after this many directories. */
const DIRECTORIES_AT_ONCE = 200;

/** Something below a directory that a program must not be handed unchecked. */
export interface Hazard {
  /** As a program that was given the directory would name it. */
  path: string;
  entry: Dirent;
}

/** Whether `xargs` would split or unquote this name. */
export const isOddName = (path: string): boolean => /[\s'"\\]/.test(path);

/** The files that a command reaches from one directory. Each check throws `Unproved` if a person must be asked. */
export class Reach {
  constructor(
    readonly files: FileAccess,
    readonly cwd: string,
    /** Shared by all the commands of one proof. */
    private readonly walked = { entries: 0 },
  ) {}

  /** The reach from another directory. Throws unless that directory may be listed. */
  from(directory: string): Reach {
    this.list(directory);
    return new Reach(this.files, this.files.locate(directory, this.cwd).shown, this.walked);
  }

  /** Checks access to a file's name, size and times, or to a directory's entries. */
  list(path: string): void {
    this.#check(path, 'list');
  }

  read(path: string): void {
    this.#check(path, 'read');
  }

  /** Checks access to a file whose absolute path has no symlinks, or that exists only in a repository's history. */
  readExactly(shown: string): void {
    const { workspace } = this.files;
    if (!isWithin(workspace, shown)) throw new Unproved(`it would show ${shown}, which is outside the workspace`);
    if (this.files.withholds(shown)) {
      throw new Unproved(`it would show ${shown.slice(workspace.length + 1)}, which ${this.files.whyWithheld(shown)}`);
    }
  }

  /** The path at which the daemon finds the file. */
  real(path: string): string {
    return this.files.locate(path, this.cwd).real;
  }

  stat(path: string): Stats | undefined {
    return tryLstat(this.real(path));
  }

  names(directory: string): string[] {
    this.list(directory);
    return entriesIn(this.real(directory)).map(({ name }) => decoded(name));
  }

  /** The secret files, links and odd names below `root`. It follows no link, and enters no directory that it `skips`. */
  async hazards(root: string, skips: (name: string) => boolean = () => false): Promise<Hazard[]> {
    this.list(root);
    const { shown, real } = this.files.locate(root, this.cwd);
    const prefix = root.endsWith('/') ? root : `${root}/`;
    const found: Hazard[] = [];
    const directories = [''];
    for (const [at, directory] of directories.entries()) {
      if (at % DIRECTORIES_AT_ONCE === DIRECTORIES_AT_ONCE - 1) await setImmediate();
      for (const entry of entriesIn(`${real}/${directory}`)) {
        if (++this.walked.entries > MAX_WALKED)
          throw new Unproved(`${root} holds too many files to check for secret ones`);
        const below = directory + decoded(entry.name);
        if (
          entry.isSymbolicLink() ||
          isOddName(below) ||
          this.files.isSecret(`${shown === '/' ? '' : shown}/${below}`)
        ) {
          found.push({ path: prefix + below, entry });
        }
        if (entry.isDirectory() && !skips(entry.name)) directories.push(`${below}/`);
      }
    }
    return found;
  }

  /** Checks access to the content of `root` and of every file below it, except those that the program skips. */
  async search(root: string, how: Search, seen = new Set<string>()): Promise<void> {
    this.read(root);
    if (seen.has(this.real(root))) return;
    seen.add(this.real(root));
    for (const { path, entry } of await this.hazards(root, how.skipsDirectory)) {
      if (entry.isDirectory() || (entry.isSymbolicLink() && !how.followsLinks)) continue;
      if (this.stat(path)?.isDirectory()) await this.search(path, how, seen);
      else if (!how.skipsFile?.(entry.name)) this.read(path);
    }
  }

  #check(path: string, access: 'list' | 'read'): void {
    const objection = this.files.objection(path, this.cwd, access);
    if (objection) throw new Unproved(objection);
  }
}

export interface Search {
  followsLinks: boolean;
  skipsFile?(name: string): boolean;
  skipsDirectory?(name: string): boolean;
}

function entriesIn(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Refuses a name that is not UTF-8: decoding changed it, so the file could not be found to check. */
function decoded(name: string): string {
  if (name.includes('\ufffd')) throw new Unproved(`the file name ${name} is not UTF-8`);
  return name;
}
