import type { Argv } from 'yargs';
import { UsageError } from '../base/errors.ts';
import { type Effort, efforts, type Mode, modes } from '../protocol/modes.ts';
import type { RunOptions } from '../protocol/shapes/conversation.ts';
import { readSchema } from './schema.ts';

/** yargs makes an array of a flag that is given twice. The last one counts. */
const last = <T>(value: T | T[]): T => (Array.isArray(value) ? (value.at(-1) as T) : value);

export const textOption = (describe: string) =>
  ({ type: 'string', requiresArg: true, describe, coerce: (value: string | string[]) => last(value) }) as const;

/** A flag that may be repeated. An empty value adds nothing, which is how a conversation's list is emptied. */
export const listOption = (describe: string) =>
  ({
    ...textOption(`${describe}; repeatable`),
    coerce: (value: string | string[]) => [value].flat().filter(Boolean),
  }) as const;

export function numberOption(flag: string, describe: string, { whole = false, zero = false } = {}) {
  const coerce = (given: string | string[]) => {
    const value = last(given).trim() ? Number(last(given)) : Number.NaN;
    if ((value > 0 || (zero && value === 0)) && (whole ? Number.isSafeInteger(value) : Number.isFinite(value)))
      return value;
    throw new UsageError(
      `--${flag} takes a ${whole ? 'whole ' : ''}number ${zero ? 'from' : 'above'} 0, not "${last(given)}".`,
    );
  };
  return { type: 'string', requiresArg: true, describe, coerce } as const;
}

export function choiceOption<Choice extends string>(choices: readonly Choice[], describe: string) {
  const coerce = (value: string | string[]) => last(value).toLowerCase() as Choice;
  return { type: 'string', requiresArg: true, describe, choices, coerce } as const;
}

export const idArgument = { type: 'string', describe: "A conversation's id, a prefix of it, or its name" } as const;
export const optionalId = { type: 'string', describe: 'A conversation; default: the latest here' } as const;
export const detachOption = { alias: 'd', type: 'boolean', describe: 'Return at once, printing only the id' } as const;

export const onOption = textOption('Work in a container of this machine, from the config');

/** The run options that `fork` and `race` take too. */
export const commonRunOptions = <T>(yargs: Argv<T>) =>
  yargs.options({
    effort: choiceOption(efforts, 'How hard the model thinks'),
    mode: choiceOption(modes, 'What the agent may do unasked'),
    budget: numberOption('budget', 'Most USD for the conversation and its delegates'),
    'max-steps': numberOption('max-steps', 'Most model requests for this run', { whole: true }),
    timeout: numberOption('timeout', 'Most seconds for this run'),
    'on-request': choiceOption(['wait', 'deny'] as const, 'What to do when a person is needed'),
    until: textOption('Go on until this command passes'),
    tries: numberOption('tries', 'Most answers to hold to --until or --schema (5)', { whole: true }),
    schema: textOption('Answer with JSON that fits the JSON Schema in this file'),
    instructions: textOption('Add this to the system prompt'),
    allow: listOption('Allow commands that begin so'),
    'allow-host': listOption('Allow connections to HOST[:PORT]'),
    'add-dir': listOption('A further directory to read and write'),
  });

export const runOptions = <T>(yargs: Argv<T>) =>
  commonRunOptions(yargs).options({
    model: { ...textOption('PROVIDER/MODEL'), alias: 'm' },
    term: textOption('Work in this terminal of yours'),
  });

/** The options of a command that starts a conversation. */
export const creationOptions = <T>(yargs: Argv<T>) =>
  runOptions(yargs).options({
    name: { ...textOption('A name to use in place of the id'), alias: 'n' },
    directory: { ...textOption('Work in this directory'), alias: 'C' },
    tools: textOption('Only these tools, such as bash,read_file'),
    copy: { type: 'boolean', describe: 'Work in a copy, to `agt pick` later' },
    on: onOption,
  });

interface RunArguments {
  model?: string;
  effort?: Effort;
  mode?: Mode;
  budget?: number;
  maxSteps?: number;
  timeout?: number;
  onRequest?: 'wait' | 'deny';
  term?: string;
  on?: string;
  allow?: string[];
  allowHost?: string[];
  addDir?: string[];
  until?: string;
  tries?: number;
  schema?: string;
  instructions?: string;
}

export function readRunOptions(args: RunArguments): RunOptions {
  const { model, effort, mode, budget, timeout, term, allow, until, tries, instructions } = args;
  // An unset variable must not make a contestant run on this computer.
  if (args.on === '') throw new UsageError('--on is empty. Name one from `agt machines`, or leave it out.');
  if (until?.trim() === '') throw new UsageError('--until is empty. Give a command, or leave it out.');
  return {
    ...{ model, effort, mode, budget, max_steps: args.maxSteps, timeout, on_request: args.onRequest, term },
    ...{ allow, allow_host: args.allowHost, add_dir: args.addDir, on: args.on },
    ...{ until, tries, instructions, schema: args.schema === undefined ? undefined : readSchema(args.schema) },
  };
}

/** The parameters of `conversation.create`, but for the prompt and the caller. */
export function readCreationOptions(
  args: RunArguments & { name?: string; directory?: string; tools?: string; copy?: boolean },
) {
  // An empty -C usually comes from an unset variable. Defaulting to here would run the agent in the wrong directory.
  if (args.directory === '') throw new UsageError('-C is empty. Name a directory, or leave it out to work here.');
  const tools = args.tools?.split(/[\s,]+/).filter(Boolean);
  return { name: args.name, workspace: args.directory, tools, copy: args.copy, options: readRunOptions(args) };
}
