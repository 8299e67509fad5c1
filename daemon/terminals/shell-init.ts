import { readFileSync, statSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { allKeyVariables } from '../models/credentials.ts';
import { locate } from '../sandbox/locate.ts';
import { howToVouch, tamperedFor } from '../sandbox/tampering.ts';
import type { Init } from './shell/scripts.ts';

/** A larger script is not read just to see its line ends. */
const MAX_CHECKED_BYTES = 1024 * 1024;

/** What `[shell] init` asks of a new shell. Warns the person of each file that is left out. */
export function shellInit({ conversations, paths }: Core, scope: Scope, sandboxed: boolean): Init {
  const { config, conversation } = scope;
  const made =
    sandboxed || conversation.mode === 'yolo' || config.shell.init.length === 0 ? [] : tamperedFor(conversation).made;
  const isUsable = (path: string) => {
    const { shown = '', real = '' } = attempt(() => locate(conversation, path)) ?? {};
    const problem = made.includes(shown)
      ? `The agent's shell skips ${path}, which a sandbox may have made. ${howToVouch(conversation)}`
      : problemWith(path, real, paths.config);
    if (problem) conversations.noteForPerson(conversation.id, 'terminal', problem, 'warning');
    return !problem;
  };
  return {
    files: config.shell.init.map((path) => expandHome(path, homeOf(scope))).filter(isUsable),
    keyVariables: [...allKeyVariables(config)],
  };
}

function problemWith(path: string, real: string, configFile: string): string | undefined {
  const stats = attempt(() => statSync(real));
  if (!stats?.isFile()) return `The agent's shell finds no file ${path}. Correct shell.init in ${configFile}.`;
  // bash would put the carriage returns into the file's values and commands.
  const hasReturns = stats.size <= MAX_CHECKED_BYTES && attempt(() => /^[^\n]*\r/.test(readFileSync(real, 'latin1')));
  return hasReturns ? `The agent's shell skips ${path}, whose line ends are CRLF or CR. Save it with LF.` : undefined;
}
