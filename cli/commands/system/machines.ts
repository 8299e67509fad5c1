import { visibleLine } from '../../../base/visible.ts';
import { connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { print, printJson, say } from '../../print/output.ts';
import { table } from '../../print/table.ts';

export const machines = defineCommand({
  usage: 'machines',
  summary: 'List the machines that --on can name',
  examples: [['agt machines', 'with the conversations that have a container on each']],
  async run({ json }) {
    const listed = await (await connect()).call('machine.list', {});
    if (json) return printJson(listed);
    if (listed.length === 0) return say('There are no machines. Describe one under [machines.NAME] in config.toml.');
    print(
      table(listed, [
        { title: 'NAME', cell: ({ name }) => name },
        { title: 'ENGINE', cell: ({ engine }) => engine },
        { title: 'IMAGE', cell: ({ image }) => visibleLine(image), shrinksTo: 20 },
        { title: 'CONVERSATIONS', cell: ({ conversations }) => conversations.join(' '), shrinksTo: 17 },
      ]),
    );
  },
});
