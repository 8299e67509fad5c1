import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { say } from '../../print/output.ts';
import { requestArgument } from '../../requests/argument.ts';

export const deny = defineCommand({
  usage: 'deny <request> [reason..]',
  summary: 'Refuse a request; the model gets the reason and goes on',
  examples: [['agt deny k3f9ab "use pnpm here"', 'the run goes on without it']],
  options: (yargs) =>
    yargs
      .positional('request', { ...requestArgument, demandOption: true })
      .positional('reason', { type: 'string', array: true, describe: 'What the model is told' }),
  async run({ request, reason }) {
    await (await connect()).call('request.deny', { request, reason: reason?.join(' '), caller: caller() });
    say('Denied.');
  },
});
