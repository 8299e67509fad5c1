import type { Environment } from '../../../base/environment.ts';
import { AgtError, messageOf } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import { textOf } from '../../../system/names.ts';
import { type Invocation, runProgram } from '../../../system/run-program.ts';

/** Says which copy a container is for, and which agt made it. */
export const LABELS = { copy: 'agt.copy', owner: 'agt.owner' };

/** The user in every container. */
export const UID = 1000;

/** A container's first process. It needs no program but bash, reaps orphans, and ends when it is asked to. */
export const IDLE = ['-c', 'trap exit TERM; while :; do read -r <> <(:) & wait; done'];

/** An engine answers in a second or so. */
const TIMEOUT_MS = 30_000;
const MAX_EXCERPT = 800;

export type ContainerState = 'running' | 'stopped' | 'gone';

/** The engine or container does not answer. The container may still be at work: it is gone only when the engine says so. */
export class Unreachable extends AgtError {}

/** A few commands of an engine's own program. */
export interface Engine {
  /** The command that runs `argv` in a copy's container, with stdio attached. */
  exec(copy: string, argv: string[]): string[];
  state(copy: string, signal?: AbortSignal): Promise<ContainerState>;
  /** Resolves once the container runs. `warn` is told of what a person should know. */
  start(copy: string, from: ContainerState, signal: AbortSignal, warn: (text: string) => void): Promise<void>;
  remove(copy: string): Promise<void>;
  /** The copies that this agt has made containers for. */
  list(): Promise<string[]>;
  /** The command that a person would type to delete these copies' containers. */
  removal(copies: string[]): string;
}

export const containerName = (copy: string): string => `agt-${copy}`;

/** The end of a program's output, as one line for an error message. */
export const excerptOf = (said: string): string => visibleLine(said.trim()).slice(-MAX_EXCERPT).replace(/\.$/, '');

/** `"4G"` in bytes. */
export const bytesOf = (size: string): number =>
  Math.round(Number.parseFloat(size) * 1024 ** (/g/i.test(size) ? 3 : 2));

/** Runs an engine's program. If it fails, the error quotes its output. */
export async function runEngine(
  [program = '', ...args]: string[],
  env: Environment,
  invocation: Invocation = {},
): Promise<string> {
  const { code, output, errors } = await runProgram(program, args, {
    ...{ env, timeout: TIMEOUT_MS, mayFail: true },
    ...invocation,
  }).catch((error) => Promise.reject(new AgtError(messageOf(error))));
  if (code !== 0) throw new AgtError(`${program} says: ${excerptOf(textOf(errors || output))}`);
  return textOf(output).trim();
}
