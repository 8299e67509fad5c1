// No reading of a command finds every file that it reaches, so in the sandbox the kernel holds the deny rules too.

import type { Dirent } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { findProgram } from '../../../system/programs.ts';
import { runProgram } from '../../../system/run-program.ts';
import type { Core } from '../../core/core.ts';
import type { Scope } from '../../core/scope.ts';
import { isSecretFile } from '../../core/secret-files.ts';
import { locate, ownDirectories } from '../../sandbox/locate.ts';
import type { Mount } from '../../sandbox/mounts.ts';
import { enclosingRepository } from '../../sandbox/repositories.ts';
import { rulesOf } from './rules.ts';

/** Each slows the start of a sandbox. Those nearest the top of the project come first. */
const MAX_MOUNTS = 100;
const MAX_WALKED = 20_000;
/** git answers in milliseconds. This only bounds a hang. */
const GIT_TIMEOUT_MS = 10_000;

/** People deny these to save tokens, and builds and tests cannot do without them. */
const toolsOwn =
  /^(\..*|node_modules|site-packages|venv|env|vendor|deps|dist|_?build|out|target|bin|obj|coverage|generated|logs?|te?mp|cache|__pycache__)$/;
const unwalked = /^(\.git|node_modules|\.?venv|__pycache__)$/;

const known = new WeakMap<Scope, Promise<Mount[]>>();

/** What an `Edit` rule denies is read-only, and a directory that a `Read` rule denies is hidden. Looked for once in a run. */
export function deniedMounts(core: Pick<Core, 'paths' | 'store'>, scope: Scope): Promise<Mount[]> {
  const found = known.get(scope) ?? find(core, scope);
  known.set(scope, found);
  return found;
}

async function find(core: Pick<Core, 'paths' | 'store'>, scope: Scope): Promise<Mount[]> {
  const { deny } = rulesOf(core, scope);
  const hints = deny.ofKind('path').map(({ pattern }) => lastWordOf(pattern));
  if (hints.length === 0) return [];
  const mounts: Mount[] = [];
  const queue = ownDirectories(scope.conversation, false).map((at) => ({
    at,
    from: locate(scope.conversation, at).real,
    above: { Read: false, Edit: false },
  }));
  let walked = 0;
  for (const directory of queue) {
    for (const entry of await entriesIn(directory.from)) {
      if (++walked > MAX_WALKED || mounts.length === MAX_MOUNTS) return mounts;
      if (entry.isSymbolicLink() || entry.name === '.git') continue;
      const [at, from] = [join(directory.at, entry.name), join(directory.from, entry.name)];
      const mayMatch = hints.some((hint) => at.toLowerCase().includes(hint));
      const isTopOf = (tool: 'Read' | 'Edit') => mayMatch && !directory.above[tool] && !!deny.forPath([tool], at);
      const [isUnreadable, isUnwritable] = [entry.isDirectory() && isTopOf('Read'), isTopOf('Edit')];
      if (isUnreadable && (await canHide(from, scope))) {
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

async function canHide(directory: string, scope: Scope): Promise<boolean> {
  return (
    !toolsOwn.test(basename(directory)) && !(await mayBeTracked(directory, scope)) && !(await mayHoldSecrets(directory))
  );
}

/** git would take hidden files for deleted ones, and `git commit -a` would record that. */
async function mayBeTracked(cwd: string, { env }: Scope): Promise<boolean> {
  if (enclosingRepository(cwd).tree === undefined || !findProgram('git', env)) return false;
  const args = ['-c', 'core.fsmonitor=', 'ls-files', '-z'];
  const listed = await runProgram('git', args, { cwd, env, timeout: GIT_TIMEOUT_MS }).catch(() => undefined);
  return listed?.output.length !== 0;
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
