import { UsageError } from '../../../base/errors.ts';
import type { Entry } from '../../../protocol/shapes/entry.ts';
import { connect, target } from '../../client/connect.ts';
import { markRead } from '../../client/read.ts';
import { watchUntilEnded } from '../../client/watch.ts';
import { defineCommand } from '../../command.ts';
import { RequestPrompter } from '../../follow/request-prompter.ts';
import { optionalId } from '../../options.ts';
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
    }),
  async run({ id, follow, markdown, json }) {
    if (markdown && json) throw new UsageError('Choose --markdown or --json, not both.');
    const daemon = await connect();
    const info = await daemon.call('conversation.get', target(id));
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
    while (after < info.head) {
      const page = await daemon.call('conversation.entries', { conversation: info.id, after, limit: 1000 });
      if (page.length === 0) break;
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
