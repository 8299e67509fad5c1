import { isLinux } from '../../../system/platform.ts';
import type { Reach } from '../proof/reach.ts';
import type { Launcher } from '../proved.ts';
import { brief, Unproved } from '../shell/unproved.ts';
import { checkAsBsd } from './bsd.ts';
import { filePrograms } from './files.ts';
import { findPrograms } from './find.ts';
import { gitPrograms, splitGit } from './git.ts';
import { languagePrograms } from './languages.ts';
import { readArguments } from './options.ts';
import type { Finding, Pipe, Program, Use } from './program.ts';
import { searchPrograms } from './search.ts';
import { systemPrograms } from './system.ts';
import { textPrograms } from './text.ts';

export const programs: Program[] = [
  ...textPrograms,
  ...filePrograms,
  ...searchPrograms,
  ...findPrograms,
  ...languagePrograms,
  ...gitPrograms,
  ...systemPrograms,
];

export const namesOf = ({ name }: Program): string[] => name.split(/,\s*/);

const byName = new Map(programs.flatMap((program) => namesOf(program).map((name) => [name, program] as const)));

export interface CheckContext {
  reach: Reach;
  launcher: Launcher;
  stdin?: Pipe;
}

interface Result extends Finding {
  program: Program;
  /** Whether the program is not installed. */
  isMissing: boolean;
}

/** Throws `Unproved` unless these words, with every expansion done, only read inside the workspace. */
export async function checkCommand(words: string[], context: CheckContext): Promise<Result> {
  const [first = ''] = words;
  const { name, args, directories } =
    first === 'git' ? splitGit(words) : { name: first, args: words.slice(1), directories: [] };
  const program = first.includes(' ') ? undefined : byName.get(name);
  if (!program) throw new Unproved(`${brief(name)} is not known to only read`);
  if (!isLinux) checkAsBsd(name, program, args);
  const isMissing = !program.builtin && context.launcher.find(first, context.reach) === undefined;

  const reach = directories.reduce((from, directory) => from.from(directory), context.reach);
  const checkOn = (command: string[], files: string[]) =>
    checkOnFiles(command, files, { ...context, stdin: undefined });
  const use: Use = { ...context, ...readArguments(name, program, args), name, args, reach, checkOn };
  const finding = await checkOperands(program, use);
  // After `git -C`, names are relative to another directory than the next command's.
  const listed = directories.length > 0 ? undefined : finding?.stdout;
  return {
    program,
    isMissing,
    args: finding?.args && [...directories.flatMap((directory) => ['-C', directory]), ...finding.args],
    stdout: passesLines(program, use) ? context.stdin?.listing : listed,
  };
}

async function checkOperands({ operands: kind }: Program, use: Use): Promise<Finding | undefined> {
  const { name, operands, reach } = use;
  if (typeof kind === 'function') return (await kind(use)) ?? undefined;
  if (kind === 'none' && operands[0] !== undefined) {
    throw new Unproved(`${name} ${brief(operands[0])} is not known to only read`);
  }
  if (kind === 'read') for (const path of operands) reach.read(path);
  if (kind === 'list') for (const path of operands.length > 0 ? operands : ['.']) reach.list(path);
  return undefined;
}

async function checkOnFiles(command: string[], files: string[], context: CheckContext): Promise<void> {
  // Check the command without the files first, so that no file name can become a script or an option's value.
  const { program } = await checkCommand(command, context);
  if (!program.takesFiles) throw new Unproved(`${command[0]} is not checked on files that another program names`);
  context.launcher.find(command[0] ?? '', context.reach);
  await checkCommand([...command, ...files], context);
}

function passesLines({ filtersLines }: Program, { name, hasOnly, operands, stdin }: Use): boolean {
  if (filtersLines === undefined || stdin?.listing?.separator !== '\n') return false;
  const patterns = name.endsWith('grep') ? 1 : 0;
  return operands.length === patterns && hasOnly(filtersLines);
}
