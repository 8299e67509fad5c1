import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import { isWithin, mayBeWithin, type Paths } from '../../system/paths.ts';
import { usualCredentials } from '../core/credential-paths.ts';
import type { Scope } from '../core/scope.ts';
import { isSecretFile } from '../core/secret-files.ts';

export const realOf = (path: string): string => attempt(() => realpathSync.native(path)) ?? path;

/** What agt and other agents read settings, hooks, plugins and servers from. */
export const setUpNames = [
  ...['.claude', '.agents', '.mcp.json'],
  ...['.codex', '.gemini', '.opencode', 'opencode.json', 'opencode.jsonc'],
];

/** A directory in which a set-up is looked for. */
export interface Place {
  directory: string;
  /** Whether it is the person's own, and not part of what a project ships. */
  personal: boolean;
}

/** Where a run's set-up is looked for, and which files it may take in. All paths are the daemon's. */
export class Places {
  /** The top of the repository, or else the workspace. */
  readonly root: string;
  readonly home: string;
  /** From the root down to the workspace. */
  readonly project: Place[] = [];
  readonly #guarded: string[];
  readonly #hidden: string[];
  readonly #real = new Map<string, string>();

  constructor(
    readonly paths: Paths,
    { config, env }: Pick<Scope, 'config' | 'env'>,
    readonly workspace: string,
  ) {
    this.home = realOf(homeOf({ env }));
    this.root = rootOf(workspace, [realOf(paths.workspaces), this.home, realOf('/tmp'), '/']);
    for (let directory = workspace; ; directory = dirname(directory)) {
      this.project.unshift({ directory, personal: directory === this.home });
      if (directory === this.root) break;
    }
    const hidden = config.sandbox.hidden.map((path) => resolve(workspace, this.expand(path)));
    const outside = (path: string) => !isWithin(path, workspace);
    this.#guarded = [paths.config, paths.keys, paths.database].map(realOf);
    const credentials = usualCredentials.map((path) => this.expand(path)).filter((path) => isWithin(this.root, path));
    this.#hidden = [...hidden, ...credentials, paths.state].map(realOf).filter(outside);
  }

  /** The folders of this name, the one whose entries win first: from the workspace up, and then at home. */
  folders(name: string): (Place & { isClaudes: boolean })[] {
    const home = this.project.some(({ personal }) => personal) ? [] : [{ directory: this.home, personal: true }];
    return [...this.project.toReversed(), ...home].flatMap(({ directory, personal }) =>
      ['.agents', '.claude'].map((maker) => ({
        directory: join(directory, maker, name),
        personal,
        isClaudes: maker === '.claude',
      })),
    );
  }

  /** As `realOf`, with one system call for each of many neighbours. */
  realDirectory(path: string): string {
    const known = this.#real.get(path);
    if (known) return known;
    const isPlain = path !== '/' && attempt(() => lstatSync(path).isDirectory());
    const real = isPlain ? join(this.realDirectory(dirname(path)), basename(path)) : realOf(path);
    this.#real.set(path, real);
    return real;
  }

  expand(path: string): string {
    return expandHome(path, this.home);
  }

  /** Why the file that `path` leads to, `real`, may not go to a provider unasked. */
  objection(path: string, real: string, personal: boolean): string | undefined {
    const isInside = isWithin(this.root, real);
    if (!personal && !isInside) return `it leads outside the project, to ${real}`;
    const isSecret = (each: string) => isSecretFile(isWithin(this.root, each) ? each.slice(this.root.length) : each);
    if (isSecret(real) || (path !== real && isSecret(path)) || /\/\.git(\/|$)/i.test(real))
      return 'it may hold secrets';
    // With the home directory as the workspace, this one is the project's as well.
    const isClaudes = real === join(this.home, '.claude/CLAUDE.md');
    const closed = personal || isClaudes ? this.#guarded : [...this.#guarded, ...this.#hidden];
    return closed.some((each) => mayBeWithin(each, real)) ? 'it is kept from agents' : undefined;
  }
}

/** A sandbox's empty placeholder is no repository, and neither is a home whose dotfiles are in git. */
function rootOf(workspace: string, stops: string[]): string {
  for (let directory = workspace; !stops.includes(directory); directory = dirname(directory)) {
    const git = join(directory, '.git');
    if (existsSync(join(git, 'HEAD')) || (existsSync(git) && !existsSync(`${git}/.`))) return directory;
  }
  return workspace;
}
