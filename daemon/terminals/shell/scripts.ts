// How each kind of shell is started so that it prints marks, and what is staged for it to run.

import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { quote } from '../../../base/shell-quote.ts';
import { type Exports, TERMINAL_MARKER, type TerminalSpec, terminalFiles } from '../../../protocol/host.ts';
import { findBash } from '../../../system/bash.ts';
import agentRc from './agent.bash?raw';
import hooks from './hooks.bash?raw';
import initRc from './init.bash?raw';
import personBash from './person.bash?raw';
import personFish from './person.fish?raw';
import personZsh from './person.zsh?raw';
import subprocessPrelude from './subprocess.bash?raw';

export type Start = Pick<TerminalSpec, 'argv' | 'env' | 'marks'> & { dialect: string | null };

/** The files that an agent's shell sources, and the variables that they must not leave set. */
export interface Init {
  files: string[];
  keyVariables: string[];
}

// The line typed to run the staged script. The leading space keeps it out of history.
const BASH_TRIGGER = ' \\builtin . "$__agt_staged"';
const SUBPROCESS_TRIGGER = ' __agt_run';
/** Comes last in the agent's rc, so that the exports of the last shell outrank those of `[shell] init`. */
const RESTORE = '\\builtin eval "$__agt_restore" 2>/dev/null\n\\builtin unset __agt_restore\n';
/** Linux takes at most 128 KB in one variable. */
const MAX_RESTORE_BYTES = 120_000;

/** Variables that describe the caller's own terminal or shell, and would be wrong in a new one. */
const ofCallersTerminal =
  /^(TMUX|TMUX_PANE|STY|WINDOW|WINDOWID|TERMCAP|COLUMNS|LINES|TERM_PROGRAM\w*|OLDPWD|GPG_TTY|_)$/;
const ofCallersShell = /^(PROMPT_COMMAND|PS[0-4]|SHELLOPTS|BASHOPTS|POSIXLY_CORRECT|TMOUT|HIST\w+|BASH_FUNC_.*)$/;
const pagers = ['PAGER', 'GIT_PAGER', 'MANPAGER', 'SYSTEMD_PAGER', 'GH_PAGER', 'AWS_PAGER', 'PSQL_PAGER', 'BAT_PAGER'];

const quoteForFish = (text: string) => `'${text.replace(/['\\]/g, '\\$&')}'`;
const assign = (values: Environment) => Object.entries(values).map(([name, value]) => `__agt_${name}=${quote(value)}`);
const without = (env: Environment, unwanted: RegExp) =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !unwanted.test(name)));
const newToken = () => randomUUID().slice(-12);
const carryFile = (dir: string) => join(terminalFiles(dir).scratch, 'carry');

function writeScript(dir: string, name: string, parts: string[]): string {
  const path = join(terminalFiles(dir).scripts, name);
  writeFileSync(path, parts.join('\n'), { mode: 0o600 });
  return path;
}

const terminalEnvironment = (dir: string, env: Environment): Environment => ({
  ...without(env, ofCallersTerminal),
  TERM: 'xterm-256color',
  [TERMINAL_MARKER]: dir,
});

