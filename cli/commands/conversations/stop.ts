import { connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { idArgument } from '../../options.ts';
import { handle } from '../../print/format.ts';
import { printJson, say } from '../../print/output.ts';

export const stop = defineCommand({
  usage: 'stop <id>',
  summary: 'End a run and its delegates; terminals stay',
  examples: [['agt stop docs', '`agt resume docs` carries it on']],
  options: (yargs) => yargs.positional('id', { ...idArgument, demandOption: true }),
  async run({ id, json }) {
    const info = await (await connect()).call('conversation.stop', { conversation: id });
    if (json) printJson(info);
    else
      say(
        info.status === 'stopped'
          ? `${handle(info)} is stopped.`
          : `${handle(info)} had already ended: ${info.status}.`,
      );
  },
});
