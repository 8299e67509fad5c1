import type * as z from 'zod';
import type { Action, Permit } from '../policy/action.ts';
import type { Scope } from '../scope.ts';

/** One call of a tool. */
export interface Call {
  /** The id of its `tool_call` entry. */
  id: number;
  name: string;
  input: Record<string, unknown>;
  scope: Scope;
  /** Aborts when the run is stopped. The tool interrupts what it waits on, and returns or throws soon. */
  stopped: AbortSignal;
  /** Aborts when a person sends a message. The tool cuts a wait short, and kills nothing. */
  steered: AbortSignal;
}

export interface Output {
  text: string;
  /** A file change, for people. */
  diff?: string;
  /** Called once the result is safely stored. */
  committed?(): void;
}

/** Whatever a tool throws becomes a result that begins `Error:`, so messages say what to do instead. */
export interface Tool<Input = unknown, A extends Action = Action> {
  name: string;
  description: string;
  /** Before it applies, nulls are dropped and strings become the numbers and booleans that it asks for. */
  input: z.ZodType<Input>;
  /** JSON Schema, for a tool whose schema was not written in zod. */
  parameters?: Record<string, unknown>;
  /** What the call would do, without doing it. It is asked again after an approval, and must come out the same. */
  needs?(input: Input, call: Call): Promise<A | undefined>;
  run(input: Input, call: Call, permit: Permit<A> | undefined): Promise<string | Output>;
  /**
   * For a call that had started when the daemon ended: its real result, or undefined if it is safe to start over.
   * Without this, the model is told that the outcome is unknown.
   */
  recover?(input: Input, call: Call): Promise<string | Output | undefined>;
  /** Neighbouring calls of this tool in one response run at once. */
  concurrent?: boolean;
}

/** Infers the types of a tool's functions from its schema. */
export const defineTool = <Input, A extends Action = never>(tool: Tool<Input, A>): Tool => tool;

/** The `recover` of a tool that changes nothing. */
export const startOver = async () => undefined;
