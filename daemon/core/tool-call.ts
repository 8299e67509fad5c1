import type { Effect, Outcome } from '../../protocol/shapes/entry.ts';
import type { NewAttachment } from './attachments.ts';
import type { Scope } from './scope.ts';

/** One call of a tool. */
export interface ToolCall {
  /** The id of its `tool_call` entry. */
  id: number;
  name: string;
  effect: Effect;
  input: Record<string, unknown>;
  scope: Scope;
  /** Aborts when the run is stopped. The tool interrupts what it waits on, and returns or throws soon. */
  stopped: AbortSignal;
  /** Aborts when a person sends a message. The tool cuts a wait short, and kills nothing. */
  steered: AbortSignal;
  /** Whether a later daemon can carry the call on, so that its approval may outlive this one. */
  resumable: boolean;
  hooks?: {
    /** What the hooks said before the call was judged. */
    said?: HookRuling;
    /** Whether any of them judges commands. */
    readonly guardsBash: boolean;
    /** The hooks for this call that could not run. */
    unguarded: Unguarded[];
    /** Asks the hooks that may answer in a person's place: about the call, or about a host that it needs. */
    consult(host?: { host: string; port: number }): Promise<HookRuling | undefined>;
  };
}

/** A guard that covers a call, and that agt cannot run. */
export interface Unguarded {
  /** What a person's answer is remembered by. */
  id: string;
  why: string;
}

export interface HookRuling {
  decision?: 'allow' | 'ask' | 'deny';
  reason?: string;
  /** Whether the hook is the person's own, and not the project's. */
  personal: boolean;
}

export interface ToolOutput {
  text: string;
  /** A file change, for people. */
  diff?: string;
  /** How a terminal stands. The last line of `text` says the same, for the model. */
  outcome?: Outcome;
  /** Images and PDFs for the model. `text` names them. */
  files?: NewAttachment[];
  /** Called once the result is safely stored. */
  committed?(): void;
}
