import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { Name } from '../../../system/names.ts';
import { isLinux } from '../../../system/platform.ts';
import { type Invocation, type ProgramResult, runProgram } from '../../../system/run-program.ts';
import { makePrivateDirectory, writePrivateFile } from './private.ts';

/** Enough for a first snapshot at the limits. The timeout ends a git that hangs, say on a `.gitignore` that is a pipe. */
export const GIT_TIMEOUT_MS = 300_000;

const asOptions = (settings: Record<string, string>) =>
  Object.entries(settings).flatMap((each) => ['-c', each.join('=')]);

export const NO_HOOKS = asOptions({
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  // A newer git also runs hooks that its config names.
  'hook.reference-transaction.enabled': 'false',
  'hook.post-index-change.enabled': 'false',
});

const SETTINGS = asOptions({
  // These two checks refuse names that are fine on Linux.
  'core.protectNTFS': 'false',
  'core.protectHFS': String(!isLinux),
  // On a Mac two spellings name one file, and an undo must not delete it as the new one.
  'core.ignoreCase': String(!isLinux),
  'core.precomposeUnicode': String(!isLinux),
  'core.fsync': 'objects,pack-metadata',
  'core.fsyncMethod': 'batch',
  'core.sharedRepository': '0600',
  'core.quotePath': 'false',
});

/** Outranks every `.gitattributes`, so that files are stored and restored byte for byte. */
const ATTRIBUTES = '* -text -eol -filter -ident -working-tree-encoding !diff !merge\n';

/** A file's mode and the id of its content, as git writes them: `100644 e69de29b…`. */
export type Version = string;
export const EMPTY_FILE: Version = '100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';
export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
export const SYMLINK = '120000';
export const SUBMODULE = '160000';
export const modeOf = (version: Version): string => version.slice(0, 6);
export const contentOf = (version: Version): string => version.slice(7);

/** The id that git gives to this content. */
export const idOf = (bytes: Buffer): string =>
  createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');

export type Git = (args: string[], invocation?: Invocation) => Promise<ProgramResult>;

/** Runs git without the person's config, by way of `argv`, which ends in git. */
export const gitThrough =
  ([program, ...prefix]: [string, ...string[]]): Git =>
  (args, invocation) =>
    runProgram(program, [...prefix, ...NO_HOOKS, ...SETTINGS, ...args], {
      timeout: GIT_TIMEOUT_MS,
      ...invocation,
      env: { GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1', ...invocation?.env },
    });

export const git = gitThrough(['git']);

export const gitWith =
  (env: Record<string, string>, base = git): Git =>
  (args, invocation) =>
    base(args, { ...invocation, env: { ...env, ...invocation?.env } });

/** What `git init` would make, without its process or its templates. */
export async function makeGitDirectory(path: string): Promise<void> {
  await Promise.all(['objects', 'refs', 'info'].map((name) => makePrivateDirectory(join(path, name))));
  await writePrivateFile(join(path, 'info/attributes'), ATTRIBUTES, { flush: true });
  await writePrivateFile(join(path, 'HEAD'), 'ref: refs/heads/none\n', { flush: true });
}

export const splitRecords = (output: string): string[] => output.split('\0').slice(0, -1);

/** Sets entries of the index, or removes those without a version. `digits` is the length of an object's id. */
export async function setEntries(run: Git, entries: [Name, Version | undefined][], digits = 40): Promise<void> {
  const removal = `0 ${'0'.repeat(digits)}`;
  const input = entries.map(([name, version]) => `${version ?? removal}\t${name}\0`).join('');
  if (input) await run(['update-index', '-z', '--index-info'], { input });
}
