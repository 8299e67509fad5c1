// No reading of a command finds every file that it reaches, so in the sandbox the kernel holds the deny rules too.

import type { Dirent } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt } from '../../../base/errors.ts';
import { expandHome } from '../../../system/home.ts';
import { isWithin } from '../../../system/paths.ts';
import { findProgram } from '../../../system/programs.ts';
import { runProgram } from '../../../system/run-program.ts';
import type { Core } from '../../core/core.ts';
import type { Scope } from '../../core/scope.ts';
import { isSecretFile } from '../../core/secret-files.ts';
import { below, locate, ownDirectories, shownWorkspace } from '../../sandbox/locate.ts';
import { inPlace, type Mount, tryLstat } from '../../sandbox/mounts.ts';
import { enclosingRepository, gitDirectories } from '../../sandbox/repositories.ts';
import { type Rules, rulesOf } from './rules.ts';

/** Each slows the start of a sandbox. Those nearest the top of the project come first. */
const MAX_MOUNTS = 100;
const MAX_WALKED = 20_000;
/** A pattern such as one for every PDF at home must not hold up the first command. */
const MAX_WALKED_OUTSIDE = 2000;
/** git answers in milliseconds. This only bounds a hang. */
const GIT_TIMEOUT_MS = 10_000;

/** People deny these to save tokens, and builds and tests cannot do without them. */
const toolsOwn =
  /^(\..*|node_modules|site-packages|venv|env|vendor|deps|dist|_?build|out|target|bin|obj|coverage|generated|logs?|te?mp|cache|__pycache__)$/;
/** The same for files. Programs also write these, and would lose what they took for empty. */
const toolsOwnFile = /^\.|[.-]lock(\.\w+|b)?$|\.(log|db|sqlite3?|[cm]?js|css|map|pyc|so|o|tsbuildinfo)(-wal|-shm)?$/;
const system = /^\/(usr|s?bin|lib\w*|etc|opt|nix|proc|sys|dev|run|tmp)(\/|$)|^\/var$/;
const unwalked = /^(\.git|node_modules|\.?venv|__pycache__)$/;

const known = new WeakMap<Scope, Promise<Mount[]>>();

/** What an `Edit` rule denies is read-only, and what a `Read` rule denies is hidden if it can be. Looked for once in a run. */
export function deniedMounts(core: Pick<Core, 'paths' | 'store'>, scope: Scope): Promise<Mount[]> {
  const found = known.get(scope) ?? findDenied(core, scope);
  known.set(scope, found);
  return found;
}

/** As `deniedMounts`, afresh. `hidesTracked` is for a process that cannot commit. */
export async function findDenied(
  core: Pick<Core, 'paths' | 'store'>,
  scope: Scope,
  { hidesTracked = false } = {},
): Promise<Mount[]> {
  const { deny } = rulesOf(core, scope);
  const hints = deny.ofKind('path').map(({ pattern }) => lastWordOf(pattern));
  if (hints.length === 0) return [];
  const mounts = await hiddenOutside(deny, scope);
  const tracked = hidesTracked ? undefined : new TrackedFiles(scope);
  const queue = ownDirectories(scope.conversation, false).map((at) => ({
    at,
    from: locate(scope.conversation, at).real,
    above: { Read: false, Edit: false },
  }));
  let walked = 0;
  for (const directory of queue) {
    for (const entry of await entriesIn(directory.from)) {
      if (++walked > MAX_WALKED || mounts.length >= MAX_MOUNTS) return mounts;
      if (entry.isSymbolicLink() || entry.name === '.git') continue;
      const [at, from] = [join(directory.at, entry.name), join(directory.from, entry.name)];
      const mayMatch = hints.some((hint) => at.toLowerCase().includes(hint));
      const isTopOf = (tool: 'Read' | 'Edit') => mayMatch && !directory.above[tool] && !!deny.forPath([tool], at);
      const [isUnreadable, isUnwritable] = [isTopOf('Read'), isTopOf('Edit')];
      if (isUnreadable && (await canHide(from, entry, tracked))) {
        mounts.push({ at, from, access: 'hidden' });
        continue;
      }
      if (isUnwritable) mounts.push({ at, from, access: 'read' });
      const above = { Read: directory.above.Read || isUnreadable, Edit: directory.above.Edit || isUnwritable };
      if (entry.isDirectory() && !unwalked.test(entry.name)) queue.push({ at, from, above });
    }
  }
  return mounts;
}

