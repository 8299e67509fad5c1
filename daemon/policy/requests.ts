import type { RequestInfo } from '../../protocol/shapes/request.ts';
import type { Core } from '../core.ts';
import type { Call } from '../tools/tool.ts';

export interface SecretPrompt {
  cwd: string;
  prompt: string;
  program: string;
  screen: string;
  /** Types the secret. Throws an `AgtError` if the program no longer waits for it. */
  type(secret: string): Promise<void>;
}

/** What waits for a person. Opening and closing are published on the bus. */
export declare class Requests {
  constructor(core: Core);
  /** Open requests, oldest first: all, or those of exactly this conversation. */
  list(conversation?: string): RequestInfo[];
  /** Opens a request for a secret. It stays open until it is answered or denied, or `close` is called. */
  openSecret(
    call: Call,
    prompt: SecretPrompt,
  ): { outcome: Promise<'answered' | 'denied' | 'lapsed'>; close(outcome: 'answered' | 'lapsed'): void };
  /** Closes a conversation's open requests, because its run has ended. */
  lapse(conversation: string): void;
}
