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
export class Sandbox {
  constructor(readonly core: Core) {}
  async check(): Promise<void> {}
  async confine(_scope: Scope, launch: Launch, { sandboxed }: Confinement): Promise<Launch> {
    if (sandboxed) throw new Error('The sandbox is not built yet. Use another mode.');
    return launch;
  }
  explain(_scope: Scope, _output: string): string | undefined {
    return undefined;
  }
  async release(_conversation: string, _options?: { forget: boolean }): Promise<void> {}
  async releaseAll(): Promise<void> {}
}
