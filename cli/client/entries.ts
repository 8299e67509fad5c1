import type { Entry } from '../../protocol/shapes/entry.ts';
import type { Daemon } from './connect.ts';

/** A transcript a page at a time, oldest first, up to the entry `head`. */
export async function* pagesOf(daemon: Daemon, { id, head }: { id: string; head: number }): AsyncGenerator<Entry[]> {
  for (let after = 0; after < head; ) {
    const page = await daemon.call('conversation.entries', { conversation: id, after, limit: 1000 });
    yield page;
    after = page.at(-1)?.id ?? head;
  }
}
