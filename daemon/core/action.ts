import type { NewEntry } from '../../storage/entries.ts';

/** What a tool call is about to do, in the terms that the policy judges. Paths are as the agent's shell sees them. */
export type Action =
  | {
      kind: 'command';
      command: string;
      cwd: string;
      sandboxed: boolean;
      /** The PATH that a proved command would run with. */
      path: string;
      /** The shell's own PATH is no longer that one. */
      pathChanged?: boolean;
      /** An outside agent runs it, so its output reaches a model as it is. */
      unredacted?: boolean;
      /** It is to run in a shell of its own, outside the sandbox. `runs` is what the sandbox wrote that it would run. */
      leavesSandbox?: { reason: string; runs: string[] };
    }
  | {
      kind: 'keys';
      keys: string;
      /** The shell text that they may amount to. Empty if no shell gets them. */
      commands: string[];
      cwd: string;
      sandboxed: boolean;
      /** The program in front. `id` tells this run of it from any other, and is null for the shell's own prompt. */
      program: { name: string; id: string | null };
      /** Keys approved at one epoch of a terminal are stale at the next. */
      epoch: number;
      /** The end of the screen, for the person who is asked. */
      screen: string;
    }
  // `unmasked`: it is a secret file in which agt cannot tell the secrets from the rest. `unredacted`: as for a command.
  | { kind: 'read'; path: string; unmasked?: boolean; unredacted?: boolean }
  | {
      kind: 'write';
      path: string;
      /** Further files that an outside agent changes in the same call. */
      others?: string[];
      diff: string;
      /** A hash of the content that `diff` starts from, or null for a new file. */
      before: string | null;
    }
  | { kind: 'leave-sandbox'; cwd: string }
  | { kind: 'fork'; model: string }
  | { kind: 'outside-agent'; model: string }
  // A call of an outside agent's that agt cannot see into.
  | { kind: 'unexamined'; what: string; sandboxed: boolean }
  // A call that needs no leave, unless a hook says so.
  | { kind: 'other' }
  | { kind: 'mcp'; server: string; tool: string };

export type ActionOf<Kind extends Action['kind']> = Extract<Action, { kind: Kind }>;

/** Leave to act. */
export interface Permit<A extends Action = Action> {
  action: A;
  /** What to run in place of a command, so that its programs are the ones that were proved. */
  script?: string;
  /** Whether the command is proved to only read. */
  readsOnly?: boolean;
  /** The decision, unless it is in the transcript already. It shares the commit that marks the call as started. */
  entry?: NewEntry;
}
