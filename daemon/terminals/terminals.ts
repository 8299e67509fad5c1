import type { Caller } from '../../protocol/shapes/conversation.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Core } from '../core.ts';
import type { Requests } from '../policy/requests.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Scope } from '../scope.ts';

/** The daemon's side of every terminal. */
export declare class Terminals {
  constructor(core: Core, sandbox: Sandbox, requests: Requests);
  /** Throws a `UsageError` unless a person has a live terminal of this name, for `--term`. */
  checkPersonal(name: string): Promise<void>;
  /** Tells the model what it must know of its terminals. It delays the first request, so it starts nothing slow. */
  beginRun(scope: Scope): Promise<void>;
  endRun(conversation: string): void;
  /** The conversation's live terminals in a few lines, for a summary. */
  describe(conversation: string): Promise<string>;
  /** The conversation whose agent drives the terminal that `caller` runs in, if any. */
  driverOf(caller: Caller): Promise<string | undefined>;
  /** Makes `to`'s first shell start with the directory and exports of `from`'s `main`, as of entry `at` or now. */
  inherit(from: Conversation, to: Conversation, at?: number): Promise<void>;
  /** Ends the conversation's shells, so that the next ones start afresh with their directory and exports. */
  retire(conversation: string): Promise<void>;
  /** Ends the conversation's terminals, with every process in them, and deletes their files. */
  remove(conversation: string): Promise<void>;
  /** Starts no host. */
  hostPid(): Promise<number | null>;
  /** Ends every terminal and the host. */
  stopHost(): Promise<void>;
}
