import { realpathSync } from 'node:fs';
import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import { isWithin } from '../../../system/paths.ts';
import { connect, workingDirectory } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { choiceOption } from '../../options.ts';
import { conversationTable } from '../../print/conversations.ts';
import { print, printJson, say } from '../../print/output.ts';

const statuses = ['running', 'waiting', 'done', 'stopped', 'failed', 'interrupted', 'unread'] as const;

export const ls = defineCommand({
  usage: 'ls',
  summary: 'List conversations, those that need you first',
  examples: [
    ['agt ls --all', 'the old ones too'],
    ['agt ls --here --status failed', 'those that failed in this project'],
  ],
  options: (yargs) =>
    yargs.options({
      all: { alias: 'a', type: 'boolean', describe: 'Not only the recent ones' },
      here: { type: 'boolean', describe: 'All that work in this directory or below it' },
      status: choiceOption(statuses, 'All that have this status'),
    }),
  async run({ all, here, status, json }) {
    const isFiltered = Boolean(here || status);
    const listed = await (await connect()).call('conversation.list', { all: all || isFiltered });
    const directory = here ? realpathSync(workingDirectory()) : '/';
    const fits = (each: ConversationInfo) =>
      isWithin(directory, each.origin ?? each.workspace) &&
      (!status || (status === 'unread' ? each.unread : each.status === status));
    const conversations = listed.filter(fits);
    if (json) printJson(conversations);
    else if (conversations.length > 0) print(conversationTable(conversations));
    else
      say(
        isFiltered
          ? 'No conversation fits.'
          : 'No conversations yet. Start one with `agt run "a task"`, or just `agt`.',
      );
  },
});
