import type { Environment } from '../../protocol/paths.ts';
import type { Core } from '../core.ts';
import type { Scope } from '../scope.ts';

export interface Launch {
  argv: string[];
  env: Environment;
  /** As the conversation's shells see it. */
  cwd: string;
}

export interface Confinement {
  sandboxed: boolean;
  /** Directories of agt's own that the program needs, although the rest of agt's state is hidden. */
  readable?: string[];
  writable?: string[];
}

/** Decides what a conversation's programs can see and write. */
export declare class Sandbox {
  constructor(core: Core);
  /** Throws, with the install command, if `auto` mode cannot be enforced here. */
  check(): Promise<void>;
  /** What to spawn so that `launch` runs sandboxed, with a copy mounted over its origin, both, or as it is. */
  confine(scope: Scope, launch: Launch, confinement: Confinement): Promise<Launch>;
  /** A line for the model if the sandbox is the likely cause of this failed command's output. */
  explain(scope: Scope, output: string): string | undefined;
  /** Ends what was kept for a conversation's sandboxed terminals. With `forget`, deletes its `/tmp` too. */
  release(conversation: string, options?: { forget: boolean }): Promise<void>;
  releaseAll(): Promise<void>;
}
