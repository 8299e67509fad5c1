import { setTimeout as sleep } from 'node:timers/promises';

/** Starting git holds up the event loop for a few milliseconds, so the next model request goes out ahead of it. */
export const HEAD_START_MS = 10;

/** Holds work back behind the next model request, unless something comes to wait for that work. */
export class HeadStart {
  #hurry = new AbortController();

  give(): Promise<void> {
    this.#hurry = new AbortController();
    return sleep(HEAD_START_MS, undefined, this.#hurry).catch(() => {});
  }

  cutShort(): void {
    this.#hurry.abort();
  }
}