/** `rc` must be written to the terminal's directory, on whichever machine that is. */
export function agentShell(
  bash: string,
  dir: string,
  callers: Environment,
  restore: Exports,
  init: Init,
): Start & { rc: string } {
  const { staged, exports } = terminalFiles(dir);
  const token = newToken();
  const rc = [...assign({ token, staged, exports_file: exports }), hooks, agentRc, ...initScript(init), RESTORE];
  const env = {
    ...(callers.LANG || callers.LC_ALL || callers.LC_CTYPE ? {} : { LANG: 'C.UTF-8' }),
    ...without(terminalEnvironment(dir, callers), ofCallersShell),
    ...Object.fromEntries(pagers.map((name) => [name, 'cat'])),
    ENV: terminalFiles(dir).rc.replace(/[$`\\]/g, '\\$&'),
    HISTFILE: '/dev/null',
    INPUTRC: '/dev/null',
    // Exports are restored by a script that the shell runs, so that they cannot affect the programs that set up the
    // sandbox.
    _AGT_RESTORE: restoreScript(restore),
  };
  return {
    argv: [bash, '--posix', '-i'],
    env,
    marks: { token, trigger: BASH_TRIGGER },
    dialect: 'bash',
    rc: rc.join('\n'),
  };
}

function initScript({ files, keyVariables }: Init): string[] {
  if (files.length === 0) return [];
  const arrays = Object.entries({ init: files, keys: keyVariables, pagers });
  const lines = arrays.map(([name, values]) => `__agt_${name}=(${values.map(quote).join(' ')})`);
  // A group is parsed whole, so the files' aliases cannot change the lines that follow them.
  return [...lines, '{', initRc, '}'];
}

function restoreScript(exports: Exports): string {
  let room = MAX_RESTORE_BYTES;
  return Object.entries(exports)
    .filter(([name]) => /^[A-Za-z_]\w*$/.test(name))
    .map(([name, value]) => (value === null ? `unset ${name}\n` : `export ${name}=${quote(value)}\n`))
    .sort((a, b) => a.length - b.length)
    .filter((line) => {
      room -= Buffer.byteLength(line);
      return room > 0;
    })
    .join('');
}

/** `command`, or the person's shell. A lone bash, zsh or fish reads their rc files and prints marks. */
export async function personalProgram(dir: string, callers: Environment, command: string[] = []): Promise<Start> {
  const argv = command.length > 0 ? command : [callers.SHELL || (await findBash()).path];
  const env = terminalEnvironment(dir, callers);
  const token = newToken();
  // Without a bash the person's terminal still opens, and the agent can only type in it.
  const bash = await findBash().catch(() => undefined);
  if (!bash) return { argv, env, dialect: null };
  const values = { token, staged: terminalFiles(dir).staged, carry: carryFile(dir), bash: bash.path };
  const dialect = argv.length === 1 ? basename(argv[0] ?? '') : null;
  const marks = { token, trigger: dialect === 'bash' ? BASH_TRIGGER : SUBPROCESS_TRIGGER };
  if (dialect === 'bash') {
    const rc = writeScript(dir, 'rc', ['[[ ! -r ~/.bashrc ]] || . ~/.bashrc', ...assign(values), hooks, personBash]);
    return { argv: [...argv, '--rcfile', rc], env, marks, dialect };
  }
  if (dialect === 'zsh') {
    writeScript(dir, '.zshenv', [...assign(values), personZsh]);
    const own: Environment = env.ZDOTDIR ? { _AGT_ZDOTDIR: env.ZDOTDIR } : {};
    return { argv, env: { ...env, ...own, ZDOTDIR: terminalFiles(dir).scripts }, marks, dialect };
  }
  if (dialect === 'fish') {
    const settings = Object.entries(values).map(([name, value]) => `set -g __agt_${name} ${quoteForFish(value)}`);
    const rc = writeScript(dir, 'rc.fish', [...settings, personFish]);
    return { argv: [...argv, '--init-command', `source ${quoteForFish(rc)}`], env, marks, dialect };
  }
  return { argv, env, dialect: null };
}

/**
 * Shell features that hooks.bash must prepare for, guessed from the command's text. A false match, as in a heredoc,
 * only costs a little time.
 */
const features = {
  trap: /\btrap\s/,
  // The hooks replace `exec` with a function, which cannot redirect the shell, so `exec >file` must not match.
  exec: /^(?!.*\bexec +(\d*|&|\{\w+\})[<>]).*?(^|[\n;&|({]|\b(then|else|do))[ \t]*exec +[^\s\d<>&{]/s,
  relay: /\bexec +[^;\n]{0,500}>\(/,
};
/** Traps with which `set -e` or `kill 0` would end a person's shell. Such a command runs in a subshell. */
const endangersShell = /\btrap\s[^\n]{0,500}\b(ERR|TERM|SIGTERM)\b/;

/**
 * The script that the trigger runs. The command is never typed, so that tabs, `!`, heredocs and long lines arrive
 * intact.
 */
export function stagedScript(
  { dir, dialect, personal }: { dir: string; dialect: string; personal: boolean },
  command: string,
): { script: string; nonce: string } {
  const nonce = newToken();
  const run = `\\builtin eval -- ${quote(command)}`;
  if (dialect !== 'bash') {
    const lines = [`# ${nonce}`, 'set --', ...assign({ carry: carryFile(dir) }), subprocessPrelude, run, 'exit'];
    return { nonce, script: lines.join('\n') };
  }
  const uses = Object.entries(features).flatMap(([name, sign]) => (sign.test(command) ? name : []));
  const begin = `__agt_begin ${nonce} '${uses}'`;
  const body = personal && endangersShell.test(command) ? `(${run})` : run;
  // bash undoes this redirection when the command ends, which closes the pipe of an `exec > >(tee log)`.
  const output = uses.includes('relay') ? ' >/dev/tty 2>&1' : '';
  // On one line, since Ctrl+C abandons a list but would go on to a file's next line.
  return { nonce, script: `${begin} && { __agt_last && :; ${body}; }${output}; { __agt_end; } &>/dev/null\n` };
}
