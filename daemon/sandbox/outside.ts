// Whether something that is about to run outside the sandbox would run what a sandbox wrote.

import { readdirSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { attempt } from '../../base/errors.ts';
import { expandHome } from '../../system/home.ts';
import { isWithin } from '../../system/paths.ts';
import { findOnPath, findProgram, isProgram, isTrustedPath, withTrustedPaths } from '../../system/programs.ts';
import { isHomeSetUp, isNewerThanSandbox, sandboxedPlaceOf } from '../../system/sandboxed-places.ts';
import { isRemote } from '../core/copy-roots.ts';
import type { Scope } from '../core/scope.ts';
import { type Code, codeRunBy } from '../resources/project-code.ts';
import { isRunner, isShellScript } from '../shell/runners.ts';
import { isInterpreter, isShell } from '../shell/wrappers.ts';
import { entersOtherRepositories, type GitPrograms, gitProgramsAt, isRunBy } from './git-programs.ts';
import { addedDirectories, type FileView, shownWorkspace, viewMounts } from './locate.ts';
import { type Mount, realPath } from './mounts.ts';
import { nestedRepositories } from './repositories.ts';

/** A person would not read more. */
const MAX_LISTED = 8;

/** Programs that nobody expects a project to have its own version of, wherever they are installed. */
const neverProjects = ['agt', 'node', 'git', 'gh', 'docker', 'kubectl'];
/** A virtualenv is there to stand in for these. */
const ofVirtualenv = /^(py|pip|idle|2to3|wheel|activate)/;
/** Bounds the look through a directory on the PATH. */
const MAX_PROGRAMS = 2000;

/** Finds the code that a sandbox can write among what a command would run. Paths are as the conversation sees them. */
export class SandboxedCode {
  readonly #workspace: string;
  readonly #mounts: Mount[];

  /** `env` is the command's. `isConfined`: the conversation has a sandbox, though it may not have started yet. */
  constructor(
    private readonly conversation: FileView,
    private readonly env: Environment,
    private readonly isConfined = conversation.mode === 'auto',
  ) {
    this.#workspace = shownWorkspace(conversation);
    this.#mounts = viewMounts(conversation, false);
  }

  read(command: string | string[], cwd: string): Code {
    return codeRunBy(command, { cwd, env: this.env, realOf: (path) => realPath(this.#mounts, path) });
  }

  /** Each program, script and git hook in a few words. */
  async list(code: Code, cwd: string): Promise<string[]> {
    const scripts = code.scripts.filter((path) => this.isWritable(path)).map((path) => this.#name(path));
    const found = [...scripts, ...this.#listPrograms(code), ...(await this.#listForGit(code, cwd))];
    // Whatever runs the project's code is given the project's PATH.
    const impostors = found.length > 0 ? this.impostors(code) : [];
    return [...new Set([...impostors, ...found])].slice(0, MAX_LISTED);
  }

  /** The system's programs for which the PATH finds one that a sandbox may have written: those that `code` names, or all. */
  impostors(code?: Code): string[] {
    const directories = (this.env.PATH ?? '').split(':').map((path) => resolve(this.#workspace, path));
    const listed = () =>
      directories
        .filter((path) => this.isWritable(path))
        .flatMap((path) => (attempt(() => readdirSync(realPath(this.#mounts, path))) ?? []).slice(0, MAX_PROGRAMS));
    const names = new Set(code ? code.commands.map(([name = '']) => name) : listed());
    return [...names].flatMap((name) => {
      const file = !ofVirtualenv.test(name) && this.#writableProgram(name);
      if (!file || !findProgram(name, neverProjects.includes(name) ? this.env : {})) return [];
      const path = resolve(this.#workspace, file);
      return isNewerThanSandbox(path, realPath(this.#mounts, path)) ? file : [];
    });
  }

  /** Whether a sandbox has been able to write `path`, or this conversation's will be. */
  isWritable(path: string): boolean {
    const { conversation, env } = this;
    const isOwn =
      this.isConfined && [this.#workspace, ...addedDirectories(conversation)].some((own) => isWithin(own, path));
    const isKept = env.HOME !== undefined && isHomeSetUp(env.HOME, path) && !isHomeSetUp(env.HOME, this.#workspace);
    return (isOwn && !isKept) || sandboxedPlaceOf(path) !== undefined;
  }

  #listPrograms({ runners, commands }: Code): string[] {
    // A project's own Python or formatter is meant. Its own `git` or `ssh` is not.
    const isMeant = (name: string) =>
      isRunner(name) || (isInterpreter(name) && !isShell(name)) || !findProgram(name, this.env);
    const named = [...new Set(commands.map(([name = '']) => name))];
    return [
      ...runners.filter(({ directory }) => this.isWritable(directory)).map(({ program }) => program),
      ...named.flatMap((name) => (isMeant(name) && this.#writableProgram(name)) || []),
    ];
  }

  /** Hooks, filters and the like, also of nested repositories. */
  async #listForGit({ commands }: Code, cwd: string): Promise<string[]> {
    const calls = commands.filter(([name]) => name === 'git');
    if (calls.length === 0 || ![this.#workspace, cwd].some((path) => this.isWritable(path))) return [];
    // A container's repository does not come here.
    if (isRemote(this.conversation)) return [];
    if (this.conversation.origin !== null) return ["the hooks and config in this copy's .git"];
    const nested = commands.some(entersOtherRepositories) ? await nestedRepositories(this.#workspace) : [];
    const own = await gitProgramsAt(this.#workspace, this.env);
    const found = own ? this.#listInRepository(own, calls, true) : [];
    for (const directory of new Set([cwd, ...nested.map(dirname)])) {
      const git = directory === this.#workspace ? own : await gitProgramsAt(directory, this.env);
      if (git && git.gitDirectory !== own?.gitDirectory) found.push(...this.#listInRepository(git, calls, false));
    }
    return found;
  }

  /**
   * The workspace's own hooks and their scripts are read-only in the sandbox, though not what a script in another language
   * imports. Another repository may have been made there.
   */
  #listInRepository({ programs, top, gitDirectory }: GitPrograms, calls: string[][], isGuarded: boolean): string[] {
    return programs.flatMap((program) => {
      const { name, command, source, isHook } = program;
      if (!calls.some((words) => isRunBy(program, words))) return [];
      const label = isHook ? this.#name(source) : `${name} in ${this.#name(source)}`;
      if (!isGuarded && this.isWritable(gitDirectory) && this.isWritable(source)) return label;
      const code = this.read(command, top);
      const imported = code.scripts.filter((path) => path !== source && !isShellScript(path) && this.isWritable(path));
      const [first] = [...this.#listPrograms(code), ...imported.map((path) => this.#name(path))];
      return first ? `${first}, from ${label}` : [];
    });
  }

  #writableProgram(name: string): string | undefined {
    const absolute = (file: string) => resolve(this.#workspace, file);
    const file = findOnPath(name, this.env.PATH ?? '', (each) => isProgram(realPath(this.#mounts, absolute(each))));
    return file && this.isWritable(absolute(file)) ? this.#name(absolute(file)) : undefined;
  }

  #name(path: string): string {
    return isWithin(this.#workspace, path) ? relative(this.#workspace, path) : path;
  }
}

/** A scope whose shells find no program, and source no start-up file, that a sandbox could have written. */
export function withoutProjectPrograms(scope: Scope): Scope {
  const { config, env } = scope;
  const init = config.shell.init.filter((path) => isTrustedPath(expandHome(path, env.HOME)));
  return { ...scope, env: withTrustedPaths(env), config: { ...config, shell: { ...config.shell, init } } };
}
