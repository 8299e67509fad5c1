import { connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { conversationTable } from '../../print/conversations.ts';
import { print, printJson, say } from '../../print/output.ts';

export const ls = defineCommand({
  usage: 'ls',
  summary: 'List conversations, those that need you first',
  examples: [['agt ls --all', 'the old ones too']],
  options: (yargs) => yargs.option('all', { alias: 'a', type: 'boolean', describe: 'Not only the recent ones' }),
  async run({ all, json }) {
    const conversations = await (await connect()).call('conversation.list', { all });
    if (json) printJson(conversations);
    else if (conversations.length === 0) say('No conversations yet. Start one with `agt run "a task"`, or just `agt`.');
    else print(conversationTable(conversations));
  },
});
