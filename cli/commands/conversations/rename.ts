import { connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { idArgument } from '../../options.ts';
import { printJson, say } from '../../print/output.ts';

export const rename = defineCommand({
  usage: 'rename <id> <name>',
  summary: 'Name a conversation',
  examples: [['agt rename k3f9 docs', 'from now on, `agt attach docs`']],
  options: (yargs) =>
    yargs
      .positional('id', { ...idArgument, demandOption: true })
      .positional('name', { type: 'string', demandOption: true, describe: 'Its new name' }),
  async run({ id, name, json }) {
    const info = await (await connect()).call('conversation.rename', { conversation: id, name });
    if (json) printJson(info);
    else say(`${info.id} is now ${name}.`);
  },
});
