// Finds the bash that terminals, checks and `agt doctor` all use.
import { AgtError } from '../base/errors.ts';
import { findProgram, isOlder, isProgram, versionOf } from './programs.ts';

/** The first with an array for PROMPT_COMMAND, which keeps a command from unhooking the shell. */
const OLDEST = '5.1';
/** These come before PATH, so that every caller gets the same shell. */
const USUAL_PLACES = ['/opt/homebrew/bin/bash', '/bin/bash', '/usr/bin/bash', '/usr/local/bin/bash'];

export interface Bash {
  path: string;
  version: string;
}

let found: Promise<Bash> | undefined;

/** Throws if there is none that is new enough. Only a success is remembered, so installing one needs no restart. */
export function findBash(): Promise<Bash> {
  found ??= firstUsable(installed()).catch((error) => {
    found = undefined;
    throw error;
  });
  return found;
}

function installed(): string[] {
  const usual = USUAL_PLACES.filter(isProgram);
  if (usual.length > 0) return usual;
  const onPath = findProgram('bash');
  return onPath ? [onPath] : [];
}

export async function firstUsable(paths: string[]): Promise<Bash> {
  let problem: string | undefined;
  for (const path of paths) {
    const version = await versionOf(path);
    if (version && !isOlder(version, OLDEST)) return { path, version };
    problem ??= version ? `${path} is version ${version}, which is too old` : `${path} does not run`;
  }
  problem ??= 'bash is not installed';
  const fix = `Install bash ${OLDEST} or later, in /bin, /usr/bin, /usr/local/bin or /opt/homebrew/bin.`;
  throw new AgtError({ problem, fix });
}
