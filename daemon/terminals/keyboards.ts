import { EventEmitter, once } from 'node:events';

type Redact = (text: string) => string;

/** Who has taken which terminal's keyboard. A holder is the signal that aborts when its connection closes. */
export class Keyboards {
  readonly #held = new Map<string, { holders: Map<AbortSignal, () => void>; typed: boolean; redact: Redact }>();
  readonly #freed = new EventEmitter().setMaxListeners(0);

  /** `handBack` runs, before the agent goes on, when the last holder leaves a terminal that a person typed in. */
  constructor(private readonly handBack: (key: string, redact: Redact) => Promise<void>) {}

  isHeld(key: string): boolean {
    return this.#held.has(key);
  }

  /** `redact` hides the person's keys and secrets in what the model is then told. */
  take(key: string, holder: AbortSignal, redact: Redact): void {
    if (holder.aborted) return;
    const hold = this.#held.get(key) ?? { holders: new Map(), typed: false, redact };
    this.#held.set(key, hold);
    if (hold.holders.has(holder)) return;
    const release = () => void this.release(key, holder);
    hold.holders.set(holder, release);
    holder.addEventListener('abort', release);
  }

  typed(key: string): void {
    const hold = this.#held.get(key);
    if (hold) hold.typed = true;
  }

  async release(key: string, holder: AbortSignal): Promise<void> {
    const hold = this.#held.get(key);
    const listener = hold?.holders.get(holder);
    if (!hold || !listener) return;
    holder.removeEventListener('abort', listener);
    hold.holders.delete(holder);
    if (hold.holders.size === 0 && hold.typed) {
      hold.typed = false;
      await this.handBack(key, hold.redact);
    }
    if (hold.holders.size > 0 || this.#held.get(key) !== hold) return;
    this.#held.delete(key);
    this.#freed.emit(`free ${key}`);
  }

  /** Rejects if `signal` aborts first. */
  async whenFree(key: string, signal: AbortSignal): Promise<void> {
    while (this.isHeld(key)) await once(this.#freed, `free ${key}`, { signal });
  }
}
