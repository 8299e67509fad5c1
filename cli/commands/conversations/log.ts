import { UsageError } from '../../../base/errors.ts';
import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import type { Entry } from '../../../protocol/shapes/entry.ts';
import { connect, type Daemon, target } from '../../client/connect.ts';
import { pagesOf } from '../../client/entries.ts';
import { markRead } from '../../client/read.ts';
import { watchUntilEnded } from '../../client/watch.ts';
import { defineCommand } from '../../command.ts';
import { RequestPrompter } from '../../follow/request-prompter.ts';
import { optionalId } from '../../options.ts';
import { trajectoryOf } from '../../print/atif.ts';
import { CallOrder, renderEntry } from '../../print/entry.ts';
import { markdownEntry, markdownHeading } from '../../print/markdown.ts';
import { flushed, print, printJson } from '../../print/output.ts';
import { out } from '../../print/style.ts';

export const log = defineCommand({
  usage: 'log [id]',
  summary: 'Print a transcript',
  examples: [
    ['agt log -f', 'follow the latest conversation here'],
    ['agt log docs --markdown > docs.md', 'export one'],
  ],
  options: (yargs) =>
    yargs.positional('id', optionalId).options({
      follow: { alias: 'f', type: 'boolean', describe: 'Keep printing until the run ends' },
      markdown: { type: 'boolean', describe: 'As Markdown' },
      atif: { type: 'boolean', describe: 'As a trajectory in ATIF, which Harbor reads' },
    }),
  async run({ id, follow, markdown, atif, json }) {
    if (markdown && json) throw new UsageError('Choose --markdown or --json, not both.');
    if (atif && (markdown || follow)) throw new UsageError('--atif goes with neither --markdown nor --follow.');
    const daemon = await connect();
    const info = await daemon.call('conversation.get', target(id));
    if (atif) return printJson(await trajectory(daemon, info));
    const order = new CallOrder();
    let after = 0;
    const show = (entry: Entry) => {
      const text = markdown ? markdownEntry(entry) : renderEntry(entry, out);
      const opensBlock = markdown || (after > 0 && (entry.type === 'user' || entry.type === 'assistant'));
      if (text) print(opensBlock ? `\n${text}` : text);
    };
    const take = (entry: Entry) => {
      if (json) printJson(entry);
      else order.next(entry).forEach(show);
      after = entry.id;
    };

    if (markdown) print(markdownHeading(info));
    for await (const page of pagesOf(daemon, info)) {
      page.forEach(take);
      await flushed();
    }
    if (follow) {
      const { listeners } = new RequestPrompter(() => () => {}, false);
      await watchUntilEnded(daemon, [info.id], { ...listeners, entry: ({ entry }) => take(entry) }, after);
    }
    order.rest().forEach(show);
    await markRead(daemon, [{ ...info, unread: info.unread || Boolean(follow) }]);
  },
});

async function trajectory(daemon: Daemon, info: ConversationInfo): Promise<object> {
  if (info.head === 0) throw new UsageError(`${info.id} has no transcript. For a race, name a contestant.`);
  const entries: Entry[] = [];
  for await (const page of pagesOf(daemon, info)) entries.push(...page);
  const children = await daemon.call('conversation.list', { parent: info.id });
  const delegates = children.filter(({ kind }) => kind === 'delegate').map((delegate) => trajectory(daemon, delegate));
  return trajectoryOf(info, entries, await Promise.all(delegates));
}
