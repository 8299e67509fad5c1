import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { idArgument } from '../../options.ts';
import { print, printJson } from '../../print/output.ts';
import { describeResources } from '../../print/resources.ts';
import { out } from '../../print/style.ts';

export const context = defineCommand({
  usage: 'context [id]',
  summary: 'Show the instructions, skills, commands, hooks and servers that a run would load',
  examples: [['agt context', 'for a run in this directory']],
  options: (yargs) => yargs.positional('id', idArgument),
  async run({ id, json }) {
    const resources = await (await connect()).call('setup.list', { conversation: id, caller: caller() });
    if (json) printJson(resources);
    else print(describeResources(resources, out));
  },
});
