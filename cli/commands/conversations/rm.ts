import { connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { idArgument } from '../../options.ts';
import { printJson, say } from '../../print/output.ts';

export const rm = defineCommand({
  usage: 'rm <ids..>',
  summary: 'Delete conversations, their terminals and their copies',
  examples: [['agt rm docs tests', 'and every process in their terminals']],
  options: (yargs) =>
    yargs
      .positional('ids', { ...idArgument, array: true, demandOption: true })
      .option('force', { alias: 'f', type: 'boolean', describe: 'Also if it is running, or has unpicked changes' }),
  async run({ ids, force, json }) {
    const removed = await (await connect()).call('conversation.remove', { conversations: ids, force });
    if (json) printJson(removed);
    else say(`Deleted ${removed.join(', ')}.`);
  },
});
