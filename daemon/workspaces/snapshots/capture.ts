// A few changed files are read at once, so that no later write gets into their checkpoint, and stored at leisure.
import { closeSync, constants, fstatSync, lstatSync, openSync, readFileSync, readlinkSync } from 'node:fs';
import { attempt } from '../../../base/errors.ts';
import { type Name, parentsOf, pathOf } from '../../../system/names.ts';
import { type Git, splitRecords } from '../plumbing/git.ts';
import type { Archive } from './archive.ts';
import { Modes } from './modes.ts';
import { type Snapshot, unseenIn } from './snapshot.ts';
import { mayHaveEmptied } from './walk.ts';

/** Reading this much holds up the daemon for a few milliseconds. */
const MAX_FILES = 64;
const MAX_BYTES = 4 * 1024 * 1024;

/** These change what a snapshot covers, or are names that git refuses. */
const NEEDS_SCAN = /(^|\/)\.git(ignore|modules)?$/i;

/** What some files hold. One that is gone has no content. */
export type Capture = Map<Name, { mode: number; bytes: Buffer } | undefined>;

/** Reads the files that have changed since `latest`. Returns undefined if it takes a scan to follow the changes. */
export function capture(root: string, names: ReadonlySet<Name>, latest: Snapshot): Capture | undefined {
  const captured: Capture = new Map();
  if (names.size === 0) return captured;
  const ignored = new Set(latest.ignored);
  const uncaptured = new Map(latest.uncaptured);
  let room = MAX_BYTES;
  return attempt(() => {
    for (const name of names) {
      if (NEEDS_SCAN.test(name) || uncaptured.has(name) || uncaptured.has(`${name}/`)) return undefined;
      const path = pathOf(root, name);
      const stats = lstatSync(path, { throwIfNoEntry: false });
      const isDirectory = stats?.isDirectory() ?? false;
      if (stats && ignored.has(isDirectory ? `${name}/` : name)) continue;
      if (captured.size === MAX_FILES || isDirectory) return undefined;
      const bytes =
        stats && (stats.isSymbolicLink() ? readlinkSync(path, 'buffer') : stats.isFile() && read(path, room));
      if (bytes === false) return undefined;
      room -= bytes?.length ?? 0;
      captured.set(name, stats && bytes && { mode: stats.mode, bytes });
    }
    const gone = [...captured.keys()].filter((name) => !captured.get(name));
    return gone.length > 0 && mayHaveEmptied(root, gone, unseenIn(latest)) ? undefined : captured;
  });
}

function read(path: Buffer, room: number): Buffer | false {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(file);
    return stats.isFile() && stats.size <= room && readFileSync(file);
  } finally {
    closeSync(file);
  }
}

export interface Amendment {
  archive: Archive;
  /** Runs in the directory, with its ignore rules. */
  git: Git;
  /** Files that are known not to be ignored. The files that are stored now are added. */
  taken: Set<Name>;
}

/** The snapshot that `latest` and a capture make. It costs what has changed, however large the project. */
export async function amend(latest: Snapshot, captured: Capture, { archive, git, taken }: Amendment) {
  const unknown = [...captured].flatMap(([name, file]) => (file && !taken.has(name) ? [name] : []));
  const nowIgnored = await ignoredAmong(git, unknown);
  const files = [...captured].map(([name, file]) => [name, nowIgnored.has(name) ? undefined : file] as const);

  const modes = new Modes(latest);
  for (const [name, file] of files) modes.note(name, file?.mode);
  const held = files.flatMap(([name, file]) => (file ? [name] : []));
  for (const name of held) taken.add(name);
  const filled = new Set(held.flatMap(parentsOf));
  const stillIgnored = latest.ignored.filter((name) => !captured.has(name.replace(/\/$/, '')));
  return archive.save({
    ...latest,
    ...modes.facts,
    tree: await importTree(archive, latest.tree, new Map(files)),
    ignored: [...stillIgnored, ...nowIgnored].sort(),
    empty: latest.empty.filter((name) => !filled.has(name.slice(0, -1))),
  });
}

async function ignoredAmong(git: Git, names: Name[]): Promise<Set<Name>> {
  if (names.length === 0) return new Set();
  // Without `./`, a name that begins with a colon would be a pathspec.
  const input = names.map((name) => `./${name}\0`).join('');
  const { code, output, errors } = await git(['check-ignore', '-z', '--stdin'], { input, mayFail: true });
  if (code !== 0 && code !== 1) throw new Error(`git failed: ${errors.trim()}`);
  return new Set(splitRecords(output).map((name) => name.slice(2)));
}

/** `fast-import` rewrites only the trees above each file, where an index would be read and written whole. */
async function importTree(archive: Archive, base: string, files: Capture): Promise<string> {
  const quoted = (name: Name) =>
    `"${name.replace(/[^\w./-]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`)}"`;
  const commands = [...files].map(([name, file]) => {
    if (!file) return `D ${quoted(name)}\n`;
    const isLink = (file.mode & constants.S_IFMT) === constants.S_IFLNK;
    const mode = isLink ? '120000' : file.mode & 0o100 ? '100755' : '100644';
    return `M ${mode} inline ${quoted(name)}\ndata ${file.bytes.length}\n${file.bytes.toString('latin1')}\n`;
  });
  const start = `commit refs/import\ncommitter agt <> 0 +0000\ndata 0\nM 040000 ${base} ""\n`;
  const input = `${start}${commands.join('')}ls ""\n\nreset refs/import\n\ndone\n`;
  const settings = ['-c', 'fastimport.unpackLimit=0', '-c', 'pack.compression=1'];
  const { output } = await archive.git([...settings, 'fast-import', '--quiet', '--done'], { input });
  archive.packs.noteStored(input.length);
  // The answer is `040000 tree <40 digits>`.
  return output.slice(12, 52);
}
