import { resolve } from 'node:path';
import { numberOption, textOption } from '../../options.ts';

export const modelsOption = {
  alias: 'm',
  type: 'string',
  array: true,
  requiresArg: true,
  describe: 'PROVIDER/MODEL; once for each contestant',
} as const;

export const checkOptions = {
  check: textOption('A command to run in each workspace, such as "npm test"'),
  'check-timeout': numberOption('check-timeout', 'Most seconds for each check (default: 600)'),
};

export const forceOption = {
  type: 'boolean',
  describe: "Also take back changes that may not be the run's own",
} as const;

export const exceptOption = {
  type: 'string',
  array: true,
  requiresArg: true,
  describe: 'Leave this file or directory as it is',
  coerce: (paths: string[]) => paths.map((path) => resolve(path)),
} as const;

export const judgeOption = textOption('A model to rank those that pass, from their diffs');
