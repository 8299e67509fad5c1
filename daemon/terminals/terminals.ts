import type { Caller } from '../../protocol/shapes/conversation.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Core } from '../core.ts';
import type { Requests } from '../policy/requests.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Scope } from '../scope.ts';

/** The daemon's side of every terminal. */
export class Terminals {
  constructor(
    readonly core: Core,
    readonly sandbox: Sandbox,
    readonly requests: Requests,
  ) {}
  /** Throws a `UsageError` unless a person has a live terminal of this name, for `--term`. */
  async checkPersonal(_name: string): Promise<void> {}
  /** Tells the model what it must know of its terminals. It delays the first request, so it starts nothing slow. */
  async beginRun(_scope: Scope): Promise<void> {}
  endRun(_conversation: string): void {}
  /** The conversation's live terminals in a few lines, for a summary. */
  async describe(_conversation: string): Promise<string> {
    return '';
  }
  /** The conversation whose agent drives the terminal that `caller` runs in, if any. */
  async driverOf(_caller: Caller): Promise<string | undefined> {
    return undefined;
  }
  /** Makes `to`'s first shell start with the directory and exports of `from`'s `main`, as of entry `at` or now. */
  async inherit(_from: Conversation, _to: Conversation, _at?: number): Promise<void> {}
  /** Ends the conversation's shells, so that the next ones start afresh with their directory and exports. */
  async retire(_conversation: string): Promise<void> {}
  /** Ends the conversation's terminals, with every process in them, and deletes their files. */
  async remove(_conversation: string): Promise<void> {}
  /** Starts no host. */
  async hostPid(): Promise<number | null> {
    return null;
  }
  /** Ends every terminal and the host. */
  async stopHost(): Promise<void> {}
}
