// Works out which files a command would execute, by reading it and the scripts that it names. This is for commands
// that a person wrote or approves, and errs towards finding too much.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { attempt } from '../../base/errors.ts';
import { expandHome } from '../../system/home.ts';
import { isWithin } from '../../system/paths.ts';
import { findProgram, withTrustedPaths } from '../../system/programs.ts';
import { sandboxedPlaceOf } from '../../system/sandboxed-places.ts';
import { embeddedCommands } from '../shell/embedded-commands.ts';
import { isRunner, isScriptFile, scriptLaunchedBy } from '../shell/runners.ts';
import { simpleCommands } from '../shell/simple-commands.ts';
import { isAssignment } from '../shell/words.ts';
import { isInterpreter, isShell, wrappers } from '../shell/wrappers.ts';

/** A larger file is a bundle or a binary, which reading tells nothing about. */
const MAX_SCRIPT_BYTES = 256 * 1024;
/** Scripts that are read for one command. Past that, it counts as running anything. */
const MAX_SCRIPTS = 50;
/** How far past a wrapper such as `xargs` or `timeout` its command may start. */
const MAX_WRAPPER_WORDS = 6;

/** What a package manager installed loads further files around it, and changes with every upgrade. */
const installed = /\/(node_modules|\.?venv|site-packages|vendor)\//;
/** Options by which a runner is sent to another project. */
const elsewhere = /^(--prefix|--directory|--project|--manifest-path|--cwd|-C)$/;

/** Python then looks for modules neither in the current directory nor beside a script. */
export const SAFE_PYTHON = { PYTHONSAFEPATH: '1' };

export interface Surroundings {
  cwd: string;
  env: Environment;
  /** Where the daemon finds a file that the command knows by `path`. */
  realOf?(path: string): string;
}

/** A program such as `npm` or `make`, which runs whatever the files in `directory` say. */
interface Runner {
  program: string;
  directory: string;
  /** Variables that keep it from looking there, if it has no need to. */
  harmlessWith?: Environment;
}

export interface Code {
  /** The files that it executes or sources. They need not exist. */
  scripts: string[];
  runners: Runner[];
  /** The simple commands whose programs are looked for on the PATH. */
  commands: string[][];
}

/** `command` is shell text, or a program with its arguments. */
export function codeRunBy(command: string | string[], surroundings: Surroundings): Code {
  const reader = new CodeReader(surroundings);
  if (typeof command === 'string') reader.addShellText(command, surroundings.cwd);
  else reader.addCommand(command, surroundings.cwd);
  return reader.code;
}

class CodeReader {
  readonly code: Code = { scripts: [], runners: [], commands: [] };
  readonly #env: Environment;
  readonly #realOf: (path: string) => string;

  constructor({ env, realOf = (path) => path }: Surroundings) {
    this.#env = env;
    this.#realOf = realOf;
  }

