import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import { visibleLine } from '../../../protocol/visible.ts';
import type { Daemon } from '../../client/connect.ts';
import { say } from '../../print/output.ts';
import { err } from '../../print/style.ts';

/** Shows what contestants were warned of as they started, since nobody follows their transcripts. */
export async function sayWarnings(daemon: Daemon, contestants: ConversationInfo[]): Promise<void> {
  for (const { id, head } of contestants) {
    const entries = await daemon.call('conversation.entries', {
      conversation: id,
      after: Math.max(0, head - 10),
      limit: 10,
    });
    const started = entries.findLastIndex((entry) => entry.type === 'user' && entry.id <= head);
    for (const entry of entries.slice(started + 1)) {
      if (entry.id <= head && entry.type === 'notice' && entry.level === 'warning')
        say(err.yellow(visibleLine(entry.text)));
    }
  }
}
