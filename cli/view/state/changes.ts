import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import type { Link } from './link.ts';

export interface Totals {
  added: number;
  removed: number;
  files: number;
}

/** Of one that is at work. A count looks at all its files. */
const RECOUNT_MS = 5000;

/** How much conversations have changed. It counts one at a time, and only those that are asked about. */
export class Changes {
  readonly #known = new Map<string, { stamp: string; at: number; totals?: Totals }>();
  #counting = false;

  constructor(private readonly changed: () => void) {}

  /** The latest count. Call it whenever one is drawn. */
  of(link: Link, { id, kind, head, status, started }: ConversationInfo): Totals | undefined {
    const known = this.#known.get(id);
    const stamp = `${head} ${status}`;
    const isDue = known?.stamp !== stamp && (status !== 'running' || Date.now() - (known?.at ?? 0) > RECOUNT_MS);
    if (isDue && !this.#counting && link.connected && started !== null && kind !== 'race' && kind !== 'delegate')
      void this.#count(link, id, stamp);
    return known?.totals;
  }

  async #count(link: Link, conversation: string, stamp: string): Promise<void> {
    this.#counting = true;
    const { files = [] } =
      (await link.call('workspace.diff', { conversation, stat: true }).catch(() => undefined)) ?? {};
    const sum = (key: 'added' | 'removed') => files.reduce((total, file) => total + file[key], 0);
    const totals = { added: sum('added'), removed: sum('removed'), files: files.length };
    this.#known.set(conversation, { stamp, at: Date.now(), totals });
    this.#counting = false;
    this.changed();
  }
}
