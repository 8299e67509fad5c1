// What git would run in a repository, and which files tell it to.

import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { attempt } from '../../base/errors.ts';
import { expandHome } from '../../system/home.ts';
import { textOf } from '../../system/names.ts';
import { findProgram, isProgram } from '../../system/programs.ts';
import { runProgram } from '../../system/run-program.ts';
import { tryLstat } from './mounts.ts';

/** git answers in milliseconds. This only bounds a hang. */
const TIMEOUT_MS = 10_000;

const commandKey =
  /^(core\.(fsmonitor|sshcommand|editor|pager|askpass)|(filter|diff|merge|hook)\..+\.(clean|smudge|process|textconv|command|driver)|diff\.external|credential\.(.+\.)?helper|gpg\.(.+\.)?program|sequence\.editor|alias\..+)$/;
const includeKey = /^include(if\..+)?\.path$/;

/** A hook, or a command that a config file names. */
interface GitProgram {
  /** The hook's, or the config key. */
  name: string;
  command: string | string[];
  /** The file that it is written in. */
  source: string;
  isHook: boolean;
}

export interface GitPrograms {
  /** The top of the work tree, where git runs them. */
  top: string;
  gitDirectory: string;
  /** The directory of hooks, and then the config files. They need not exist. */
  obeyed: string[];
  programs: GitProgram[];
}

/** Asks git, which runs none of them for this. Undefined where there is no repository that git would use. */
export async function gitProgramsAt(cwd: string, env: Environment): Promise<GitPrograms | undefined> {
  if (!findProgram('git', env) || !tryLstat(cwd)) return undefined;
  const ask = (...args: string[]) => runProgram('git', args, { cwd, env, timeout: TIMEOUT_MS, mayFail: true });
  const [paths, config] = await Promise.all([
    ask('rev-parse', '--absolute-git-dir', '--git-path', 'hooks', '--show-cdup'),
    ask('config', '--list', '--show-origin', '-z'),
  ]);
  if (paths.code !== 0) return undefined;
  const [gitDirectory = '', hooks = '', up = ''] = textOf(paths.output).split('\n');
  const top = resolve(cwd, up);
  const hooksDirectory = resolve(cwd, hooks);
  // husky keeps stubs in `.husky/_`, which run the files of the same names above.
  const hooksHome = basename(hooksDirectory) === '_' ? dirname(hooksDirectory) : hooksDirectory;
  const found: GitPrograms = { top, gitDirectory, obeyed: [hooksHome], programs: [] };

  for (const name of attempt(() => readdirSync(hooksHome)) ?? []) {
    const source = join(hooksHome, name);
    if (!name.includes('.') && isProgram(join(hooksDirectory, name)))
      found.programs.push({ name, command: [source], source, isHook: true });
  }
  for (const [, file = '', key = '', value = ''] of textOf(config.output).matchAll(
    /file:([^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g,
  )) {
    const source = resolve(top, file);
    found.obeyed.push(source);
    if (includeKey.test(key)) found.obeyed.push(resolve(dirname(source), expandHome(value, env.HOME)));
    if (commandKey.test(key) && (value.startsWith('!') || !key.startsWith('alias.')))
      found.programs.push({ name: key, command: value.replace(/^!/, ''), source, isHook: false });
  }
  return { ...found, obeyed: [...new Set(found.obeyed)] };
}

/** The hooks that git's commonest subcommands run. Any other may run them all. */
const hooksRunBy: [subcommand: RegExp, hook: RegExp][] = [
  [/^(status|diff|log|show|add|rev-parse|rev-list|ls-files|config|remote|describe|blame|grep)$/, /^$/],
  [/^commit$/, /commit|rewrite|reference/],
  [/^(checkout|switch|restore)$/, /checkout|reference/],
  [/^(branch|tag|fetch|stash|reset)$/, /reference/],
  [/^push$/, /push|reference/],
];

/** Whether the git command `words` may run this program. */
export function isRunBy({ name, isHook }: GitProgram, words: string[]): boolean {
  const subcommand =
    words.find((word, at) => at > 0 && !word.startsWith('-') && !/^-[cC]$/.test(words[at - 1] ?? '')) ?? '';
  if (!isHook) return !name.startsWith('alias.') || name === `alias.${subcommand}`;
  return hooksRunBy.find(([known]) => known.test(subcommand))?.[1].test(name) ?? true;
}

/** `git add` takes in a nested repository, and the next `git commit` runs `git status` inside it. */
export const entersOtherRepositories = ([name, ...args]: string[]): boolean =>
  name === 'cd' || (name === 'git' && args.some((arg) => /^(add$|-C$|--git-dir)/.test(arg)));
