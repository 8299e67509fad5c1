import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { terminalArgument } from './argument.ts';

export const send = defineCommand({
  usage: 'send <term> <input>',
  summary: 'Type keys into a terminal',
  examples: [
    ["agt term send work $'make\\n'", 'a newline is Enter'],
    ["agt term send work '\\u0003'", 'Ctrl+C'],
  ],
  options: (yargs) =>
    yargs
      .positional('term', terminalArgument)
      .positional('input', { type: 'string', demandOption: true, describe: 'Keys; \\u#### is that character' }),
  async run({ term: terminal, input }) {
    await (await connect()).call('terminal.send', { terminal, input, caller: caller() });
  },
});