  /** `script` is the file that the text is from. */
  addShellText(text: string, cwd: string, script?: string): void {
    const commands = simpleCommands(text, { ...this.#env, PWD: cwd }, script);
    const isMove = ([program = '']: string[]) => /^(cd|pushd|popd)$/.test(program);
    // Subshells and branches are not followed, so only in `cd DIR && …` is the starting directory surely left behind.
    const isLeft = /^cd [^;()\n]*&&[^;\n]*$/.test(text) && commands.filter(isMove).length === 1;
    let directory = cwd;
    for (const words of commands) {
      const target = words[1] ?? '-';
      if (isMove(words)) directory = /^-|\$/.test(target) ? cwd : this.#pathOf(target, directory);
      const { scripts, runners } = this.code;
      const [knownScripts, knownRunners] = [scripts.length, runners.length];
      this.addCommand(words, directory);
      if (directory === cwd || isLeft) continue;
      const wouldDiffer =
        runners.length > knownRunners || scripts.slice(knownScripts).some((path) => !existsSync(this.#realOf(path)));
      if (wouldDiffer) this.addCommand(words, cwd);
    }
  }

  addCommand(words: string[], directory: string): void {
    const [first, ...args] = words;
    if (first === undefined) return;
    if (first.includes('$')) this.code.runners.push({ program: first, directory });
    else if (first.includes('/')) this.#addScript(this.#pathOf(first, directory), directory);
    else this.#addFromPath(words, directory);

    const name = basename(first);
    if (isRunner(name)) this.#addRunner(name, args, directory);
    else if (isInterpreter(name)) this.#addInterpreted(name, args, directory);
    else if (name === 'uvx' || name === 'pipx' || name === 'docker') this.#addFetched(name, args, directory);
    else if (name === 'eval' || name === 'trap') this.addShellText(args.join(' '), directory);
    else if (name === 'find') this.addCommand(wordsAfter(/^-exec/, args), directory);
    else if (wrappers.has(name) && !/^-[vV]$/.test(args[0] ?? '')) this.#addWrapped(args, directory);
  }

  #addRunner(program: string, args: string[], cwd: string): void {
    const [other = '.'] = wordsAfter(elsewhere, args);
    const launched = scriptLaunchedBy(program, args);
    const script = launched && this.#pathOf(launched, cwd);
    const isElsewhere = program === 'uv' && script && !isWithin(cwd, script);
    const harmlessWith = isElsewhere ? { UV_PROJECT: dirname(script), VIRTUAL_ENV: '' } : undefined;
    this.code.runners.push({ program, directory: this.#pathOf(other, cwd), harmlessWith });
    if (script) this.#addScript(script, cwd);
  }

  /** These fetch a program or an image, and run the project's code only if their arguments lead there. */
  #addFetched(program: string, args: string[], directory: string): void {
    const names = args.map((arg) => arg.replace(/(?<=.)[@=].*/, ''));
    const leadsThere =
      program === 'docker'
        ? /^(compose|build|buildx)$/.test(args[0] ?? '')
        : names.some(
            (name, at) =>
              isRunner(name) ||
              isScriptFile(name) ||
              (name.startsWith('.') && /^--(from|spec|with)/.test(args[at - 1] ?? '')),
          );
    if (leadsThere) this.code.runners.push({ program, directory });
  }

  /** A script on the person's own PATH, such as one in `~/bin`, may go on to run the project's code. */
  #addFromPath(words: string[], directory: string): void {
    const [name = ''] = words;
    const { HOME, PATH = '' } = this.#env;
    this.code.commands.push(words);
    const file = !isRunner(name) && !isInterpreter(name) && findProgram(name, { PATH });
    if (file && HOME && isWithin(HOME, file) && !installed.test(file)) this.#addScript(file, directory);
  }

  /** Which of a wrapper's options take a value is not known, so a word after an option may be that or the command. */
  #addWrapped(args: string[], directory: string): void {
    for (const [at, arg] of args.slice(0, MAX_WRAPPER_WORDS).entries()) {
      if (/^(-|\d|\{\}$)/.test(arg) || isAssignment(arg)) continue;
      this.addCommand(args.slice(at), directory);
      if (!args[at - 1]?.startsWith('-')) break;
    }
  }

  #addInterpreted(program: string, args: string[], directory: string): void {
    const readsShell = isShell(program) || program === '.' || program === 'source';
    const at = args.findIndex((arg, index) => !/^[-+]/.test(arg) && !/^-\w*o$/.test(args[index - 1] ?? ''));
    const operand = args[at];
    const option = args[at - 1] ?? '';
    const isInline = (readsShell ? /^-\w*c$/ : /^-(\w*[cempr]|-eval)?$/).test(option);
    if (operand !== undefined && !isInline) {
      if (operand.includes('$')) this.code.runners.push({ program, directory });
      else this.#addScript(this.#pathOf(operand, directory), directory, readsShell);
    } else if (readsShell && isInline) this.addShellText(operand ?? '', directory);
    else {
      // Without a script, most languages look for modules in the current directory.
      const isHarmless =
        program.startsWith('python') && !(option === '-m' && this.#loadsProject(operand ?? '', directory));
      this.code.runners.push({ program, directory, harmlessWith: isHarmless ? SAFE_PYTHON : undefined });
      for (const words of embeddedCommands(operand ?? '')) this.addCommand(words, directory);
    }
  }

  /** Most modules that are run with `-m` go on to load the project's files, as `unittest` does. */
  #loadsProject(dotted: string, directory: string): boolean {
    const [name = ''] = dotted.split('.');
    const isThere = [name, `${name}.py`].some((file) => existsSync(this.#realOf(join(directory, file))));
    return isThere || !/^(json|base64|webbrowser)$|mcp/.test(name);
  }

  #addScript(path: string, directory: string, isShellScript?: boolean): void {
    const { scripts, runners } = this.code;
    if (scripts.includes(path)) return;
    if (installed.test(path) || scripts.length === MAX_SCRIPTS) {
      runners.push({ program: basename(path), directory: installed.test(path) ? dirname(path) : directory });
      return;
    }
    scripts.push(path);
    const text = scriptText(this.#realOf(path)) ?? '';
    const isOtherLanguage = /^#!(?!.*\b(ba|da|z|k)?sh\b)/.test(text) || (isScriptFile(path) && !path.endsWith('sh'));
    if (isShellScript ?? !isOtherLanguage) this.addShellText(text, directory, path);
    else for (const words of embeddedCommands(text)) this.addCommand(words, directory);
  }

  #pathOf(word: string, directory: string): string {
    return resolve(directory, expandHome(word, this.#env.HOME));
  }
}

function wordsAfter(option: RegExp, args: string[]): string[] {
  const at = args.findIndex((arg) => option.test(arg));
  return at < 0 ? [] : args.slice(at + 1);
}

/** The end of a sentence on why agt does not run one of the person's own commands, if a sandbox could write its code. */
export function objectionToRunning(command: string[], cwd: string, env: Environment): string | undefined {
  const { scripts, runners } = codeRunBy(command, { cwd, env: withTrustedPaths(env) });
  const path = [...scripts, ...runners.map(({ directory }) => directory)].find((each) => sandboxedPlaceOf(each));
  const vouch = path && `agt trust --files ${sandboxedPlaceOf(path)}`;
  return (
    path &&
    `is not run, because a sandbox could write ${path}. Move its code elsewhere, or vouch for it with \`${vouch}\`.`
  );
}

/** Undefined for a file that is missing, large or binary. */
function scriptText(path: string): string | undefined {
  const stats = attempt(() => statSync(path));
  if (!stats?.isFile() || stats.size > MAX_SCRIPT_BYTES) return undefined;
  const text = attempt(() => readFileSync(path, 'utf8'));
  return text?.includes('\0') ? undefined : text;
}
