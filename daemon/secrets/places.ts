// The files outside a project's own secret files in which credentials are kept.
import { readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { attempt } from '../../base/errors.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import { tryLstat } from '../sandbox/mounts.ts';
import { gitDirectories } from '../sandbox/repositories.ts';

/** Submodules within submodules, each of whose names can have several parts. */
const MAX_MODULE_DEPTH = 12;

/** An approved command can print these, and the sandbox cannot hide what shells and build tools must read. */
const inHome = [
  ...['.netrc', '.git-credentials', '.config/git/credentials', '.config/gh/hosts.yml', '.npmrc', '.yarnrc.yml'],
  ...['.pypirc', '.config/pip/pip.conf', '.cargo/credentials.toml', '.m2/settings.xml', '.gradle/gradle.properties'],
  ...['.aws/credentials', '.docker/config.json', '.kube/config', '.pgpass', '.my.cnf', '.env'],
  ...['.profile', '.bashrc', '.bash_profile', '.zshrc', '.zshenv', '.zprofile', '.claude/settings.json'],
];

/** Programs' settings, which are read freely, and are often given a token. */
const inProject = [
  '.mcp.json',
  '.cursor/mcp.json',
  '.vscode/mcp.json',
  '.claude/settings.json',
  '.claude/settings.local.json',
  '.yarnrc.yml',
  'auth.json',
];

export const toolConfigs = (env: Environment, roots: string[]): string[] => [
  ...inHome.map((name) => join(homeOf({ env }), name)),
  ...roots.flatMap((root) => inProject.map((name) => join(root, name))),
];

/** git's own config files, and those of each `.git` in `repositories`, without the files that they include. */
export function gitConfigs(env: Environment, repositories: string[]): string[] {
  const home = homeOf({ env });
  const directories = repositories
    .flatMap(gitDirectories)
    .flatMap((each) => [each, ...modulesIn(join(each, 'modules'))]);
  return [
    ...[env.GIT_CONFIG_SYSTEM, env.GIT_CONFIG_GLOBAL].flatMap((path) => path || []),
    ...['/etc/gitconfig', join(home, '.gitconfig'), join(env.XDG_CONFIG_HOME || join(home, '.config'), 'git/config')],
    ...directories.flatMap((directory) => [join(directory, 'config'), join(directory, 'config.worktree')]),
    ...repositories.map((entry) => join(dirname(entry), '.gitmodules')),
  ];
}

/** The git directories of submodules, checked out or not. */
function modulesIn(directory: string, depth = 0): string[] {
  if (depth === MAX_MODULE_DEPTH || !tryLstat(directory)?.isDirectory()) return [];
  if (tryLstat(join(directory, 'HEAD'))) return [directory, ...modulesIn(join(directory, 'modules'), depth + 1)];
  return (attempt(() => readdirSync(directory)) ?? []).flatMap((name) => modulesIn(join(directory, name), depth + 1));
}

/** The files that a git config includes, under any condition, and those that its credential helper stores in. */
export const includesOf = (config: string, text: string, env: Environment): string[] =>
  [...text.matchAll(/(?:^|\])[ \t]*path *= *"?([^"#;\r\n]+)|\bstore +--file[= ]([^"\s]+)/gim)].map(([, path, store]) =>
    resolve(dirname(config), expandHome((path ?? store ?? '').trim(), homeOf({ env }))),
  );

/** The config that git takes from variables, as the lines of a file. */
export const gitConfigIn = (env: Environment): string =>
  Object.entries(env)
    .filter(([name]) => /^GIT_CONFIG_(KEY_\d+|PARAMETERS)$/.test(name))
    .map(([name, key]) => `${key} = ${env[name.replace('KEY', 'VALUE')]}\n`)
    .join('');
