import { AgtError, messageOf, UsageError } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import { KEPT_DAYS } from '../../../protocol/limits.ts';
import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import { connect, type Daemon } from '../../client/connect.ts';
import { isLive } from '../../client/watch.ts';
import { defineCommand } from '../../command.ts';
import { idArgument, textOption } from '../../options.ts';
import { conversationTable } from '../../print/conversations.ts';
import { plural } from '../../print/format.ts';
import { canAsk, readKey } from '../../print/input.ts';
import { printJson, say } from '../../print/output.ts';
import { err } from '../../print/style.ts';
import { describeKept } from '../workspaces/recall.ts';

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

export const rm = defineCommand({
  usage: 'rm [ids..]',
  summary: 'Delete conversations, their terminals and their copies',
  examples: [
    ['agt rm docs tests', 'and every process in their terminals'],
    ['agt rm --done --older-than 7d', 'all that ended over a week ago'],
  ],
  options: (yargs) =>
    yargs.positional('ids', { ...idArgument, array: true }).options({
      force: { alias: 'f', type: 'boolean', describe: 'Also if it is running, or has unpicked changes' },
      done: { type: 'boolean', describe: 'Every conversation that is done, stopped or failed' },
      'older-than': textOption('With --done: an age, such as 12h or 7d'),
      yes: { alias: 'y', type: 'boolean', describe: 'With --done: do not ask' },
    }),
  async run({ ids = [], force, done, olderThan, yes, json }) {
    if (Boolean(done) === ids.length > 0) throw new UsageError('Name the conversations to delete, or give --done.');
    if (olderThan !== undefined && !done) throw new UsageError('--older-than goes with --done.');
    const before = Date.now() - (olderThan === undefined ? 0 : readAge(olderThan));
    const daemon = await connect();
    const { removed, refused } = done
      ? await removeFinished(daemon, before, { force, yes })
      : { removed: await daemon.call('conversation.remove', { conversations: ids, force }), refused: 0 };
    if (json) printJson(removed);
    else say(removed.length > 0 ? `Deleted ${removed.join(', ')}.` : 'Nothing was deleted.');
    for (const kept of await daemon.call('workspace.recalls', {})) {
      if (!removed.includes(kept.removed ?? '')) continue;
      const command = `agt recall ${kept.id}${kept.files === 0 ? ' --branch NAME' : ''}`;
      say(`Kept ${describeKept(kept)} of ${kept.removed} for ${KEPT_DAYS} days: \`${command}\`.`);
    }
    return refused > 0 ? 1 : 0;
  },
});

/** In milliseconds. */
function readAge(text: string): number {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?) ?([smhdw])$/i.exec(text.trim()) ?? [];
  if (!count) throw new UsageError(`--older-than takes an age such as 30m, 12h or 7d, not "${text}".`);
  return Number(count) * (SECONDS[unit.toLowerCase()] ?? 0) * 1000;
}

/** One at a time, so that one that is refused does not keep the rest. */
async function removeFinished(daemon: Daemon, before: number, { force, yes }: { force?: boolean; yes?: boolean }) {
  const all = await daemon.call('conversation.list', { all: true });
  const races = new Set(all.filter(({ kind }) => kind === 'race').map(({ id }) => id));
  const goesWithParent = ({ kind, parent }: ConversationInfo) => kind === 'delegate' || races.has(parent ?? '');
  const isOver = (each: ConversationInfo) => !isLive(each) && each.status !== 'interrupted' && each.updated <= before;
  const inTheWay = new Set(all.filter((each) => goesWithParent(each) && !isOver(each)).map(({ parent }) => parent));
  const finished = all.filter((each) => !goesWithParent(each) && isOver(each) && !inTheWay.has(each.id));
  if (finished.length > 0 && !yes) {
    const what = plural(finished.length, 'conversation');
    if (!canAsk()) throw new UsageError(`This would delete ${what}. Add --yes.`);
    say(conversationTable(finished));
    if ((await readKey(`${err.bold(`Delete ${what}?`)} [y]es, [n]o: `, 'yn')) !== 'y')
      throw new AgtError('Nothing was deleted.');
  }
  const removed: string[] = [];
  let refused = 0;
  for (const { id } of finished.toReversed()) {
    try {
      removed.push(...(await daemon.call('conversation.remove', { conversations: [id], force })));
    } catch (error) {
      refused++;
      say(err.yellow(visibleLine(messageOf(error))));
    }
  }
  return { removed, refused };
}
