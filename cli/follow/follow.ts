import type { ConversationInfo } from '../../protocol/shapes/conversation.ts';
import type { Entry } from '../../protocol/shapes/entry.ts';
import type { Daemon } from '../client/connect.ts';
import { markRead } from '../client/read.ts';
import { stopOnSignals } from '../client/signals.ts';
import { exitCodeOf, watchUntilEnded } from '../client/watch.ts';
import { print, printJson } from '../print/output.ts';
import { jsonNarrator, TextNarrator } from './narrator.ts';
import { RequestPrompter } from './request-prompter.ts';

interface Following {
  json?: boolean;
  detach?: boolean;
  /** The conversation as it was, unless it is new. */
  before?: ConversationInfo;
  /** What the person has just typed, and need not be shown. */
  message?: string;
}

/** How far back to look for the calls of the step under way. */
const STEP_ENTRIES = 50;

/** Follows the run that `start` starts, and returns its exit code. */
export async function follow(daemon: Daemon, start: () => Promise<ConversationInfo>, how: Following): Promise<number> {
  if (how.detach) {
    const info = await start();
    if (how.json) printJson(info);
    else print(info.id);
    return 0;
  }
  const underWay = how.before && !how.json ? await openCalls(daemon, how.before) : [];
  const { starting, restoreSignals } = stopOnSignals(start, ({ id }) => id);
  const narrator = how.json ? jsonNarrator() : new TextNarrator(how.message);
  const prompter = new RequestPrompter(() => narrator.pause());
  try {
    const { id } = await starting;
    for (const call of underWay) narrator.entry(call);
    const ended = await watchUntilEnded(
      daemon,
      [id],
      {
        ...prompter.listeners,
        entry: ({ entry }) => narrator.entry(entry),
        draft: (draft) => narrator.draft(draft),
        'conversation.changed': ({ info }) => info.id === id && narrator.changed(info),
      },
      how.before?.head ?? 0,
    ).finally(() => prompter.close());
    for (const info of ended) narrator.end(info);
    await markRead(daemon, ended);
    return Math.max(...ended.map(exitCodeOf));
  } finally {
    narrator.pause();
    restoreSignals();
  }
}

/** The calls that were under way, without which their results would be shown with nothing above them. */
async function openCalls(daemon: Daemon, { id, head, status }: ConversationInfo): Promise<Entry[]> {
  if (status === 'done') return [];
  const latest = await daemon.call('conversation.entries', { conversation: id, limit: STEP_ENTRIES });
  const earlier = latest.filter((entry) => entry.id <= head);
  const answered = new Set(earlier.flatMap((entry) => (entry.type === 'tool_result' ? entry.call : [])));
  return earlier.filter((entry) => entry.type === 'tool_call' && !answered.has(entry.id));
}
