import { connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { idArgument } from '../../options.ts';
import { printJson, say } from '../../print/output.ts';
import { describeKept } from '../workspaces/recall.ts';

export const rm = defineCommand({
  usage: 'rm <ids..>',
  summary: 'Delete conversations, their terminals and their copies',
  examples: [['agt rm docs tests', 'and every process in their terminals']],
  options: (yargs) =>
    yargs
      .positional('ids', { ...idArgument, array: true, demandOption: true })
      .option('force', { alias: 'f', type: 'boolean', describe: 'Also if it is running, or has unpicked changes' }),
  async run({ ids, force, json }) {
    const daemon = await connect();
    const removed = await daemon.call('conversation.remove', { conversations: ids, force });
    if (json) printJson(removed);
    else say(`Deleted ${removed.join(', ')}.`);
    for (const kept of await daemon.call('workspace.recalls', {})) {
      if (!removed.includes(kept.removed ?? '')) continue;
      const command = `agt recall ${kept.id}${kept.files === 0 ? ' --branch NAME' : ''}`;
      say(`Kept ${describeKept(kept)} of ${kept.removed} for 30 days: \`${command}\`.`);
    }
  },
});
