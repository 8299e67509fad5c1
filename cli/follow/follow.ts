import type { ConversationInfo } from '../../protocol/shapes/conversation.ts';
import type { Daemon } from '../client/connect.ts';
import { stopOnSignals } from '../client/signals.ts';
import { exitCodeOf, watchUntilEnded } from '../client/watch.ts';
import { print, printJson } from '../print/output.ts';
import { jsonNarrator, TextNarrator } from './narrator.ts';
import { RequestDesk } from './request-desk.ts';

interface Following {
  json?: boolean;
  detach?: boolean;
  /** The last entry from before the run. */
  after: number;
  /** What the person has just typed, and need not be shown. */
  message?: string;
}

/** Follows the run that `starting` starts, and returns its exit code. */
export async function follow(daemon: Daemon, starting: Promise<ConversationInfo>, how: Following): Promise<number> {
  if (how.detach) {
    const info = await starting;
    if (how.json) printJson(info);
    else print(info.id);
    return 0;
  }
  const restoreSignals = stopOnSignals(starting.then(({ id }) => [id]));
  const narrator = how.json ? jsonNarrator : new TextNarrator(how.message);
  const desk = new RequestDesk(() => narrator.pause());
  try {
    const { id } = await starting;
    const ended = await watchUntilEnded(
      daemon,
      [id],
      {
        ...desk.listeners,
        entry: ({ entry }) => narrator.entry(entry),
        draft: (draft) => narrator.draft(draft),
        'conversation.changed': ({ info }) => info.id === id && narrator.changed(info),
      },
      how.after,
    ).finally(() => desk.close());
    for (const info of ended) narrator.end(info);
    return Math.max(...ended.map(exitCodeOf));
  } finally {
    narrator.pause();
    restoreSignals();
  }
}
