import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Exchange } from '../../protocol/methods/conversations.ts';
import type { Core } from '../core/core.ts';

/** Each holds a whole request, so keeping all of them would grow with the square of a conversation's length. */
const KEPT_PER_CONVERSATION = 5;
/** Conversations that are not running and still have theirs in memory. */
const KEPT_CONVERSATIONS = 3;

/** Raw model requests and responses: the last few in memory, and the last of each conversation on disk. */
export class Exchanges {
  readonly #recent = new Map<string, (() => Exchange)[]>();
  readonly #resting = new Set<string>();

  constructor(private readonly core: Core) {}

  add(conversation: string, read: () => Exchange): void {
    this.#resting.delete(conversation);
    this.#recent.set(conversation, [read, ...(this.#recent.get(conversation) ?? [])].slice(0, KEPT_PER_CONVERSATION));
    this.core.bus.publish('exchange', { conversation });
  }

  read(conversation: string, back = 0): Exchange | null {
    const recent = this.#recent.get(conversation);
    if (recent || back > 0) return recent?.[back]?.() ?? null;
    try {
      return JSON.parse(readFileSync(this.#file(conversation), 'utf8'));
    } catch {
      return null;
    }
  }

  /** For a run that is ending. */
  save(conversation: string): void {
    const latest = this.#recent.get(conversation)?.[0];
    if (!latest) return;
    const file = this.#file(conversation);
    try {
      mkdirSync(this.core.paths.exchanges, { recursive: true, mode: 0o700 });
      writeFileSync(`${file}.new`, JSON.stringify(latest()), { mode: 0o600 });
      renameSync(`${file}.new`, file);
    } catch (error) {
      this.core.log(error);
    }
    this.#resting.add(conversation);
    for (const oldest of [...this.#resting].slice(0, -KEPT_CONVERSATIONS)) this.#forget(oldest);
  }

  remove(conversation: string): void {
    this.#forget(conversation);
    for (const suffix of ['', '.new']) rmSync(this.#file(conversation) + suffix, { force: true });
  }

  #forget(conversation: string): void {
    this.#recent.delete(conversation);
    this.#resting.delete(conversation);
  }

  #file(conversation: string): string {
    return join(this.core.paths.exchanges, `${conversation}.json`);
  }
}
