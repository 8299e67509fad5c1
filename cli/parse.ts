import yargs, { type Argv } from 'yargs';
import { UsageError } from '../protocol/errors.ts';
import { nearest } from '../protocol/nearest.ts';
import { version } from '../protocol/version.ts';
import type { Command } from './command.ts';

const MAX_HELP_WIDTH = 110;
/** No argument can hold it, so it can mark those that yargs must take as plain text. */
const LITERAL = '\0';

export const globalOptions = {
  json: { type: 'boolean', describe: 'Print JSON' },
  host: { type: 'string', describe: "Run on another machine's agt, through ssh" },
} as const;

export const nameOf = ({ usage }: Command): string => usage.split(' ')[0] ?? '';

/** Runs the command that `args` name, and returns its exit code. */
export async function dispatch(commands: Command[], args: string[]): Promise<number> {
  const named = findCommand(commands, args);
  let exitCode = 0;

  function register(parser: Argv, command: Command): Argv {
    const { usage, summary, examples, options, subcommands, run } = command;
    const build = (builder: Argv) => {
      const names = subcommands?.map(nameOf).join(', ');
      if (subcommands && !run) builder.demandCommand(1, `Say which: ${names}.`);
      (subcommands ?? []).reduce(register, builder);
      return (options?.(builder) ?? builder).example(examples);
    };
    return parser.command(usage, summary, build, async (parsed) => {
      exitCode = (await run?.(parsed)) ?? 0;
    });
  }

  const parser = yargs(markLiterals(args))
    .scriptName('agt')
    .locale('en')
    .parserConfiguration({
      'parse-numbers': false,
      'parse-positional-numbers': false,
      'greedy-arrays': false,
      'dot-notation': false,
    })
    .options(globalOptions)
    .middleware(unmarkLiterals, true)
    .strict()
    .version(version)
    .alias('help', 'h')
    .wrap(Math.min(process.stdout.columns || MAX_HELP_WIDTH, MAX_HELP_WIDTH))
    .exitProcess(false)
    .fail((message, error) => {
      if (!message) throw error;
      const help = ['agt', ...named.map(nameOf), '--help'].join(' ');
      throw new UsageError(
        `${message
          .replaceAll(LITERAL, '')
          .replace(/\s*\n\s*/g, ' ')
          .replace(/\.?$/, '.')} See \`${help}\`.`,
      );
    });
  await commands.reduce(register, parser).parseAsync();
  return exitCode;
}

/** The command and subcommand that the leading words name. Throws, with a suggestion, for a word that names none. */
function findCommand(commands: Command[], [word, ...rest]: string[], path = 'agt'): Command[] {
  if (word === undefined || word.startsWith('-') || word === 'help') return [];
  const command = commands.find((candidate) => nameOf(candidate) === word);
  if (command)
    return [command, ...(command.subcommands ? findCommand(command.subcommands, rest, `${path} ${word}`) : [])];
  const meant = nearest(word, commands.map(nameOf));
  const advice = /\s/.test(word) ? `To give it as a task: agt run "${word}"` : `See \`${path} --help\`.`;
  throw new UsageError(`"${word}" is not a command. ${meant ? `Did you mean \`${path} ${meant}\`?` : advice}`);
}

/** yargs drops a lone `-`, reads "- a list item" as flags and `help` as a request, and sets aside what follows `--`. */
function markLiterals(args: string[]): string[] {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const isText = (arg: string, at: number) => at > end || /^-($|[^=]*\s)/.test(arg) || (at > 0 && arg === 'help');
  return args.map((arg, at) => (isText(arg, at) ? LITERAL + arg : arg)).toSpliced(end, 1);
}

function unmarkLiterals(parsed: Record<string, unknown>): void {
  const unmark = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(unmark);
    return typeof value === 'string' && value.startsWith(LITERAL) ? value.slice(1) : value;
  };
  for (const [key, value] of Object.entries(parsed)) parsed[key] = unmark(value);
}

/** Parts `--host NAME`, which may come several times, from the other arguments. */
export function takeHosts(args: string[]): { hosts: string[]; rest: string[] } {
  const hosts: string[] = [];
  const rest = [...args];
  for (let at = 0; at < rest.length && rest[at] !== '--'; ) {
    const match = /^--host(?:=(.*))?$/s.exec(rest[at] ?? '');
    if (!match) {
      at++;
      continue;
    }
    const host = match[1] ?? rest.splice(at + 1, 1)[0];
    if (!host) throw new UsageError('--host needs the name of a machine, as ssh takes it.');
    hosts.push(host);
    rest.splice(at, 1);
  }
  return { hosts, rest };
}