/** Text that every path under a pattern has, which rules out nearly all others cheaply. */
const lastWordOf = (pattern: string) =>
  pattern.includes('[') ? '' : (pattern.toLowerCase().match(/\w+/g)?.at(-1) ?? '');

const entriesIn = (directory: string): Promise<Dirent[]> => readdir(directory, { withFileTypes: true }).catch(() => []);

/** What `Read` rules deny outside the conversation's directories, but for the system and the programs on PATH. */
async function hiddenOutside(deny: Rules, { conversation, env }: Scope): Promise<Mount[]> {
  const own = ownDirectories(conversation, false);
  const needed = [...own, conversation.workspace, deny.home, process.execPath, ...(env.PATH?.split(':') ?? [])];
  // Each walk starts at the part of a pattern before its first wildcard.
  const queue = deny
    .ofKind('path')
    .filter(({ tool, pattern }) => tool === 'Read' && /^(~|\.\.)?\//.test(pattern))
    .map(({ pattern }) =>
      resolve(shownWorkspace(conversation), expandHome(pattern.replace(/[^/]*[*?[].*/s, ''), deny.home)),
    );
  const hidden = new Set<string>();
  for (const path of queue) {
    if (hidden.size === MAX_MOUNTS) break;
    if (system.test(path) || below(own, path) !== undefined) continue;
    if (!deny.forPath(['Read'], path) || needed.some((each) => isWithin(path, each))) {
      if (queue.length > MAX_WALKED_OUTSIDE || unwalked.test(basename(path))) continue;
      for (const entry of await entriesIn(path)) if (!entry.isSymbolicLink()) queue.push(join(path, entry.name));
    } else if (!toolsOwn.test(basename(path))) {
      const target = attempt(() => locate(conversation, path).shown);
      if (target && tryLstat(target) && below(own, target) === undefined) hidden.add(target);
    }
  }
  return [...hidden].map((path) => inPlace(path, 'hidden'));
}

async function canHide(path: string, entry: Dirent, tracked: TrackedFiles | undefined): Promise<boolean> {
  const isNeeded = entry.isDirectory()
    ? toolsOwn.test(entry.name)
    : toolsOwnFile.test(entry.name) || isSecretFile(path);
  return !isNeeded && !(await tracked?.mayInclude(path, entry)) && !(await mayHoldSecrets(path));
}

/** git would take hidden files for deleted or emptied ones, and `git commit -a` would record that. */
class TrackedFiles {
  /** By repository: its paths, each between NULs. Undefined if git failed. */
  readonly #listings = new Map<string, string | undefined>();

  constructor(private readonly scope: Scope) {}

  async mayInclude(path: string, entry: Dirent): Promise<boolean> {
    const { env } = this.scope;
    const directory = entry.isDirectory() ? path : dirname(path);
    const cwd = gitDirectories(join(directory, '.git')).length > 0 ? directory : enclosingRepository(directory).tree;
    if (cwd === undefined || !findProgram('git', env)) return false;
    if (!this.#listings.has(cwd)) {
      const args = ['-c', 'core.fsmonitor=', 'ls-files', '-z'];
      const listed = await runProgram('git', args, { cwd, env, timeout: GIT_TIMEOUT_MS }).catch(() => undefined);
      this.#listings.set(cwd, listed && `\0${listed.output}`);
    }
    const name = path.slice(cwd.length + 1);
    return this.#listings.get(cwd)?.includes(name ? `\0${name}${entry.isDirectory() ? '/' : '\0'}` : '\0') ?? true;
  }
}

/** Programs must still be able to use a secret file, whose values are redacted instead. */
async function mayHoldSecrets(top: string): Promise<boolean> {
  const queue = [top];
  let walked = 0;
  for (const directory of queue) {
    for (const entry of await entriesIn(directory)) {
      const path = join(directory, entry.name);
      if (++walked > MAX_WALKED || isSecretFile(path)) return true;
      if (entry.isDirectory()) queue.push(path);
    }
  }
  return /secret|cert|key|credential/i.test(basename(top));
}
