import type { ArgumentsCamelCase, Argv } from 'yargs';

/** One command of the CLI. `--json` and `--host` are declared once, for all. */
export interface Command<Options = unknown> {
  /** As yargs takes it: `send <id> [text..]`. */
  usage: string;
  summary: string;
  /** Command lines, each with what it does. */
  examples: [string, string][];
  options?(yargs: Argv): Argv<Options>;
  /** Returns the exit code, or nothing for 0. A group of `subcommands` has none. */
  run?(args: ArgumentsCamelCase<Options> & { json?: boolean }): Promise<number | undefined> | Promise<void>;
  subcommands?: Command[];
}

export interface CommandGroup {
  title: string;
  commands: Command[];
}

/** Infers the arguments of `run` from `options`. */
export const defineCommand = <Options>(command: Command<Options>): Command => command;
