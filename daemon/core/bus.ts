import type { Events } from '../../protocol/methods/index.ts';

type ConversationEvents = Omit<
  Events,
  'progress' | 'own-terminals.changed' | 'daemon.stopping' | 'conversation.changed'
>;
export type Published = {
  [E in keyof ConversationEvents]: { event: E; payload: ConversationEvents[E] };
}[keyof ConversationEvents];

/** Carries what happens in conversations to whoever listens, at once and in order. */
export class Bus {
  readonly #listeners = new Set<(published: Published) => void>();

  publish<E extends keyof ConversationEvents>(event: E, payload: ConversationEvents[E]): void {
    for (const listener of this.#listeners) listener({ event, payload } as Published);
  }

  /** Returns a function that stops listening. */
  listen(listener: (published: Published) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
