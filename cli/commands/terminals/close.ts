import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { terminalArgument } from './argument.ts';

export const close = defineCommand({
  usage: 'close <term>',
  summary: 'End a terminal and every process in it',
  examples: [['agt term close dev', 'stops the server in it too']],
  options: (yargs) => yargs.positional('term', terminalArgument),
  async run({ term: terminal }) {
    await (await connect()).call('terminal.close', { terminal, caller: caller() });
  },
});
