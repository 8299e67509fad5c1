import type { Reach } from '../proof/reach.ts';
import type { Launcher } from '../proved.ts';
import { brief, Unproved } from '../shell/unproved.ts';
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

export interface Setting {
  reach: Reach;
  launcher: Launcher;
  stdin?: Pipe;
}

interface Result extends Finding {
  program: Program;
  /** It is not installed. */
  isMissing: boolean;
}

/** Throws `Unproved` unless these words, with every expansion done, only read inside the workspace. */
export async function checkCommand(words: string[], setting: Setting): Promise<Result> {
  const [first = ''] = words;
  const { name, args, directories } =
    first === 'git' ? splitGit(words) : { name: first, args: words.slice(1), directories: [] };
  const program = first.includes(' ') ? undefined : byName.get(name);
  if (!program) throw new Unproved(`${brief(name)} is not known to only read`);
  const isMissing = !program.builtin && setting.launcher.find(first, setting.reach) === undefined;

  const reach = directories.reduce((from, directory) => from.from(directory), setting.reach);
  const checkOn = (command: string[], files: string[]) =>
    checkOnFiles(command, files, { ...setting, stdin: undefined });
  const use: Use = { ...setting, ...readArguments(name, program, args), name, args, reach, checkOn };
  const finding = await checkOperands(program, use);
  // After `git -C`, names are relative to another directory than the next command's.
  const listed = directories.length > 0 ? undefined : finding?.stdout;
  return {
    program,
    isMissing,
    args: finding?.args && [...directories.flatMap((directory) => ['-C', directory]), ...finding.args],
    stdout: passesLines(program, use) ? setting.stdin?.listing : listed,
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

async function checkOnFiles(command: string[], files: string[], setting: Setting): Promise<void> {
  // First without them, so that no file's name can become a script or the value of an option.
  const { program } = await checkCommand(command, setting);
  if (!program.takesFiles) throw new Unproved(`${command[0]} is not checked on files that another program names`);
  setting.launcher.find(command[0] ?? '', setting.reach);
  await checkCommand([...command, ...files], setting);
}

function passesLines({ filtersLines }: Program, { name, hasOnly, operands, stdin }: Use): boolean {
  if (filtersLines === undefined || stdin?.listing?.separator !== '\n') return false;
  const patterns = name.endsWith('grep') ? 1 : 0;
  return operands.length === patterns && hasOnly(filtersLines);
}
